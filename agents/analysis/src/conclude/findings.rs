//! The findings about time in MPI, each with its causes and its advice.

use std::collections::BTreeMap;

use rankscope_data::{RankSet, Site};
use rankscope_report::{self as report, Cause, CauseKind, Finding};

use super::names::{as_shown, heaviest};
use super::parts::{Part, by_line, parts_of};
use super::{Context, causes};
use crate::amount::{Amount, Share, ratio};
use crate::evidence::Evidence;
use crate::merge::{Merge, merged};
use crate::property::{LISTED, Property};

/// Every finding, however small, most severe first. Only those that will be listed have causes.
pub fn all(context: &Context) -> Vec<Finding> {
    let mut lines: BTreeMap<(Property, report::Site), Vec<Part>> = BTreeMap::new();
    for (site, times) in &context.basis().sites {
        for part in parts_of(context, site, times).into_iter().filter(|part| part.time.total > 0) {
            for (location, part) in by_line(context, part) {
                let site = report::Site { call: part.site.call.to_string(), location: as_shown(&location) };
                lines.entry((part.property, site)).or_default().push(part);
            }
        }
    }
    let mut findings: Vec<Finding> =
        lines.into_iter().map(|((property, site), parts)| finding(context, property, site, &parts)).collect();
    findings.sort_by(|a, b| b.severity.total_cmp(&a.severity));
    let spreadable = |finding: &Finding| {
        finding.causes.iter().all(|cause| cause.ratio != Some(1.0))
            && finding.property != Property::WaitForProgress.name()
    };
    causes::add_gains(context, &mut findings, spreadable);
    findings
}

fn finding(context: &Context, property: Property, mut site: report::Site, parts: &[Part]) -> Finding {
    let whole = &context.basis().whole;
    let time: Amount = merged(parts.iter().map(|part| part.time));
    let Share { value, margin } = time.share_of(whole, context.iterations);
    let doubt = ratio(parts.iter().map(|part| part.doubt).sum(), whole.total);
    let mut ranks = RankSet::default();
    parts
        .iter()
        .filter(|part| part.time.total * 10 >= time.total / parts.len() as u64)
        .for_each(|part| ranks.merge(part.ranks.clone()));
    let share = Share { value, margin: margin.hypot(context.focus_error(property, value, &ranks)) + doubt };
    let stacks = parts.iter().flat_map(|part| &part.stacks).map(|&(id, nanos)| (id, nanos as f64));
    let largest = parts.iter().max_by_key(|part| part.time.total);
    site.location.offset = largest
        .and_then(|part| context.names.place(&[part.site.address]).offset)
        .filter(|_| site.location.line.is_none());
    let mut finding = Finding {
        property: property.name().to_owned(),
        meaning: property.meaning().to_owned(),
        severity: value,
        interval: share.interval(),
        confidence: share.confidence_above(LISTED),
        ranks,
        site,
        path: heaviest(stacks).map(|id| context.names.callers(context.stack(id))).unwrap_or_default(),
        evidence: parts
            .iter()
            .filter(|part| part.fact.is_some())
            .max_by_key(|part| part.time.total)
            .and_then(|part| part.fact.clone())
            .into_iter()
            .collect(),
        advice: property.advice().to_owned(),
        ..Finding::default()
    };
    if value >= LISTED {
        explain(context, property, parts, &mut finding);
    }
    finding
}

fn explain(context: &Context, property: Property, parts: &[Part], finding: &mut Finding) {
    let waits: Vec<&Site> = parts.iter().filter_map(|part| part.waits).collect();
    let times = || parts.iter().filter_map(|part| context.basis().sites.get(part.site));
    let mut circling = false;
    if !waits.is_empty() {
        (finding.causes, circling) = causes::of_waits(context, &waits);
    } else if property == Property::MpiTime
        && (times().all(|times| times.transfers == 0)
            || unexplained_imbalance(context) > finding.severity / 2.0)
    {
        // No event explains these calls: they began, or their requests were made, before the probe
        // was on, or its bursts missed the long ones.
        finding.causes = causes::of_imbalance(context);
    } else if property == Property::ManualCollective {
        finding.causes = vec![Cause {
            ranks: merged(times().map(|times| times.looping_ranks.clone())),
            location: finding.site.location.clone(),
            share: 1.0,
            kind: CauseKind::Mpi,
            call: Some(finding.site.call.clone()),
            ..Cause::default()
        }];
    }
    if finding.site.call == "MPI_Finalize" {
        finding.advice = "let the ranks finish their work at the same time".to_owned();
    }
    if circling {
        finding.evidence.push(
            "The waits go round in a circle: the ranks take turns, and none is slower than the others."
                .to_owned(),
        );
        finding.advice = "break the chain, so that ranks can work at the same time: send first and compute after, or pipeline smaller pieces".to_owned();
    } else if let Some(remedy) =
        finding.causes.first().filter(|cause| cause.share >= 0.3).and_then(|cause| remedy(property, cause))
    {
        finding.advice = remedy;
    }
}

/// The time that ranks spend in MPI beyond the busiest rank, less the waits that were found.
fn unexplained_imbalance(context: &Context) -> f64 {
    let Evidence { balance, tally, .. } = context.evidence;
    let waited = tally.waits.values().map(|loss| loss.time.total).sum();
    balance.max() - balance.mean() - ratio(waited, context.basis().whole.total)
}

/// Removing the cause helps more than hiding the wait, unless the pattern itself is the problem.
fn remedy(property: Property, cause: &Cause) -> Option<String> {
    use Property::{OverloadedMaster, WaitForProgress, WrongOrder};
    let function = &cause.location.function;
    let remedy = match cause.kind {
        _ if matches!(property, OverloadedMaster | WaitForProgress | WrongOrder) => return None,
        CauseKind::Compute => format!("spread the work in {function} evenly over the ranks"),
        CauseKind::Sleep => {
            format!("remove the sleeping or blocking in {function}, or spread it evenly over the ranks")
        }
        CauseKind::Io => format!("do the I/O in {function} less often, in the background, or from all ranks"),
        CauseKind::Preempted => {
            "give each rank a core of its own, and keep other processes off those cores".to_owned()
        }
        _ => return None,
    };
    Some(remedy)
}
