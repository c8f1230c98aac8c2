//! Divides the time in MPI among properties and lines, with no time counted twice.

use std::collections::BTreeMap;

use rankscope_data::{Activity, Nanos, RankSet, Site, ThreadState};
use rankscope_report::Location;

use super::Context;
use super::transfers::Transfers;
use crate::amount::{Amount, ratio};
use crate::evidence::{SiteTime, StackId};
use crate::merge::merged;
use crate::observation::site_of;
use crate::property::Property;

const QUICK_TRANSFER: Nanos = 1_000;

/// Some of a site's time, put down to one property.
#[derive(Clone)]
pub struct Part<'a> {
    pub property: Property,
    pub site: &'a Site,
    pub time: Amount,
    pub doubt: Nanos,
    pub ranks: RankSet,
    /// The site of the waits that this time is, if it is waiting with a culprit of its own.
    pub waits: Option<&'a Site>,
    pub stacks: Vec<(StackId, Nanos)>,
    pub fact: Option<String>,
}

pub fn parts_of<'a>(context: &Context<'a>, site: &'a Site, times: &'a SiteTime) -> Vec<Part<'a>> {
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
pub fn by_line<'a>(context: &Context, mut part: Part<'a>) -> Vec<(Location, Part<'a>)> {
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
