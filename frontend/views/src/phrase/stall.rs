//! A job that makes no progress.

use itertools::Itertools;
use rankscope_report::{Cause, CauseKind, Finding, RankSet, Report};

use super::loss::SURE;
use super::{percent, ranks};

/// What holds a hung job up, likeliest first, each with a finding that it causes.
pub fn blockers(report: &Report) -> Vec<(&Cause, &Finding)> {
    let causes =
        report.findings.iter().flat_map(|finding| finding.causes.iter().map(move |cause| (cause, finding)));
    causes
        .sorted_by(|(a, of_a), (b, of_b)| (b.share * of_b.severity).total_cmp(&(a.share * of_a.severity)))
        .unique_by(|(cause, _)| (&cause.ranks, &cause.location, &cause.call, cause.kind))
        .collect()
}

/// A warning, unless the hang is certain.
pub fn stall_doubt(report: &Report) -> Option<String> {
    let confidence = report.findings.iter().map(|finding| finding.confidence).reduce(f64::max)?;
    (confidence < SURE)
        .then(|| format!("only {} sure that this is a hang; look again later", percent(confidence)))
}

pub(super) fn verdict(report: &Report) -> String {
    let blockers = blockers(report);
    let mut cycle = RankSet::default();
    let members = blockers.iter().filter(|(cause, _)| cause.kind == CauseKind::Deadlock);
    members.for_each(|(cause, _)| cycle.add(&cause.ranks));
    match (cycle.len(), blockers.first()) {
        (0, None) => "No progress: ranks wait, and no call completes.".into(),
        (0, Some((cause, _))) => {
            format!("No progress: the job is most likely held up by {}.", ranks(&cause.ranks))
        }
        (1, _) => format!("Deadlock: {} waits for itself.", ranks(&cycle)),
        _ => format!("Deadlock: {} wait for each other in a cycle.", ranks(&cycle)),
    }
}
