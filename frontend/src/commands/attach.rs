//! `rankscope attach`

use std::process::ExitCode;

use rankscope_report::Verdict;
use rankscope_search::target::{Placement, Target};
use rankscope_search::{Search, Settings};
use rankscope_views::Style;

use crate::output::{self, ReportFile};
use crate::progress::Progress;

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
    /// Show every finding, the call paths and the search's steps
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.settings.check()?;
    let path = args.file.choose()?;
    let report = {
        let mut progress = Progress::new(&path)?;
        let mut session = args.placement.attach(&args.target)?;
        Search::new(&mut session, &args.settings)?.run(&mut progress)?
    };
    output::say("Detached.");
    let saved = output::save(&report, &path);
    output::print(&rankscope_views::text(
        &report,
        Style { verbose: args.verbose, ..Style::of(&std::io::stdout()) },
    ))?;
    saved.map(|()| ExitCode::from(if report.verdict == Verdict::NotMeasurable { 2 } else { 0 }))
}
