//! The terminal report.

mod causes;
mod diff;
mod screen;
mod snippet;
mod study;
mod totals;

use std::io::IsTerminal;
use std::os::fd::AsFd;

use rankscope_report::{Report, Verdict};

pub use self::diff::diff;
use self::screen::{BAD, GOOD, Screen, UNSURE};
use crate::phrase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub colour: bool,
    pub width: usize,
    /// Every finding, with call paths and the search's log.
    pub verbose: bool,
}

impl Default for Style {
    /// For a file or a pipe.
    fn default() -> Self {
        Self { colour: false, width: 100, verbose: false }
    }
}

impl Style {
    /// What suits this stream, heeding `NO_COLOR`.
    pub fn of(stream: &(impl IsTerminal + AsFd)) -> Self {
        let colour = stream.is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let width = terminal_size::terminal_size_of(stream).map(|(width, _)| usize::from(width.0));
        Self { colour, width: width.unwrap_or(Self::default().width), verbose: false }
    }
}

/// The whole report, ending in a newline.
pub fn text(report: &Report, style: Style) -> String {
    let mut screen = Screen::new(style);
    if let Some(scaling) = &report.scaling {
        study::study(&mut screen, report, scaling);
        return screen.finish();
    }
    history(&mut screen, report);
    screen.paragraph(&phrase::job(report));
    if let Some(network) = &report.network {
        screen.gap();
        return screen.finish() + &rankscope_logp::tables(network);
    }
    // The efficiency of a job that stands still says nothing about its code.
    if let Some(efficiency) = report.efficiency.as_ref().filter(|_| report.verdict != Verdict::NoProgress) {
        screen.paragraph(&phrase::efficiency(efficiency));
    }
    if let Some(split) = phrase::time_split(report) {
        screen.paragraph(&split);
    }

    let verdict = phrase::verdict(report);
    match report.verdict {
        Verdict::LosesTime if !report.findings.is_empty() => {}
        Verdict::Healthy => screen.heading(&verdict, GOOD),
        Verdict::LosesTime | Verdict::NoProgress => screen.heading(&verdict, BAD),
        Verdict::TooShort | Verdict::NotMeasurable | Verdict::NotSearched => screen.heading(&verdict, UNSURE),
    }
    match report.verdict {
        Verdict::NoProgress => causes::stall(&mut screen, report),
        Verdict::TooShort if report.findings.is_empty() => {
            screen.entry("try", "let it measure for longer, or start the job with `rankscope run -- COMMAND`")
        }
        _ => causes::losses(&mut screen, report),
    }

    let totals_only = report.verdict == Verdict::NotSearched;
    if totals_only {
        totals::calls(&mut screen, report, 20);
    }
    caveats(&mut screen, report);
    totals::functions(&mut screen, report);
    totals::loops(&mut screen, report);
    totals::files(&mut screen, report);
    if !totals_only {
        totals::calls(&mut screen, report, 5);
    }
    if style.verbose {
        totals::findings(&mut screen, report);
        totals::search(&mut screen, report);
        totals::setting(&mut screen, report);
    }
    screen.finish()
}

fn history(screen: &mut Screen, report: &Report) {
    let Some(history) = &report.history else { return };
    screen.paragraph(&phrase::watched(history));
    history.episodes.iter().for_each(|episode| screen.entry("from", &phrase::episode(report, episode)));
    screen.gap();
    screen.paragraph("The last search:");
}

fn caveats(screen: &mut Screen, report: &Report) {
    let (caveats, hint) = (phrase::caveats(report), phrase::lines_hint(report));
    if !caveats.is_empty() || hint.is_some() {
        screen.gap();
    }
    caveats.iter().for_each(|caveat| screen.entry("note", caveat));
    hint.iter().for_each(|hint| screen.entry("hint", hint));
}
