//! Findings that are new, gone or changed. One is known by its property, call and function.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::{Finding, Report};

use crate::FindingChange;
use crate::shares::nameless_as_one;

/// Reports list no finding under about this, so a smaller change may be one of listing only.
const LEAST_CHANGE: f64 = 0.02;
/// A job is healthy, and has no findings, while it loses less than this.
const HEALTHY: f64 = 0.05;

/// The findings of one function at several lines, added up.
struct Joined<'a> {
    worst: &'a Finding,
    severity: f64,
    margin: f64,
}

pub fn changes(reports: [&Report; 2]) -> Vec<FindingChange> {
    let [old, new] = reports.map(joined);
    let changes = old.keys().merge(new.keys()).dedup().filter_map(|key| {
        let sides = [old.get(key), new.get(key)];
        let severities = sides.map(|side| side.map(|joined| joined.severity));
        // What a healthy report leaves out may have been nearly as large.
        let unlisted = |report: &Report| match report.findings.is_empty() {
            true => (report.time.mpi + report.time.openmp).min(HEALTHY),
            false => 0.0,
        };
        let margin = |side: usize| sides[side].map_or(unlisted(reports[side]), |joined| joined.margin);
        let change = FindingChange { finding: sides[1].or(sides[0])?.worst.clone(), severities };
        (change.size() > margin(0).hypot(margin(1)).max(LEAST_CHANGE)).then_some(change)
    });
    changes.sorted_by(|a, b| b.size().total_cmp(&a.size())).collect()
}

fn joined(report: &Report) -> BTreeMap<(&str, &str, String), Joined<'_>> {
    let mut all = BTreeMap::new();
    for finding in &report.findings {
        let function = nameless_as_one(finding.site.location.clone()).function;
        let joined = all.entry((&*finding.property, &*finding.site.call, function));
        let joined = joined.or_insert(Joined { worst: finding, severity: 0.0, margin: 0.0 });
        joined.severity += finding.severity;
        joined.margin = joined.margin.hypot((finding.interval[1] - finding.interval[0]) / 2.0);
    }
    all
}

impl FindingChange {
    /// The new severity less the old.
    pub fn growth(&self) -> f64 {
        self.severities[1].unwrap_or(0.0) - self.severities[0].unwrap_or(0.0)
    }

    pub(crate) fn size(&self) -> f64 {
        self.growth().abs()
    }
}
