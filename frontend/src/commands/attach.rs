//! `rankscope attach`

use std::process::ExitCode;

use rankscope_report::Verdict;
use rankscope_search::Search;
use rankscope_search::target::Target;

use crate::options::Measuring;
use crate::output;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    measuring: Measuring,
}

pub fn run(Args { target, measuring }: Args) -> anyhow::Result<ExitCode> {
    let path = measuring.check()?;
    let report = {
        let mut progress = Progress::new(&path)?;
        let mut session = measuring.placement.attach(&target)?;
        let report = Search::new(&mut session, &measuring.settings)?.run(&mut progress)?;
        session.with_pace(report)?
    };
    output::say("Detached.");
    let saved = output::save(&report, &path);
    output::print(&measuring.detail.text(&report, &std::io::stdout()))?;
    saved.map(|()| ExitCode::from(if report.verdict == Verdict::NotMeasurable { 2 } else { 0 }))
}
