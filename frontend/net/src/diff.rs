//! `rankscope diff` on two measurements of a network.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use rankscope_logp::compare::{Criteria, Verdict, compare};
use rankscope_logp::{Results, foreign};
use rankscope_report::Report;

const MOST_BYTES: u64 = 64 << 20;
/// The status on which `git bisect run` skips a commit.
const CANNOT_TELL: u8 = 125;

#[derive(clap::Args)]
#[group(id = "network")]
pub struct Options {
    /// For networks: the change in time to overlook, on top of the noise
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = parse_tolerance)]
    tolerance: f64,
    /// For networks: compare only these sizes, such as 128MiB, ..4KiB or 1MiB..64MiB
    #[arg(long, value_name = "RANGE", value_parser = parse_sizes)]
    sizes: Option<RangeInclusive<u64>>,
    /// For networks: a second MPI library's results from the same two occasions
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set)]
    control: Vec<PathBuf>,
}

pub fn run(old: &Path, new: &Path, options: Options) -> anyhow::Result<ExitCode> {
    let (old, new) = (read(old)?, read(new)?);
    let control = options.control.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    let criteria = Criteria {
        tolerance: options.tolerance,
        sizes: options.sizes.unwrap_or(0..=u64::MAX),
        control: control.first_chunk().map(<[_; 2]>::each_ref),
    };
    let comparison = compare(&old, &new, &criteria);
    crate::print(&comparison.to_string()).context("the comparison cannot be printed")?;
    Ok(ExitCode::from(match comparison.verdict {
        Verdict::NoRegression => 0,
        Verdict::Regression => 1,
        Verdict::MachineChanged | Verdict::TooNoisy | Verdict::NothingInCommon | Verdict::ControlUnusable => {
            CANNOT_TELL
        }
    }))
}

fn read(path: &Path) -> anyhow::Result<Results> {
    let mut bytes = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    outcome.map_err(|error| anyhow!("{path:?} cannot be read: {error}"))?;
    ensure!(
        bytes.len() as u64 <= MOST_BYTES,
        "{path:?} is over 64 MiB, more than any network's results; check its name"
    );
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if !text.trim_start().starts_with('{') {
        return foreign::read(&text).map_err(|error| anyhow!("{path:?} {error}"));
    }
    let report = Report::parse(text.as_bytes()).map_err(|problem| anyhow!("{path:?} {problem}"))?;
    let results = report.network.as_ref().map(Results::from).filter(|results| !results.curves.is_empty());
    results.with_context(|| {
        format!("{path:?} holds no network measurement; compare two reports of jobs, or two results of `rankscope net`")
    })
}

fn parse_tolerance(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let percent =
        text.trim_end_matches('%').trim().parse::<f64>().ok().filter(|percent| (0.0..=1e4).contains(percent));
    // A bare 0.2 could as well mean 20%.
    let percent = percent.filter(|&percent| text.ends_with('%') || percent == 0.0 || percent >= 1.0);
    percent.map(|percent| percent / 100.0).ok_or_else(|| "give a percentage such as 10%".into())
}

fn parse_sizes(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let bound = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { crate::parse_size(text) };
    let sizes = bound(first, 0)?..=bound(last, u64::MAX)?;
    if sizes.is_empty() { Err("give the smaller size first".into()) } else { Ok(sizes) }
}
