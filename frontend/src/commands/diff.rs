//! `rankscope diff`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use rankscope_net_command::diff as network;
use rankscope_net_command::input::{self, Input};
use rankscope_views::Style;
use rankscope_views::compare::{Criteria, Outcome, compare};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a report, or the output of NetPIPE or an OSU benchmark
    old: PathBuf,
    /// The result to compare with it
    new: PathBuf,
    /// The change in time to overlook [default: 5%, and 10% for networks]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    tolerance: Option<f64>,
    /// For jobs: the usual change in the machine's speed from one run to another [default: 2.5%]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    noise: Option<f64>,
    /// For jobs: it is the same program, although its name has changed
    #[arg(long)]
    renamed: bool,
    /// For jobs: show every function and finding
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    network: network::Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (old, new) = match (input::read(&args.old)?, input::read(&args.new)?) {
        (Input::Job(old), Input::Job(new)) => (old, new),
        (Input::Network(old), Input::Network(new)) => {
            let (text, status) = network::run(&old, &new, args.tolerance, args.network)?;
            return output::print(&text).map(|()| status);
        }
        (Input::Job(_), _) => return Err(input::not_a_network(&args.old)),
        (_, Input::Job(_)) => return Err(input::not_a_network(&args.new)),
    };
    ensure!(
        !args.network.is_given(),
        "--sizes and --control are for networks, but these are reports of jobs"
    );
    let usual = Criteria::default();
    let criteria = Criteria {
        tolerance: args.tolerance.unwrap_or(usual.tolerance),
        noise: args.noise.unwrap_or(usual.noise),
        renamed: args.renamed,
    };
    let comparison = compare(&old, &new, criteria)?;
    let style = Style { verbose: args.verbose, ..Style::of(&std::io::stdout()) };
    output::print(&rankscope_views::diff(&comparison, &new, style))?;
    Ok(ExitCode::from(match comparison.worst().outcome {
        Outcome::Faster | Outcome::Unchanged => 0,
        Outcome::Regression(_) => 1,
        Outcome::CannotTell(_) => network::CANNOT_TELL,
    }))
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let percent =
        text.trim_end_matches('%').trim().parse::<f64>().ok().filter(|percent| (0.0..=1e4).contains(percent));
    // A bare 0.2 could as well mean 20%.
    let percent = percent.filter(|&percent| text.ends_with('%') || percent == 0.0 || percent >= 1.0);
    percent.map(|percent| percent / 100.0).ok_or_else(|| "give a percentage such as 10%".into())
}
