//! `rankscope diff`

use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a report, or the output of NetPIPE or an OSU benchmark
    old: PathBuf,
    /// The result to compare with it
    new: PathBuf,
    #[command(flatten)]
    network: rankscope_net_command::diff::Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    rankscope_net_command::diff::run(&args.old, &args.new, args.network)
}
