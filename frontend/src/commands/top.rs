//! `rankscope top`

use std::process::ExitCode;

use rankscope_search::target::Target;

use crate::options::Measuring;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    measuring: Measuring,
}

pub fn run(Args { target, measuring }: Args) -> anyhow::Result<ExitCode> {
    let path = measuring.check()?;
    let interrupted = crate::progress::interruption()?;
    if let Some(report) =
        rankscope_top::show(&target, &measuring.placement, &measuring.settings, &interrupted)?
    {
        output::print(&measuring.detail.text(&report, &std::io::stdout()))?;
        output::save(&report, &path)?;
    }
    Ok(ExitCode::SUCCESS)
}
