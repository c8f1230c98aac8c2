//! `rankscope scale`

use std::process::ExitCode;

use rankscope_scale::{Options, Setting};

use crate::options::Measuring;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(
    mut_arg("script", |strategy| strategy.default_value("study")),
    mut_arg("budget", |budget| budget.default_value("4%")),
    mut_arg("duration", |duration| duration.hide(true)),
    after_help = "Example: rankscope scale --ranks 1,2,4,8 -- mpirun -n {ranks} ./solver"
)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    #[command(flatten, next_help_heading = None::<&str>)]
    measuring: Measuring,
}

pub fn run(Args { options, measuring }: Args) -> anyhow::Result<ExitCode> {
    let path = measuring.check()?;
    let setting = Setting {
        settings: &measuring.settings,
        placement: &measuring.placement,
        output: &path,
        interrupted: &*progress::interruption()?,
    };
    let report = rankscope_scale::study(&options, &setting)?;
    output::print(&measuring.detail.text(&report, &std::io::stdout()))?;
    output::save(&report, &path)?;
    Ok(ExitCode::from(if report.complete { 0 } else { 2 }))
}
