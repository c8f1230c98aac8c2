//! Follows waits back, through the ranks that only pass a delay on, to those that start it.

use std::collections::BTreeMap;

use rankscope_data::{Rank, RankSet, Site};

use crate::waits::blame::{Graph, Node};

/// The longest chain that is followed.
const MOST_HOPS: usize = 256;

/// A rank that came late by its own doing to the waits at a node.
pub type Origin<'a> = (&'a Node, Rank);

#[derive(Debug, Default)]
pub struct Origins<'a> {
    /// Each origin's share of the waiting, and the part of that which came through other waits.
    pub shares: BTreeMap<Origin<'a>, (f64, f64)>,
    /// The share that goes round in a circle: ranks that take turns, with none of them slower.
    pub circling: f64,
}

/// `overworked` are the ranks that are much busier than the rest. A delay can travel for longer
/// than any window lasts, so what is still travelling at the end is put down to those.
pub fn origins<'a>(graph: &'a Graph, sites: &[&Site], overworked: &RankSet) -> Origins<'a> {
    let weight = |node: &Node| {
        let edges = graph.nodes.get(node);
        edges.map_or(0, |edges| edges.culprits.values().chain(edges.earlier_waits.values()).sum::<u64>())
            as f64
    };
    let starts = || graph.nodes.keys().filter(|node| sites.contains(&&node.0));
    let all: f64 = starts().map(weight).sum();
    let mut travelling: BTreeMap<&Node, f64> =
        starts().map(|node| (node, weight(node) / all.max(1.0))).collect();
    let mut found = Origins::default();
    for hop in 0..MOST_HOPS {
        let mut next: BTreeMap<&Node, f64> = BTreeMap::new();
        for (node, share) in
            travelling.into_iter().filter(|&(node, share)| share > 1e-7 && weight(node) > 0.0)
        {
            let (edges, each) = (&graph.nodes[node], share / weight(node));
            for (&rank, &nanos) in &edges.culprits {
                let (share, indirect) = found.shares.entry((node, rank)).or_default();
                *share += each * nanos as f64;
                *indirect += if hop > 0 { each * nanos as f64 } else { 0.0 };
            }
            for (earlier, &nanos) in &edges.earlier_waits {
                *next.entry(earlier).or_default() += each * nanos as f64;
            }
        }
        travelling = next;
        if travelling.values().sum::<f64>() < 1e-3 {
            return found;
        }
    }
    let left: f64 = travelling.values().sum();
    let mut suspects: Vec<_> =
        found.shares.iter_mut().filter(|(origin, _)| overworked.contains(origin.1)).collect();
    let known: f64 = suspects.iter().map(|(_, share)| share.0).sum();
    for (_, (share, indirect)) in &mut suspects {
        let more = left * *share / known.max(f64::MIN_POSITIVE);
        (*share, *indirect) = (*share + more, *indirect + more);
    }
    found.circling = if known > 0.0 { 0.0 } else { left };
    found
}
