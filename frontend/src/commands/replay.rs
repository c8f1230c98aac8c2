//! `rankscope replay`

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;
use rankscope_report::{RankSet, Report};
use rankscope_script::Replay;
use rankscope_search::Choice;
use rankscope_views::{phrase, plain};

use crate::options::Detail;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A report of `attach` or `run`
    report: PathBuf,
    #[command(flatten)]
    strategy: Choice,
    /// Also write the report, with the script's findings, to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    detail: Detail,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let strategy = args.strategy.compile()?;
    let saved = Report::read(&args.report)?;
    anyhow::ensure!(
        !saved.search.is_empty() && saved.job.ranks > 0,
        "{:?} holds no search of a job; give a report of `rankscope attach` or `rankscope run`",
        args.report
    );
    let replay = strategy.replay(saved)?;
    let lines = steps(&replay).into_iter().chain([String::new()]).chain(lacking(&replay));
    let lines = lines.map(|line| plain(&line).into_owned()).join("\n");
    output::print(&format!("{lines}\n\n{}", args.detail.text(&replay.report, &std::io::stdout())))?;
    args.output.map_or(Ok(()), |path| output::save(&replay.report, &path)).map(|()| ExitCode::SUCCESS)
}

fn steps(replay: &Replay) -> Vec<String> {
    let printed = |texts: &[String]| {
        texts.iter().flat_map(|text| text.lines()).map(|line| format!("  | {line}")).collect_vec()
    };
    let mut lines = vec![format!("{} asks for these steps:", replay.report.strategy)];
    for (before, step) in &replay.steps {
        lines.extend(printed(before));
        lines.push(format!("  {}. {}", step.step, phrase::step(step)));
    }
    lines.extend(printed(&replay.last_printed));
    lines.push(if replay.stopped { "  Then it stops." } else { "  It had not stopped by then." }.to_owned());
    lines
}

fn lacking(replay: &Replay) -> Vec<String> {
    let report = &replay.report;
    let mut lines = Vec::from_iter(replay.lacking.iter().map(|(probe, ranks)| {
        match *ranks == RankSet::world(report.job.ranks) {
            true => format!("  {probe}"),
            false => format!("  {probe} on {}", phrase::ranks(ranks)),
        }
    }));
    let heading = match lines.is_empty() {
        true => "The report has every probe that the script asked for.",
        false => "The report lacks these measurements, so what follows is without them:",
    };
    lines.insert(0, heading.to_owned());
    let asked: f64 = replay.steps.iter().map(|(_, step)| step.seconds).sum();
    if asked > 1.1 * report.seconds {
        let (asked, held) = (phrase::seconds(asked), phrase::seconds(report.seconds));
        lines.push(format!("The script would measure for {asked}; the report holds {held}."));
    }
    lines
}
