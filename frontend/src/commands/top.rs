//! `rankscope top`

use std::process::ExitCode;

use rankscope_search::Settings;
use rankscope_search::target::{Placement, Target};
use rankscope_views::Style;

use crate::output::{self, ReportFile};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    file: ReportFile,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    placement: Placement,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = args.file.choose()?;
    let interrupted = crate::progress::interruption()?;
    if let Some(report) = rankscope_top::show(&args.target, &args.placement, &args.settings, &interrupted)? {
        output::print(&rankscope_views::text(&report, Style::of(&std::io::stdout())))?;
        output::save(&report, &path)?;
    }
    Ok(ExitCode::SUCCESS)
}
