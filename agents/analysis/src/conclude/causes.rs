//! The ranks and functions behind a finding.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, Rank, RankSet, Site};
use rankscope_report::{Cause, CauseKind, Finding};

use super::Context;
use super::chains::{self, Origin};
use super::excess::{self, Profile};
use super::names::{Function, function};
use crate::amount::ratio;
use crate::evidence::WHOLE;

/// A culprit with less than this part of a site's waits has too few samples to stand alone.
const STANDS_ALONE: f64 = 0.15;
const LEAST_SHARE: f64 = 0.04;
const MOST_CAUSES: usize = 6;
/// Roughly how many samples a rank gives in a short search.
const SAMPLES_OF_A_LOOK: f64 = 300.0;

/// The causes of the waits at these sites, and whether the waits go round in a circle.
pub fn of_waits(context: &Context, sites: &[&Site]) -> (Vec<Cause>, bool) {
    let graph = &context.evidence.tally.blame;
    let origins = chains::origins(graph, sites, &overworked(context));
    let alive = origins.shares.iter().filter(|(origin, _)| context.evidence.ranks.contains(origin.1));
    let mut found = Vec::new();
    for (_, at_site) in &alive.chunk_by(|(origin, _)| &origin.0.0) {
        let at_site = at_site.collect_vec();
        let by_rank = at_site.iter().map(|(origin, share)| (origin.1, share.0)).into_grouping_map().sum();
        let all: f64 = at_site.iter().map(|(_, share)| share.0).sum();
        let pool_of = |rank: Rank| (by_rank[&rank] >= STANDS_ALONE * all).then_some(rank);
        let mut pools: BTreeMap<Option<Rank>, Vec<_>> = BTreeMap::new();
        at_site
            .iter()
            .for_each(|&(&origin, &share)| pools.entry(pool_of(origin.1)).or_default().push((origin, share)));
        found.extend(pools.values().flat_map(|pool| of_pool(context, pool)));
    }
    let circling = origins.circling > 0.5;
    if circling {
        let everyone = whole_profile(context, &context.evidence.ranks);
        let work = excess::causes(context, &everyone, &Profile::default());
        let taking_turns =
            graph.nodes.keys().any(|node| sites.contains(&&node.0)).then(|| context.evidence.ranks.clone());
        let ranks = taking_turns.unwrap_or_default();
        found.extend(work.into_iter().map(|cause| Cause {
            ranks: ranks.clone(),
            share: cause.share * origins.circling,
            indirect: 1.0,
            ratio: Some(1.0),
            ..cause
        }));
    }
    (combine(found), circling)
}

fn of_pool(context: &Context, pool: &[(Origin, (f64, f64))]) -> Vec<Cause> {
    let graph = &context.evidence.tally.blame;
    let (share, indirect) = pool.iter().fold((0.0, 0.0), |sum, (_, part)| (sum.0 + part.0, sum.1 + part.1));
    if share < LEAST_SHARE / 4.0 {
        return Vec::new();
    }
    let site = &pool[0].0.0.0;
    let (mut by_rank, mut by_node) = (BTreeMap::<Rank, f64>::new(), BTreeMap::<_, f64>::new());
    for &((node, rank), (weight, _)) in pool {
        *by_rank.entry(rank).or_default() += weight;
        *by_node.entry(node).or_default() += weight;
    }
    let (mut culprits, mut waiters) = (Profile::default(), Profile::default());
    for (&rank, &weight) in &by_rank {
        graph.culprits.get(&(site.clone(), rank)).inspect(|stretch| culprits.add_stretch(stretch, weight));
    }
    for (node, weight) in by_node.into_iter().filter(|(node, _)| graph.nodes[*node].waiters.weight > 0) {
        waiters.add_stretch(&graph.nodes[node].waiters, weight);
    }
    let most = by_rank.values().copied().fold(0.0, f64::max);
    let ranks: RankSet =
        by_rank.iter().filter(|&(_, &weight)| weight >= most / 8.0).map(|(&rank, _)| rank).collect();
    let mut causes = excess::causes(context, &culprits, &waiters);
    if causes.is_empty() {
        causes.push(Cause { location: context.names.place(&[]), share: 1.0, ..Cause::default() });
    }
    let indirect = indirect / share;
    causes
        .into_iter()
        .map(|cause| Cause { ranks: ranks.clone(), share: cause.share * share, indirect, ..cause })
        .collect()
}

/// Without events, only a lasting imbalance can be explained: by comparing the busiest ranks'
/// whole profiles with the others'.
pub fn of_imbalance(context: &Context) -> Vec<Cause> {
    let balance = &context.evidence.balance;
    let busiest = overworked(context);
    let others = context.evidence.ranks.without(&busiest);
    let explained = ((balance.max() - balance.mean()) / (1.0 - balance.mean())).min(1.0);
    let causes = excess::causes(context, &whole_profile(context, &busiest), &whole_profile(context, &others));
    combine(
        causes
            .into_iter()
            .map(|cause| Cause { ranks: busiest.clone(), share: cause.share * explained, ..cause })
            .collect(),
    )
}

