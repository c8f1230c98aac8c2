//! Divides the time in MPI among properties and lines, with no time counted twice.

use std::collections::BTreeMap;

use rankscope_data::{Activity, Nanos, RankSet, Site, ThreadState};
use rankscope_report::{self as report, Cause, CauseKind, Finding, Location};

use super::names::{as_shown, heaviest};
use super::transfers::Transfers;
use super::{Context, causes};
use crate::amount::{Amount, Share, ratio};
use crate::evidence::{Evidence, SiteTime, StackId};
use crate::merge::{Merge, merged};
use crate::observation::site_of;
use crate::property::{LISTED, Property};

const QUICK_TRANSFER: Nanos = 1_000;

/// Some of a site's time, put down to one property.
#[derive(Clone)]
struct Part<'a> {
    property: Property,
    site: &'a Site,
    time: Amount,
    doubt: Nanos,
    ranks: RankSet,
    /// The site of the waits that this time is, if it is waiting with a culprit of its own.
    waits: Option<&'a Site>,
    stacks: Vec<(StackId, Nanos)>,
    fact: Option<String>,
}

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

fn parts_of<'a>(context: &Context<'a>, site: &'a Site, times: &'a SiteTime) -> Vec<Part<'a>> {
    let tally = &context.evidence.tally;
    let part = |property, time: Amount, losing| Part {
        property,
        site,
        time,
        doubt: 0,
        ranks: losers(context, site, losing),
        waits: None,
        stacks: Vec::new(),
        fact: None,
    };
    let waits = tally.waits.range((site.clone(), Property::ALL[0])..).take_while(|(key, _)| key.0 == *site);
    // Among very quick calls, a few slightly longer ones are the peer's hiccups in the same loop.
    let slight = merged(waits.clone().map(|(_, loss)| loss.time.total)) * 6 < times.time.total;
    let quick = times.time.total < times.transfers * QUICK_TRANSFER;
    let waits = waits.filter(|_| !(quick && slight));
    // Waits that were scaled up from some ranks can exceed the site's time, which is exact.
    let waited = merged(waits.clone().map(|(_, loss)| loss.time));
    let fitting = ratio(times.time.total, waited.total).min(1.0);
    let mut parts = Vec::new();
    for (&(_, property), loss) in waits {
        let stacks = loss.stacks.iter().map(|(&id, &nanos)| (id, nanos)).collect();
        let wait = Part {
            doubt: loss.doubt,
            waits: Some(site),
            stacks,
            ..part(property, loss.time.scaled(fitting), Some(property))
        };
        refine_wait(context, wait, &mut parts);
    }

    let rest = times.time.without(&waited);
    // Ranks that mostly wait for their turn in a loop also transfer as part of it.
    if let Some(turn) = parts
        .iter()
        .find(|part| part.property == Property::ManualCollective && part.time.total * 2 > waited.total)
    {
        parts.push(Part { time: rest, ..turn.clone() });
        return parts;
    }
    let looped =
        if is_one_ranks_loop(context, times) { ratio(times.looped.total, times.time.total) } else { 0.0 };
    let transfers = Transfers {
        site: times,
        time: rest.scaled(1.0 - looped),
        network: context.network,
        on_cpu: on_cpu(context, site),
    };
    let fact = Some(transfers.describe_loop(context.evidence.balance.hosts.len() as u32));
    parts.push(Part {
        fact,
        ranks: times.looping_ranks.clone(),
        ..part(Property::ManualCollective, rest.scaled(looped), None)
    });
    parts.extend(
        transfers
            .explain()
            .into_iter()
            .map(|(property, time, fact)| Part { fact, ..part(property, time, None) }),
    );
    parts
}

fn on_cpu(context: &Context, site: &Site) -> f64 {
    if context.network.is_none() {
        return 1.0;
    }
    let sampled = context.evidence.tally.profiles.values().flatten();
    let here = sampled.filter(|((id, _), _)| context.stack(*id).callee.as_ref() == Some(&site.call));
    let preempted = here.clone().filter(|((_, state), _)| *state == ThreadState::Preempted);
    1.0 - ratio(preempted.map(|(_, nanos)| nanos).sum(), here.map(|(_, nanos)| nanos).sum())
}

