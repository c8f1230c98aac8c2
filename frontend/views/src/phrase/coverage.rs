//! What the report could not see.

use itertools::Itertools;
use rankscope_report::{Location, Report, Verdict};

use super::{counted, losses, percent, ranks};
use crate::plain;

/// Everything that limits the result, a sentence each.
pub fn caveats(report: &Report) -> Vec<String> {
    if let Some(study) = &report.scaling {
        return study.notes.iter().map(|note| plain(note).into_owned()).collect();
    }
    let coverage = &report.coverage;
    let mut caveats = Vec::new();
    if !report.complete && !matches!(report.verdict, Verdict::TooShort | Verdict::NotMeasurable) {
        caveats.push("The search did not finish; this is what was known by then.".into());
    }
    if !coverage.missing_ranks.is_empty() {
        caveats
            .push(format!("The figures leave out {}, which gave no data.", ranks(&coverage.missing_ranks)));
    }
    if !coverage.sampled_only_ranks.is_empty() {
        let sampled = ranks(&coverage.sampled_only_ranks);
        caveats.push(format!("The MPI calls of {sampled} were seen by sampling only."));
    }
    if coverage.dropped_events > 0 {
        let dropped = counted(coverage.dropped_events, "event");
        caveats.push(format!("{dropped} could not be kept, so waits may be understated."));
    }
    if coverage.mpi_without_site >= 0.01 {
        caveats.push(format!(
            "{} of the time in MPI has no known call site.",
            percent(coverage.mpi_without_site)
        ));
    }
    caveats.extend(coverage.notes.iter().map(|note| plain(note).into_owned()));
    caveats
}

/// How to get source lines, if the main causes or waits have none.
pub fn lines_hint(report: &Report) -> Option<String> {
    let losses = losses(report);
    let places = losses.iter().filter(|loss| loss.notable).flat_map(|loss| {
        loss.main_causes().iter().map(|blame| &blame.cause.location).chain([&loss.finding().site.location])
    });
    let bare = places.filter(|place| place.line.is_none() && **place != Location::default()).collect_vec();
    let modules = bare.iter().map(|place| plain(&place.module)).filter(|name| !name.is_empty()).unique();
    let modules = modules.take(3).join(", ");
    let code = if modules.is_empty() { "the program" } else { &modules };
    (!bare.is_empty()).then(|| {
        format!(
            "To see source lines, build {code} with -g (keep the optimisation), or install its debug symbols."
        )
    })
}
