//! The findings that take more of the job's time as processors are added.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::Finding;
use rankscope_report::scaling::GrowingFinding;

use crate::helpers::Helpers;
use crate::point::Point;

/// A finding must gain this share of the time, and end with at least this part of its worst.
const LEAST_GROWTH: f64 = 0.02;
const NEAR_WORST: f64 = 0.8;

pub fn findings(points: &[Point], helpers: &Helpers) -> Vec<GrowingFinding> {
    let mut found: BTreeMap<_, (Vec<f64>, &Finding)> = BTreeMap::new();
    for (place, point) in points.iter().enumerate() {
        for finding in point.runs.iter().flat_map(|run| &run.report.findings) {
            let (site, key) = (&finding.site, &finding.property);
            let key = (key, &site.call, &site.location.function, site.location.line);
            let (severities, latest) = found.entry(key).or_insert_with(|| (vec![0.0; points.len()], finding));
            severities[place] += finding.severity / point.runs.len() as f64;
            *latest = finding;
        }
    }
    let sound = points.iter().positions(|point| !point.is_oversubscribed()).collect_vec();
    let [first, .., last] = sound[..] else { return Vec::new() };
    let grows = |severities: &[f64]| {
        severities[last] - severities[first] >= LEAST_GROWTH
            && sound.iter().all(|&place| severities[last] >= NEAR_WORST * severities[place])
    };
    let growing =
        found.into_values().filter(|(severities, _)| grows(severities)).map(|(severities, finding)| {
            let (cause, mut advice) = (finding.causes.first(), finding.advice.clone());
            let cause = cause.map(|cause| {
                let path =
                    [&cause.location].into_iter().chain(&cause.path).map(|place| place.function.clone());
                let owner = helpers.owner(&path.collect_vec()).to_owned();
                advice = advice.replace(&format!(" in {}", cause.location.function), &format!(" in {owner}"));
                owner
            });
            GrowingFinding {
                property: finding.property.clone(),
                meaning: finding.meaning.clone(),
                site: finding.site.clone(),
                cause,
                severities,
                advice,
            }
        });
    growing.sorted_by(|a, b| b.severities[last].total_cmp(&a.severities[last])).collect()
}
