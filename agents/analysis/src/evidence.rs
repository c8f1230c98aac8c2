//! All that some ranks have shown so far. Leaves keep the running totals, so each step's merged
//! evidence is complete by itself, and a lost leaf takes only its own ranks' part with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{
    Activity, CodeAddress, ModuleId, Nanos, Rank, RankSet, Site, Stack, ThreadState, Totals, stable_hash,
};
use serde::{Deserialize, Serialize};

use crate::amount::{Amount, ratio};
use crate::merge::{Least, Most, Top, mergeable};
use crate::node::{NodeState, NodeTally};
use crate::openmp::ThreadLosses;
use crate::property::Property;
use crate::waits::blame::Graph;

/// Shares travel as parts of this, because sums of floats depend on their order.
pub const WHOLE: u64 = 1_000_000;

pub fn parts(share: f64) -> u64 {
    (share * WHOLE as f64) as u64
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StackId(u64);

/// A stack, and whether its thread had the CPU.
pub type Doing = (StackId, ThreadState);

mergeable! {
    pub struct Evidence {
        pub tally: Tally,
        pub ranks: RankSet,
        /// The sampled time of each block of ranks.
        pub blocks: BTreeMap<u32, Split>,
        pub balance: Balance,
        /// The ranks that lose time at a site, to a property or in all, by the binary logarithm
        /// of the share of their own time that they lose.
        pub losers: BTreeMap<(Site, Option<Property>), BTreeMap<u32, RankSet>>,
        pub calls: BTreeMap<Site, (Totals, RankSet)>,
        /// A rank whose leaf can name each module's code.
        pub modules: BTreeMap<ModuleId, Least<Rank>>,
        pub progress: Progress,
        pub run: Run,
        pub coverage: Coverage,
        pub threads: Most<u32>,
        pub cost: Cost,
        pub node: NodeState,
    }
}

impl Evidence {
    /// Every address that the evidence refers to, with repeats.
    pub fn addresses(&self) -> impl Iterator<Item = CodeAddress> {
        let Tally { sampled, traced, bursts, stacks, threads, node, .. } = &self.tally;
        let sites = sampled
            .sites
            .keys()
            .chain(traced.sites.keys())
            .chain(bursts.traced.sites.keys())
            .chain(self.node.file_calls.keys().map(|key| &key.0))
            .chain(self.calls.keys());
        let constructs = threads.keys().filter_map(|&(_, spot)| spot?.1);
        let constructs = constructs.chain(stacks.values().filter_map(|stack| stack.region?.outlined));
        sites
            .map(|site| site.address)
            .chain(constructs)
            .chain(node.counts.keys().map(|key| key.2))
            .chain(stacks.values().flat_map(|stack| stack.frames.iter().copied()))
    }
}

mergeable! {
    /// What adds up over ranks and over windows alike.
    pub struct Tally {
        /// Every window, as samples show it.
        pub sampled: Basis,
        /// The windows with events, as those show it.
        pub traced: Basis,
        pub bursts: crate::bursts::Bursts,
        pub activities: BTreeMap<Activity, Amount>,
        pub waits: BTreeMap<(Site, Property), Loss>,
        pub blame: Graph,
        pub threads: ThreadLosses,
        pub node: NodeTally,
        pub profiles: BTreeMap<Rank, BTreeMap<Doing, Nanos>>,
        pub stacks: BTreeMap<StackId, Arc<Stack>>,
        /// The time of each stack, in the ranks that represent the job.
        pub stack_times: BTreeMap<StackId, Amount>,
        /// The part of that from windows in which a rank had only one thread.
        pub alone: BTreeMap<StackId, Nanos>,
        /// Each block of ranks' time by activity and, under `None`, off the CPU.
        pub block_times: BTreeMap<u32, BTreeMap<Option<Activity>, Amount>>,
        /// Messages and bytes, by the blocks of sender and receiver.
        pub traffic: BTreeMap<(u32, u32), (u64, u64)>,
        pub dropped_events: u64,
    }
}

impl Tally {
    pub fn intern(&mut self, stack: &Arc<Stack>) -> StackId {
        let id = StackId(stable_hash(stack));
        self.stacks.entry(id).or_insert_with(|| stack.clone());
        id
    }
}

mergeable! {
    /// One way of measuring the job's time and the part of it in MPI.
    pub struct Basis {
        pub whole: Amount,
        pub sites: BTreeMap<Site, SiteTime>,
    }
}

impl Basis {
    pub fn mpi(&self) -> Amount {
        crate::merge::merged(self.sites.values().map(|site| site.time))
    }
}

mergeable! {
    pub struct SiteTime {
        pub time: Amount,
        /// The messages and collective operations that calls from here post or complete, scaled
        /// as the time is.
        pub transfers: u64,
        pub bytes: u64,
        /// Those of the transfers that are collective, and those that cross to another host.
        pub collective: u64,
        pub between_hosts: u64,
        /// The part of the time that is in a loop over all of a communicator's ranks.
        pub looped: Amount,
        pub looping_ranks: RankSet,
        /// The size of the largest communicator that is looped over.
        pub loop_size: Most<u64>,
    }
}

mergeable! {
    pub struct Loss {
        pub time: Amount,
        /// How much of the time clock errors could explain.
        pub doubt: Nanos,
        /// Stacks sampled during the waits: they give the callers, and the user's line where the
        /// call is made through a language binding.
        pub stacks: BTreeMap<StackId, Nanos>,
    }
}

mergeable! {
    /// Sampled time by activity.
    pub struct Split {
        pub activities: BTreeMap<Activity, Nanos>,
        pub off_cpu: Nanos,
    }
}

impl Split {
    pub fn total(&self) -> Nanos {
        self.activities.values().sum()
    }

    pub fn share(&self, activity: Activity) -> f64 {
        ratio(self.activities.get(&activity).copied().unwrap_or(0), self.total())
    }
}

mergeable! {
    /// The share of each rank's time that is outside MPI, in parts of [`WHOLE`].
    pub struct Balance {
        /// For each host, the sum over its ranks and their number.
        pub hosts: BTreeMap<u64, (u64, u64)>,
        pub busiest: Top<(u64, Rank)>,
        /// Each rank's own, for those that send their stacks.
        pub profiled: BTreeMap<Rank, u64>,
    }
}

impl Balance {
    pub fn mean(&self) -> f64 {
        let (sum, ranks) = crate::merge::merged(self.hosts.values().copied());
        ratio(sum, ranks * WHOLE)
    }

    pub fn max(&self) -> f64 {
        self.busiest.iter().next().map_or(0.0, |&(useful, _)| ratio(useful, WHOLE))
    }
}

mergeable! {
    /// Whether the job is moving, as of the latest window.
    pub struct Progress {
        /// The end of the last window in which some rank completed a call.
        pub last_call: Most<Nanos>,
        /// Whether some rank makes calls that no sample meets. They may be polls, and so no progress.
        pub unseen_calls: bool,
        pub now: Most<Nanos>,
        /// The ranks that have stayed in one MPI call, by its site.
        pub waiting: BTreeMap<Site, RankSet>,
        /// The others, by what they mostly did. Only ranks that send their stacks are here.
        pub outside: BTreeMap<Doing, RankSet>,
        pub stopped: RankSet,
        pub ended: RankSet,
        /// Whom each rank waits for, where the probe saw its call begin.
        pub awaited: BTreeMap<Rank, RankSet>,
        /// How many ranks had each number of whole iterations: in this window, and in all.
        pub iterations: BTreeMap<u32, u64>,
        pub all_iterations: BTreeMap<u32, u64>,
        /// The sum of the ranks' iteration periods, and their number.
        pub period: (Nanos, u64),
    }
}

mergeable! {
    /// The span of a job that was started with the probe in it, and what it ran on.
    pub struct Run {
        pub began: Option<Least<Nanos>>,
        pub last_finish: Most<Nanos>,
        pub finished: RankSet,
        /// By host.
        pub cores: BTreeMap<u64, Most<u32>>,
    }
}

mergeable! {
    pub struct Coverage {
        pub entered: RankSet,
        pub sampled_only: RankSet,
        /// Each thing that could not be measured, and where.
        pub notes: BTreeMap<String, RankSet>,
        pub clock_error: Most<Nanos>,
    }
}

mergeable! {
    /// What measuring costs the worst rank, with its part of its agent's CPU.
    pub struct Cost {
        pub spent: Most<Nanos>,
        /// The slowdown while counting and while recording events, in parts of [`WHOLE`], once known.
        pub counting: Option<Most<u64>>,
        pub tracing: Option<Most<u64>>,
        /// Likewise while counting the named functions.
        pub functions: Option<Most<u64>>,
        /// How long events can be recorded before a leaf's memory for them is full.
        pub room: Option<Least<Nanos>>,
        pub per_sample: Most<Nanos>,
    }
}

/// The middle value of a table of how often each value occurs.
pub fn median(counts: &BTreeMap<u32, u64>) -> u32 {
    let half = counts.values().sum::<u64>() / 2;
    let mut seen = 0;
    let middle = counts.iter().find(|&(_, count)| {
        seen += count;
        seen > half
    });
    middle.map_or(0, |(&value, _)| value)
}
