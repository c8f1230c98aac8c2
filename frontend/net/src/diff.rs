//! `rankscope diff` on two measurements of a network.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use rankscope_logp::Results;
use rankscope_logp::compare::{Criteria, Verdict, compare};

use crate::input::{Input, not_a_network, read};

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

fn parse_sizes(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let bound = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { crate::parse_size(text) };
    let sizes = bound(first, 0)?..=bound(last, u64::MAX)?;
    if sizes.is_empty() { Err("give the smaller size first".into()) } else { Ok(sizes) }
}
