//! The tables that follow the causes.

use itertools::Itertools;
use rankscope_report::{Location, Report};

use super::screen::{STRONG, Screen};
use crate::phrase::{self, bytes, count, percent, seconds};

const MOST_FUNCTIONS: usize = 5;
const MOST_LOOPS: usize = 3;
const LEAST_LOOP: f64 = 0.05;
const MOST_FILES: usize = 5;

pub fn functions(screen: &mut Screen, report: &Report) {
    let hot = report.profile.functions.iter().filter(|hot| hot.share >= 0.01 || screen.style.verbose);
    let rows = hot
        .take(screen.at_most(MOST_FUNCTIONS))
        .map(|hot| [percent(hot.share), per_rank(hot.spread), located(report, &hot.location)]);
    let rows = rows.collect_vec();
    if !rows.is_empty() {
        screen.heading("Where the program computes", STRONG);
        screen.table(["time", "per rank", "function"], 2, &rows);
    }
}

pub fn loops(screen: &mut Screen, report: &Report) {
    let hot = report.profile.loops.iter().filter(|hot| hot.share >= LEAST_LOOP || screen.style.verbose);
    let rows = hot.take(screen.at_most(MOST_LOOPS)).map(|hot| {
        let frames = [&hot.location].into_iter().chain(hot.inlined_into.iter().take(screen.at_most(1)));
        [
            percent(hot.share),
            per_rank(hot.spread),
            frames.map(|frame| located(report, frame)).join(", inlined in "),
        ]
    });
    let rows = rows.collect_vec();
    if !rows.is_empty() {
        screen.heading("Its hottest loops", STRONG);
        screen.table(["time", "per rank", "loop"], 2, &rows);
    }
}

fn per_rank(spread: [f64; 2]) -> String {
    spread.map(percent).iter().dedup().join(" to ")
}

pub fn files(screen: &mut Screen, report: &Report) {
    let rows = report.files.iter().take(screen.at_most(MOST_FILES)).map(|totals| {
        let path =
            if screen.style.verbose { &totals.path } else { totals.path.rsplit('/').next().unwrap_or("") };
        let (site, path) = (&totals.site, if path.is_empty() { "-" } else { path });
        let place = located(report, &site.location);
        [
            seconds(totals.seconds),
            count(totals.count),
            bytes(totals.bytes),
            site.call.clone(),
            path.to_owned(),
            place,
        ]
    });
    let rows = rows.collect_vec();
    if !rows.is_empty() {
        let part = part_shown(rows.len(), report.files.len());
        screen.heading(&format!("File calls while the probe was on, summed over ranks{part}"), STRONG);
        screen.table(["time", "calls", "data", "call", "file", "from"], 3, &rows);
    }
}

fn part_shown(shown: usize, all: usize) -> String {
    if all > shown { format!(" (top {shown} of {all} sites)") } else { String::new() }
}

pub fn calls(screen: &mut Screen, report: &Report, brief: usize) {
    let rows = report.calls.iter().take(screen.at_most(brief)).map(|totals| {
        let site = &totals.site;
        let place = located(report, &site.location);
        [seconds(totals.seconds), count(totals.count), bytes(totals.bytes), site.call.clone(), place]
    });
    let rows = rows.collect_vec();
    if rows.is_empty() {
        return;
    }
    let part = part_shown(rows.len(), report.calls.len());
    screen.heading(&format!("Calls while the probe was on, summed over ranks{part}"), STRONG);
    screen.table(["time", "calls", "data", "call", "from"], 3, &rows);
}

pub fn findings(screen: &mut Screen, report: &Report) {
    let rows = report.findings.iter().map(|finding| {
        let interval = finding.interval.map(percent).join(" to ");
        [percent(finding.severity), interval, percent(finding.confidence), phrase::wait(finding)]
    });
    if !report.findings.is_empty() {
        screen.heading("All findings", STRONG);
        screen.table(["time", "95% interval", "confidence", "finding"], 3, &rows.collect_vec());
    }
}

pub fn search(screen: &mut Screen, report: &Report) {
    if !report.search.is_empty() {
        screen.heading("The search", STRONG);
    }
    for step in &report.search {
        screen.paragraph(&format!("{}. {}", step.step, phrase::step(step)));
        for (label, holds) in [("holds", true), ("not", false)] {
            let tested = step.hypotheses.iter().filter(|hypothesis| hypothesis.holds == holds);
            let list =
                tested.map(|tested| format!("{} {}", tested.property, percent(tested.severity))).join(", ");
            if !list.is_empty() {
                screen.entry(label, &list);
            }
        }
    }
}

pub fn setting(screen: &mut Screen, report: &Report) {
    screen.heading("The measurement", STRONG);
    let rows = phrase::setting(report).into_iter().map(|(name, value)| [name, value]).collect_vec();
    screen.table(["of", "value"], 0, &rows);
}

pub fn located(report: &Report, location: &Location) -> String {
    let function = phrase::function(location);
    match &location.file {
        Some(file) => {
            let name = file.rsplit('/').next().unwrap_or(file).to_owned();
            format!(
                "{function} ({})",
                phrase::place(report, &Location { file: Some(name), ..location.clone() })
            )
        }
        None => function,
    }
}
