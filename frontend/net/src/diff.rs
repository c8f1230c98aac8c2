//! `rankscope diff` on two measurements of a network.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use rankscope_logp::compare::{Criteria, Verdict, compare};
use rankscope_logp::{Results, foreign};
use rankscope_report::Report;

const MOST_BYTES: u64 = 64 << 20;
const MOST_REPORT_BYTES: u64 = 1 << 30;
const TOLERANCE: f64 = 0.1;
/// The status on which `git bisect run` skips a commit.
pub const CANNOT_TELL: u8 = 125;

#[derive(clap::Args)]
#[group(id = "network")]
pub struct Options {
    /// For networks: compare only these sizes, such as 128MiB, ..4KiB or 1MiB..64MiB
    #[arg(long, value_name = "RANGE", value_parser = parse_sizes)]
    sizes: Option<RangeInclusive<u64>>,
    /// For networks: a second MPI library's results from the same two occasions
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set)]
    control: Vec<PathBuf>,
}

impl Options {
    pub fn is_given(&self) -> bool {
        self.sizes.is_some() || !self.control.is_empty()
    }
}

/// What a file that is given to `diff` turns out to be.
pub enum Input {
    Network(Results),
    /// Or a scaling study.
    Job(Box<Report>),
}

/// The comparison as text, and the exit status.
pub fn run(
    old: &Results,
    new: &Results,
    tolerance: Option<f64>,
    options: Options,
) -> anyhow::Result<(String, ExitCode)> {
    let control = options.control.iter().map(|path| match read(path)? {
        Input::Network(results) => Ok(results),
        Input::Job(_) => Err(not_a_network(path)),
    });
    let control = control.collect::<Result<Vec<_>, _>>()?;
    let criteria = Criteria {
        tolerance: tolerance.unwrap_or(TOLERANCE),
        sizes: options.sizes.unwrap_or(0..=u64::MAX),
        control: control.first_chunk().map(<[_; 2]>::each_ref),
    };
    let comparison = compare(old, new, &criteria);
    let status = match comparison.verdict {
        Verdict::NoRegression => 0,
        Verdict::Regression => 1,
        Verdict::MachineChanged | Verdict::TooNoisy | Verdict::NothingInCommon | Verdict::ControlUnusable => {
            CANNOT_TELL
        }
    };
    Ok((comparison.to_string(), ExitCode::from(status)))
}

/// Reads the file only once, because it may be a pipe.
pub fn read(path: &Path) -> anyhow::Result<Input> {
    let unreadable = |error| anyhow!("{path:?} cannot be read: {error}");
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?.take(MOST_BYTES + 1), Vec::new());
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    let is_report =
        encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(1024)]).0.trim_start().starts_with('{');
    if is_report {
        file.set_limit(MOST_REPORT_BYTES - bytes.len() as u64);
        file.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    ensure!(
        file.limit() > 0,
        "{path:?} is over 64 MiB, more than any benchmark's output, or a report of over 1 GiB; check its name"
    );
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if !is_report {
        return foreign::read(&text).map(Input::Network).map_err(|error| anyhow!("{path:?} {error}"));
    }
    let report = Report::parse(text.as_bytes()).map_err(|problem| anyhow!("{path:?} {problem}"))?;
    let Some(network) = &report.network else { return Ok(Input::Job(Box::new(report))) };
    let results = Some(Results::from(network)).filter(|results| !results.curves.is_empty());
    results.map(Input::Network).ok_or_else(|| not_a_network(path))
}

pub fn not_a_network(path: &Path) -> anyhow::Error {
    anyhow!(
        "{path:?} holds no network measurement; compare two reports of jobs, or two results of `rankscope net`"
    )
}

pub fn parse_percent(text: &str) -> Result<f64, String> {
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
