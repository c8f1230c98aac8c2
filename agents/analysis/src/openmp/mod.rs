//! The time that a rank's OpenMP threads lose, and to whose code.
//!
//! `sampled` needs only stacks, and `replay` the probe's events. Both fill a [`Ledger`]. The time
//! in which workers idle while their rank is in MPI belongs to the MPI findings, and is left out.

mod instances;
mod recorded;
mod replay;
mod sampled;
mod team;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{Activity, CodeAddress, Construct, Nanos, RankSet, Sample, Stack, ThreadState};
use serde::{Deserialize, Serialize};

pub(crate) use self::instances::critical_path;
use self::team::Team;
pub(crate) use self::team::idle_workers_in_mpi;
pub(crate) use self::team::opener;
use crate::amount::{Amount, ratio};
use crate::evidence::{Doing, Tally, parts};
use crate::merge::{Merge, Most, Table, mergeable};
use crate::observation::Observation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ThreadProperty {
    Imbalance,
    Serial,
    Contention,
    Overhead,
}

impl ThreadProperty {
    pub const ALL: [Self; 4] = [Self::Imbalance, Self::Serial, Self::Contention, Self::Overhead];

    pub fn name(self) -> &'static str {
        self.about().0
    }

    pub fn meaning(self) -> &'static str {
        self.about().1
    }

    fn about(self) -> (&'static str, &'static str) {
        match self {
            Self::Imbalance => {
                ("omp-imbalance", "threads waiting at a barrier or a region's end for the last one")
            }
            Self::Serial => ("omp-serial", "threads idle while one runs serial code"),
            Self::Contention => ("omp-contention", "threads waiting for a critical section or a lock"),
            Self::Overhead => {
                ("omp-overhead", "starting, scheduling and joining threads for too little work")
            }
        }
    }
}

/// A construct and the call that it makes. Code outside every region has none.
pub type Spot = Option<(Construct, Option<CodeAddress>)>;

mergeable! {
    /// What threads lose to one property at one spot.
    pub struct ThreadLoss {
        pub time: Amount,
        /// The ranks, by the binary logarithm of the share of their own time that they lose.
        pub losers: BTreeMap<u32, RankSet>,
        /// The sampled time and the samples of the threads that were waited for.
        pub late: BTreeMap<Doing, (u128, u64)>,
        /// Likewise of those that waited longest, over the same stretches.
        pub early: BTreeMap<Doing, (u128, u64)>,
        /// How often a second one thread comes here, if the probe has counted that.
        pub rate: Most<u64>,
    }
}

pub type ThreadLosses = BTreeMap<(ThreadProperty, Spot), ThreadLoss>;

/// One rank's losses in one window.
type Ledger<'a> = BTreeMap<(ThreadProperty, Spot), Entry<'a>>;

#[derive(Debug, Default)]
struct Entry<'a> {
    time: Amount,
    comparison: Comparison<'a>,
    rate: u64,
}

impl Entry<'_> {
    fn add(&mut self, other: Self) {
        self.time.merge(other.time);
        self.comparison.late.extend(other.comparison.late);
        self.comparison.early.extend(other.comparison.early);
        self.rate += other.rate;
    }
}

/// Samples, each with the time that it stands for.
#[derive(Debug, Default)]
struct Comparison<'a> {
    late: Vec<(&'a Sample, Nanos)>,
    early: Vec<(&'a Sample, Nanos)>,
}

impl Comparison<'_> {
    /// How much longer the late threads spent on stacks of some kind.
    fn excess(&self, kind: impl Fn(&Stack) -> bool) -> Nanos {
        let time = |side: &[(&Sample, Nanos)]| -> Nanos {
            side.iter().filter(|(sample, _)| kind(&sample.stack)).map(|entry| entry.1).sum()
        };
        time(&self.late).saturating_sub(time(&self.early))
    }
}

/// Adds one rank's window to the tally.
pub(crate) fn tally(seen: &Observation, window: u32, profiled: bool, tally: &mut Tally) {
    let Some(team) = Team::of(seen) else { return };
    let mut ledger = match recorded::losses(&team, seen, window) {
        Some(recorded) if recorded.is_whole => recorded.ledger,
        partial => {
            sampled::losses(&team, seen, window, partial.map(|partial| partial.ledger).unwrap_or_default())
        }
    };
    leave_to_mpi(&mut ledger, team.idle_in_regions_for_mpi());
    let whole = seen.span.length() * seen.threads.len() as u64;
    for (key, Entry { time, comparison, rate }) in
        ledger.into_iter().filter(|(_, entry)| entry.time.total > 0)
    {
        let level = parts(ratio(time.total, whole)).max(1).ilog2();
        let mut profile = |side: Vec<(&Sample, Nanos)>| {
            let mut times: BTreeMap<(&Arc<Stack>, ThreadState), (u128, u64)> = BTreeMap::new();
            for (sample, nanos) in side.into_iter().filter(|(sample, _)| profiled && is_work(&sample.stack)) {
                times.add((&sample.stack, sample.state), (nanos.into(), 1));
            }
            times.into_iter().map(|((stack, state), time)| ((tally.intern(stack), state), time)).collect()
        };
        let (late, early) = (profile(comparison.late), profile(comparison.early));
        let losers = BTreeMap::from([(level, RankSet::one(seen.rank))]);
        tally.threads.add(key, ThreadLoss { time, losers, late, early, rate: Most(rate) });
    }
}

fn is_work(stack: &Stack) -> bool {
    matches!(stack.activity, Activity::User | Activity::Io)
}

/// Takes this much time from the waits inside regions that an MPI call caused.
fn leave_to_mpi(ledger: &mut Ledger, idle: Nanos) {
    let in_mpi = |entry: &Entry| entry.comparison.excess(|stack| stack.activity == Activity::Mpi);
    let mut waits: Vec<_> =
        ledger.iter_mut().filter(|(key, _)| key.1.is_some()).map(|(_, entry)| entry).collect();
    let all: Nanos = waits.iter().map(|entry| in_mpi(entry)).sum();
    for entry in &mut waits {
        let counted = idle as f64 * ratio(in_mpi(entry), all);
        entry.time = entry.time.scaled((1.0 - counted / entry.time.total.max(1) as f64).max(0.0));
    }
}