/// The ranks that wait much less than the rest.
fn overworked(context: &Context) -> RankSet {
    let balance = &context.evidence.balance;
    let (mean, max) = (balance.mean(), balance.max());
    let known =
        balance.busiest.iter().copied().chain(balance.profiled.iter().map(|(&rank, &useful)| (useful, rank)));
    let stands_out = max - mean > (1.0 - mean) / 3.0;
    known
        .filter(|&(useful, _)| stands_out && ratio(useful, WHOLE) >= max - (max - mean) / 3.0)
        .map(|(_, rank)| rank)
        .collect()
}

fn whole_profile(context: &Context, ranks: &RankSet) -> Profile {
    let mut profile = Profile::default();
    for (_, times) in context.evidence.tally.profiles.iter().filter(|(rank, _)| ranks.contains(**rank)) {
        let whole = times.values().sum();
        let outside = times
            .iter()
            .filter(|(doing, _)| matches!(context.stack(doing.0).activity, Activity::User | Activity::Io));
        profile.add_shares(outside.map(|(&doing, &nanos)| (doing, ratio(nanos, whole))), SAMPLES_OF_A_LOOK);
    }
    profile
}

/// Joins the causes that differ only in their ranks. A rank with a slight part is not named.
pub fn combine(mut causes: Vec<Cause>) -> Vec<Cause> {
    causes.sort_by(|a, b| b.share.total_cmp(&a.share));
    let mut joined: Vec<(Cause, f64)> = Vec::new();
    for cause in causes {
        let each = cause.share / cause.ranks.len().max(1) as f64;
        match joined.iter_mut().find(|(kept, _)| identity(kept) == identity(&cause)) {
            Some((kept, most)) if each >= *most / 6.0 => {
                kept.indirect =
                    (kept.indirect * kept.share + cause.indirect * cause.share) / (kept.share + cause.share);
                kept.share += cause.share;
                kept.ranks.add(&cause.ranks);
            }
            Some(_) => {}
            None => joined.push((cause, each)),
        }
    }
    let causes = joined.into_iter().map(|(cause, _)| cause).filter(|cause| cause.share >= LEAST_SHARE);
    causes.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(MOST_CAUSES).collect()
}

fn identity(cause: &Cause) -> (Function, CauseKind) {
    (function(&cause.location), cause.kind)
}

/// Spreading a cause's work evenly ends all waits that it causes, unless that uncovers a rank
/// that is nearly as busy with something else.
pub fn add_gains(context: &Context, findings: &mut [Finding], spreadable: impl Fn(&Finding) -> bool) {
    let mut lost: BTreeMap<(Function, CauseKind), (f64, RankSet)> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| spreadable(finding)) {
        for cause in &finding.causes {
            let (share, ranks) = lost.entry(identity(cause)).or_default();
            *share += finding.severity * cause.share;
            ranks.add(&cause.ranks);
        }
    }
    let all: f64 = lost.values().map(|entry| entry.0).sum();
    let causes =
        findings.iter_mut().filter(|finding| spreadable(finding)).flat_map(|finding| &mut finding.causes);
    for cause in
        causes.filter(|cause| matches!(cause.kind, CauseKind::Compute | CauseKind::Sleep | CauseKind::Io))
    {
        let (share, culprits) = &lost[&identity(cause)];
        let uncovered = imbalance_without(context, &function(&cause.location), culprits) - (all - share);
        cause.gain = Some((share - uncovered.max(0.0)).max(0.0));
    }
}

/// How much busier than the mean the busiest innocent rank is, apart from the function.
fn imbalance_without(context: &Context, spread: &Function, culprits: &RankSet) -> f64 {
    let evidence = context.evidence;
    let others = evidence.balance.profiled.iter().filter(|(rank, _)| !culprits.contains(**rank));
    let others = others.filter_map(|(rank, &useful)| {
        let times = evidence
            .tally
            .profiles
            .get(rank)?
            .iter()
            .filter(|(doing, _)| context.stack(doing.0).activity != Activity::Mpi);
        let (inside, outside) = times.fold((0, 0), |(inside, outside), (doing, &nanos)| {
            (inside + if function(context.place(doing.0)) == *spread { nanos } else { 0 }, outside + nanos)
        });
        let useful = ratio(useful, WHOLE);
        Some((useful, useful * (1.0 - ratio(inside, outside))))
    });
    let others = others.collect_vec();
    let mean =
        |part: fn(&(f64, f64)) -> f64| others.iter().map(part).sum::<f64>() / others.len().max(1) as f64;
    let (mean_useful, mean_rest) = (mean(|rank| rank.0), mean(|rank| rank.1));
    // The first is exact and the second sampled, so a rank must stand out in both.
    others.iter().map(|(useful, rest)| (useful - mean_useful).min(rest - mean_rest)).fold(0.0, f64::max)
}
