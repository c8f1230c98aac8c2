//! `rankscope strategies`

use std::process::ExitCode;

use rankscope_analysis::strategy::Strategy;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let lines = Strategy::ALL.map(|strategy| format!("{:<7} {}\n", strategy.name(), strategy.summary()));
    crate::output::print(&lines.concat()).map(|()| ExitCode::SUCCESS)
}
