//! A comparison of two reports.

use itertools::Itertools;
use rankscope_compare::{Basis, Comparison, Culprit, Doubt, FindingChange, Outcome, Part, Timing};
use rankscope_report::{Location, Report, Site};

use super::Style;
use super::screen::{BAD, GOOD, STRONG, Screen, UNSURE};
use super::totals::located;
use crate::phrase::{self, percent, precise_seconds, signed_percent};

const MOST_ROWS: usize = 6;

/// The comparison of an older report with `new`, ending in a newline.
pub fn diff(comparison: &Comparison, new: &Report, style: Style) -> String {
    let mut screen = Screen::new(style);
    let part = comparison.worst();
    let at = if part.name.is_empty() { String::new() } else { format!(" on {}", part.name) };
    let change = part.timing.map(|timing| timing.change());
    match &part.outcome {
        Outcome::Regression(culprit) => {
            let by = change.map(|change| format!("{} ", percent(change))).unwrap_or_default();
            let words = match culprit {
                Culprit::Hang => "the job hangs".to_owned(),
                _ => format!("{by}slower{at}, {}", blame(culprit, comparison)),
            };
            screen.title(&format!("Regression: {words}."), BAD);
            if matches!(culprit, Culprit::Functions { certain: false, .. }) {
                screen
                    .entry("try", "to be sure of the function, measure both for longer or with --budget 5%");
            }
        }
        Outcome::CannotTell(doubt) => {
            let (why, remedy) = explain(*doubt);
            screen.title(&format!("Cannot tell{at}: {why}."), UNSURE);
            let of_studies = "repeat both studies with more runs, such as --repeat 5, on an idle machine";
            screen.entry("try", if new.scaling.is_some() { of_studies } else { remedy });
        }
        Outcome::Unchanged => screen.title("No regression.", GOOD),
        Outcome::Faster => {
            screen.title(&format!("No regression: {} less time{at}.", percent(-change.unwrap_or(0.0))), GOOD)
        }
    }
    match new.scaling {
        Some(_) => points(&mut screen, comparison),
        None => part.timing.iter().for_each(|timing| times(&mut screen, timing)),
    }
    functions(&mut screen, part, new, &at);
    findings(&mut screen, comparison, new);
    screen.notes(&comparison.notes);
    screen.finish()
}

fn blame(culprit: &Culprit, comparison: &Comparison) -> String {
    let grown = comparison.findings.iter().find(|change| change.growth() > 0.0).map(|change| &change.finding);
    match (culprit, grown) {
        (Culprit::Functions { names, certain }, _) => {
            let named =
                |name: &String| phrase::function(&Location { function: name.clone(), ..Location::default() });
            let mut names = names.iter().map(named);
            match certain {
                true => format!("in {}", names.join(" and ")),
                false => format!("most likely in {}", names.join(", or else in ")),
            }
        }
        (Culprit::Waiting, Some(finding)) => match finding.causes.first() {
            Some(cause) => format!("from waiting for {}", phrase::function(&cause.location)),
            None => format!("in {}", phrase::caller(&finding.site)),
        },
        (Culprit::Waiting, None) => "in MPI or the OpenMP runtime".into(),
        _ => "in all functions alike, as with other compiler flags or another machine".into(),
    }
}

/// The reason, and the way to an answer.
fn explain(doubt: Doubt) -> (&'static str, &'static str) {
    match doubt {
        Doubt::Unmeasured => (
            "one of the reports holds no measurement of a running job",
            "measure both jobs again, for a second or more",
        ),
        Doubt::NoPace => (
            "the reports have no measure of speed in common, and shares alone do not show a slowdown",
            "attach to both jobs with --strategy mpi, which times their calls, or start both with `rankscope run`",
        ),
        Doubt::BusyMachine => (
            "the threads waited for cores much longer in one of the runs",
            "measure both jobs again with nothing else on their cores",
        ),
        Doubt::Alike => (
            "all functions are slower alike, which a slower machine would explain",
            "measure the old program again now; if this machine's speed is steady, say so with --noise 1%",
        ),
        Doubt::Noisy => (
            "a slowdown could hide in the noise",
            "measure both jobs for longer, as with --duration 20s; if this machine's speed is steady, say so with --noise 1%",
        ),
    }
}