/// If most ranks loop over all others, it is an exchange between neighbours or all-to-all.
fn is_one_ranks_loop(context: &Context, times: &SiteTime) -> bool {
    (1..=u64::from(context.size) / 4).contains(&times.looping_ranks.len())
}

/// Waiting for one's turn at a rank that deals with many is that rank's pattern, not a delay.
fn refine_wait<'a>(context: &Context<'a>, mut wait: Part<'a>, parts: &mut Vec<Part<'a>>) {
    let tally = &context.evidence.tally;
    let nodes = || tally.blame.nodes.iter().filter(|(node, _)| node.0 == *wait.site).map(|(_, edges)| edges);
    if matches!(wait.property, Property::LateSender | Property::LateReceiver) {
        let all: Nanos =
            nodes().flat_map(|edges| edges.culprits.values().chain(edges.earlier_waits.values())).sum();
        let whole = wait.time;
        for (site, nanos) in merged(nodes().map(|edges| edges.looped.clone())) {
            let Some((site, times)) = tally.traced.sites.get_key_value(&site) else { continue };
            if is_one_ranks_loop(context, times) {
                let time = whole.scaled(ratio(nanos, all).min(1.0));
                wait.time = wait.time.without(&time);
                parts.push(Part {
                    property: Property::ManualCollective,
                    site,
                    time,
                    waits: None,
                    stacks: Vec::new(),
                    ..wait.clone()
                });
            }
        }
        let queued = merged(nodes().map(|edges| edges.queued.clone()));
        let queued_at_one = queued.values().copied().max().unwrap_or(0);
        if queued_at_one * 2 > all && wait.ranks.len() >= 3 {
            wait.property = Property::OverloadedMaster;
        }
    }
    parts.push(wait);
}

/// The ranks that lose at least about an eighth as much as the worst one.
fn losers(context: &Context, site: &Site, property: Option<Property>) -> RankSet {
    let known = |property| context.evidence.losers.get(&(site.clone(), property));
    let Some(levels) = known(property).or_else(|| known(None)) else { return RankSet::default() };
    let top = levels.keys().next_back().copied().unwrap_or(0);
    merged(levels.range(top.saturating_sub(3)..).map(|(_, ranks)| ranks.clone()))
}

/// A call made through a binding, such as mpi4py, has one site for all the user's lines. Samples
/// then say how its time divides among them.
fn by_line<'a>(context: &Context, mut part: Part<'a>) -> Vec<(Location, Part<'a>)> {
    let direct = context.names.is_users(part.site.address);
    let is_here = |id: StackId| {
        let stack = context.stack(id);
        let through = || {
            stack
                .frames
                .first()
                .is_none_or(|&frame| frame == part.site.address || !context.is_traced_site(frame))
        };
        stack.activity == Activity::Mpi
            && if direct {
                site_of(stack).address == part.site.address
            } else {
                stack.callee.as_ref() == Some(&part.site.call) && through()
            }
    };
    part.stacks.retain(|&(id, _)| is_here(id));
    if part.stacks.is_empty() {
        part.stacks = context.mpi_stacks.iter().copied().filter(|&(id, _)| is_here(id)).collect();
    }
    if direct || part.stacks.is_empty() {
        return vec![(context.names.place(&[part.site.address]), part)];
    }
    let mut lines: BTreeMap<&Location, Vec<(StackId, Nanos)>> = BTreeMap::new();
    part.stacks.iter().for_each(|&(id, nanos)| lines.entry(context.place(id)).or_default().push((id, nanos)));
    let time = |stacks: &[(StackId, Nanos)]| stacks.iter().map(|stack| stack.1).sum();
    let split = lines.into_iter().map(|(location, stacks)| {
        let time = part.time.scaled(ratio(time(&stacks), time(&part.stacks)));
        (location.clone(), Part { time, stacks, ..part.clone() })
    });
    split.collect()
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
