//! Which kind of loss a wait is, and whose.

use std::collections::BTreeMap;

use rankscope_report::ledger::{Blame, Wait};
use rankscope_report::scaling::LossKind::{self, Communication, LoadImbalance, Synchronization};
use rankscope_report::{CauseKind, Site};

use crate::Run;
use crate::helpers::{Helpers, UNKNOWN};

/// Calls that move no data.
const SYNCHRONIZING: [&str; 3] = ["MPI_Barrier", "MPI_Ibarrier", "MPI_Win_"];
/// Ranks take turns at a function if this part of the waiting for it is for one rank's turn.
const HANDED_ON: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
enum Nature {
    /// MPI or OpenMP is at work, and nobody is late.
    Cost(LossKind),
    /// Others must finish their work.
    ForWork,
    /// As `ForWork`, but for one peer, which may be handing on a turn.
    ForPeer,
    /// Someone holds what is needed.
    Exclusion,
}

fn nature(wait: &Wait) -> Nature {
    let call = wait.site.call.as_str();
    let locks = ["lock", "flush", "ordered"].iter().any(|word| call.contains(word));
    match wait.property.as_str() {
        "omp-contention" | "wait-for-progress" => Nature::Exclusion,
        "omp-serial" | "rma-wait" if locks => Nature::Exclusion,
        "omp-overhead" => Nature::Cost(Synchronization),
        "late-sender" | "late-receiver" | "wrong-order" => Nature::ForPeer,
        "wait-at-barrier" | "wait-at-nxn" | "late-broadcast" | "early-reduce" | "early-scan" | "rma-wait"
        | "overloaded-master" | "omp-imbalance" | "omp-serial" => Nature::ForWork,
        _ if SYNCHRONIZING.iter().any(|start| call.starts_with(start)) => Nature::Cost(Synchronization),
        _ => Nature::Cost(Communication),
    }
}

/// A run's waits, cut into parts of one kind and function, each with its part of the wait.
pub fn divide<'a>(run: &'a Run, base: &Run, helpers: &Helpers) -> Vec<(LossKind, &'a str, &'a Wait, f64)> {
    let waits = &run.ledger().waits;
    let mut handed_on: BTreeMap<&str, f64> = BTreeMap::new();
    for wait in waits.iter().filter(|wait| !wait.causes.is_empty()) {
        let is_turn = nature(wait) == Nature::ForPeer || is_called_for_each_rank(&wait.site, run, base);
        for cause in &wait.causes {
            let above = if is_turn && cause.in_turns { 1.0 - HANDED_ON } else { -HANDED_ON };
            *handed_on.entry(helpers.owner(&cause.path)).or_default() += above * wait.share * cause.share;
        }
    }
    let mut parts = Vec::new();
    for wait in waits {
        let (nature, waiter) = (nature(wait), wait.site.location.function.as_str());
        let blamed = |cause: &'a Blame| {
            let function = helpers.owner(&cause.path);
            let kind = match nature {
                _ if cause.kind == CauseKind::Mpi => Communication,
                Nature::Exclusion => Synchronization,
                _ if handed_on[function] > 0.0 || wait.property == "omp-overhead" => Synchronization,
                _ => LoadImbalance,
            };
            (kind, function)
        };
        let known = || wait.causes.iter().filter(|cause| cause.path != [UNKNOWN]);
        let explained: f64 = known().map(|cause| cause.share).sum();
        // A wait is all somebody's doing, though slight causes are not listed. A cost need not be.
        let whole = if matches!(nature, Nature::Cost(_)) || explained <= 0.0 {
            explained.max(1.0)
        } else {
            explained
        };
        parts.extend(known().map(|cause| {
            let (kind, function) = blamed(cause);
            (kind, function, wait, cause.share / whole)
        }));
        let kind = match nature {
            Nature::Cost(kind) => kind,
            Nature::Exclusion => Synchronization,
            Nature::ForWork | Nature::ForPeer => LoadImbalance,
        };
        parts.push((kind, waiter, wait, 1.0 - explained / whole));
    }
    parts
}

/// As in a loop that lets one rank work between two barriers.
fn is_called_for_each_rank(site: &Site, run: &Run, base: &Run) -> bool {
    let calls_of_a_rank = |run: &Run| {
        let is_here =
            |other: &Site| (&other.call, &other.location.function) == (&site.call, &site.location.function);
        let here = run.report.calls.iter().filter(|calls| is_here(&calls.site));
        here.map(|calls| calls.count as f64).sum::<f64>() / f64::from(run.ranks())
    };
    let (more, at_base) = (f64::from(run.ranks()) / f64::from(base.ranks()), calls_of_a_rank(base));
    more > 1.0 && at_base > 0.0 && calls_of_a_rank(run) / at_base >= 1.0 + 0.4 * (more - 1.0)
}