fn from_to([old, new]: [f64; 2]) -> String {
    format!("{} -> {} ({})", precise_seconds(old), precise_seconds(new), signed_percent(new / old - 1.0))
}

fn times(screen: &mut Screen, timing: &Timing) {
    screen.gap();
    let source = match timing.basis {
        Basis::WholeRun => None,
        Basis::Calls => Some("the rates of MPI calls"),
        Basis::Rhythm => Some("how the samples repeat"),
    };
    match source {
        Some(source) => screen.paragraph(&format!(
            "Time per iteration: {}, give or take {}, from {source}.",
            from_to(timing.seconds),
            percent(2.0 * timing.error)
        )),
        None => screen.paragraph(&format!("Time of the run: {}.", from_to(timing.seconds))),
    }
    timing
        .iteration
        .iter()
        .for_each(|&each| screen.paragraph(&format!("Time per iteration: {}.", from_to(each))));
}

fn points(screen: &mut Screen, comparison: &Comparison) {
    let rows = comparison.parts.iter().filter_map(|part| {
        let verdict = match part.outcome {
            Outcome::Faster => "faster",
            Outcome::Unchanged => "unchanged",
            Outcome::CannotTell(_) => "unclear",
            Outcome::Regression(_) => "slower",
        };
        let [old, new] = part.timing?.seconds.map(precise_seconds);
        Some([old, new, signed_percent(part.timing?.change()), verdict.into(), part.name.clone()])
    });
    screen.gap();
    screen.table(["old", "new", "change", "verdict", "point"], 3, &rows.collect_vec());
}

fn functions(screen: &mut Screen, part: &Part, report: &Report, at: &str) {
    let wholes = part.timing.map_or([1.0; 2], |timing| timing.seconds);
    let show = if part.timing.is_some() { precise_seconds } else { percent };
    let all = part.functions.iter().map(|function| {
        let [old, new] = [0, 1].map(|side| function.shares[side] * wholes[side]);
        (function, old, new, (new - old) / wholes[0])
    });
    let notable = all
        .filter(|(function, ..)| screen.style.verbose || function.shares.iter().any(|&share| share >= 0.02));
    let largest = notable.sorted_by(|a, b| b.3.abs().total_cmp(&a.3.abs())).take(screen.at_most(MOST_ROWS));
    let rows = largest.sorted_by(|a, b| b.3.total_cmp(&a.3)).map(|(function, old, new, change)| {
        [show(old), show(new), signed_percent(change), located(report, &function.location)]
    });
    let rows = rows.collect_vec();
    if !rows.is_empty() {
        screen.heading(&format!("Functions{at}, as sampled"), STRONG);
        screen.table(["old", "new", "of the whole", "function"], 3, &rows);
    }
}

fn findings(screen: &mut Screen, comparison: &Comparison, report: &Report) {
    let row = |FindingChange { finding, severities }: &FindingChange| {
        let state = match severities {
            [None, _] => "new",
            [_, None] => "gone",
            _ => "changed",
        };
        let mut words = phrase::property(&finding.property);
        if finding.site != Site::default() {
            words += &format!(" in {}", phrase::caller(&finding.site));
        }
        if let Some(cause) = finding.causes.first().filter(|cause| cause.location != Location::default()) {
            words += &format!(", caused by {}", located(report, &cause.location));
        }
        let [old, new] = severities.map(|severity| severity.map_or("-".into(), percent));
        [old, new, state.into(), words]
    };
    let rows = comparison.findings.iter().take(screen.at_most(MOST_ROWS)).map(row).collect_vec();
    if !rows.is_empty() {
        screen.heading(
            if report.scaling.is_some() { "Losses at the largest point" } else { "Findings" },
            STRONG,
        );
        screen.table(["old", "new", "state", "finding"], 2, &rows);
    }
}
