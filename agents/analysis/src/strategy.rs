//! What a strategy is told, and what it can wish for. Every leaf asks the strategy's script about
//! its own ranks; the frontend only unites the wishes, fits them to the budget and names the window.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_data::{Activity, Family, Nanos, Rank, RankSet};
use rankscope_report::{Job, Step, Verdict};
use serde::{Deserialize, Serialize};

use crate::amount::Share;
use crate::merge::{Merge, Most, mergeable};
use crate::node::Suspects;

/// A strategy, as it is sent to the agents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script {
    /// A built-in strategy's name, or the file's.
    pub name: String,
    pub text: String,
    /// The `--set` options.
    pub settings: Vec<(String, String)>,
}

/// A probe that a leaf switches for each rank alone.
pub struct LocalProbe {
    pub name: &'static str,
    /// Whether it loads code into the rank.
    pub enters: bool,
    /// Whether it fills a ring, which the leaf has to empty often.
    pub has_ring: bool,
}

pub const LOCAL_PROBES: &[LocalProbe] = &[
    LocalProbe { name: "openmp", enters: true, has_ring: true },
    LocalProbe { name: "io", enters: false, has_ring: false },
    LocalProbe { name: "io-calls", enters: true, has_ring: false },
    LocalProbe { name: "node", enters: false, has_ring: false },
    LocalProbe { name: "faults", enters: false, has_ring: true },
    LocalProbe { name: "counters", enters: false, has_ring: true },
    LocalProbe { name: "misses", enters: false, has_ring: true },
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MpiProbe {
    #[default]
    Off,
    Count,
    Events,
}

impl MpiProbe {
    /// As the search log names it.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Off => None,
            Self::Count => Some("mpi-count"),
            Self::Events => Some("mpi-events"),
        }
    }
}

impl Merge for MpiProbe {
    fn merge(&mut self, other: Self) {
        *self = other.max(*self);
    }
}

mergeable! {
    /// The probes that are on in all ranks at once.
    pub struct Probes {
        pub mpi: MpiProbe,
        pub families: BTreeSet<Family>,
        /// Time every counted call, not a random few.
        pub exact: bool,
        /// The symbols of other functions whose calls are counted.
        pub functions: BTreeSet<String>,
        /// The ranks that these probes are kept to, if they are.
        pub only: Option<RankSet>,
    }
}

pub const FAMILIES: [(&str, Family); 4] = [
    ("point-to-point", Family::PointToPoint),
    ("collective", Family::Collective),
    ("one-sided", Family::OneSided),
    ("file-io", Family::FileIo),
];

impl Probes {
    /// A family that a job does not call costs nothing, and one that it rarely calls may still
    /// carry a chain of waits, so the built-in strategies take them all.
    pub fn all(mpi: MpiProbe) -> Self {
        let families = FAMILIES.iter().map(|family| family.1).filter(|_| mpi != MpiProbe::Off);
        Self { mpi, families: families.collect(), ..Self::default() }
    }

    /// Whether any of them is on in this rank.
    pub fn reach(&self, rank: Rank) -> bool {
        (self.mpi != MpiProbe::Off || !self.functions.is_empty())
            && self.only.as_ref().is_none_or(|only| only.contains(rank))
    }

    /// Such as `mpi-events`, `mpi-count:collective` and `function:dgemm_`.
    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        match self.mpi.name() {
            Some(mpi) if self.families.len() < FAMILIES.len() => {
                let families = FAMILIES.iter().filter(|family| self.families.contains(&family.1));
                names.extend(families.map(|family| format!("{mpi}:{}", family.0)));
            }
            mpi => names.extend(mpi.map(str::to_owned)),
        }
        names.extend(self.functions.iter().map(|symbol| format!("function:{symbol}")));
        names
    }
}

mergeable! {
    /// The next step, as some ranks would have it.
    pub struct Wish {
        pub name: Most<String>,
        pub nanos: Most<Nanos>,
        pub probes: Probes,
        /// Prolong the open window, so that calls that span both steps are seen whole.
        pub extend: bool,
        /// The probes that need no other rank, by name, and where each is on.
        pub local: BTreeMap<String, RankSet>,
    }
}

impl Wish {
    /// As the search log has it. A probe that is on in all ranks is not in `ranks`.
    pub fn as_step(&self, step: u32) -> Step {
        let shared = self.probes.names();
        let mut ranks = self.local.clone();
        ranks.extend(
            self.probes.only.iter().flat_map(|only| shared.iter().map(|name| (name.clone(), only.clone()))),
        );
        let probes = ["sampling".to_owned()].into_iter().chain(shared).chain(self.local.keys().cloned());
        Step { step, name: self.name.0.clone(), probes: probes.collect(), ranks, ..Step::default() }
    }
}

/// What a strategy wants for one rank.
#[derive(Clone, Debug, PartialEq)]
pub struct RankWish {
    /// The part of the affordable sampling rate to use on this rank.
    pub density: f64,
    /// Some of [`LOCAL_PROBES`].
    pub probes: Vec<&'static str>,
}

impl Default for RankWish {
    fn default() -> Self {
        Self { density: 1.0, probes: Vec::new() }
    }
}

/// The job so far, as every strategy is told it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    pub ranks: u32,
    pub uses_mpi: bool,
    /// Whether the search goes on until the job or a set duration ends.
    pub held: bool,
    /// Whether to use the MPI probe even in a healthy job: it is loaded already, or a timeline is wanted.
    pub enter: bool,
    /// Whether entering was tried, and failed in every rank.
    pub shut_out: bool,
    pub elapsed: f64,
    /// The time that has gone to steps of each name.
    pub steps: BTreeMap<String, f64>,
    /// The length of the open window, and how many iterations it and all windows hold.
    pub window: f64,
    pub window_iterations: u32,
    pub iterations: u32,
    /// Whether the open window has events up to now, and so can be extended.
    pub extendable: bool,
    pub mpi: Share,
    /// The time that OpenMP threads lose to each other.
    pub openmp: Share,
    pub node: NodeDigest,
    /// Whether MPI calls were seen again and again, so that no long phase hides behind the shares.
    pub recurs: bool,
    /// How long no MPI call has completed.
    pub quiet: f64,
    pub verdict: Verdict,
    /// The worst finding, and the confidence in it.
    pub worst: Share,
    pub confidence: f64,
    pub culprits: RankSet,
    /// The properties that hold.
    pub holding: BTreeSet<String>,
    /// The report's first calls, functions and findings, if the script reads them.
    pub tables: BTreeMap<String, Vec<Facts>>,
}

impl Digest {
    /// Before anything is measured.
    pub fn of(job: &Job) -> Self {
        Self { ranks: job.ranks, uses_mpi: !job.mpi.is_empty() || job.ranks > 1, ..Self::default() }
    }
}

/// What a script is told of one call site, function, rank or finding.
pub type Facts = BTreeMap<String, Fact>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fact {
    Whole(u64),
    Number(f64),
    Text(String),
    Share(Share),
    Ranks(RankSet),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeDigest {
    pub suspects: Suspects,
    /// Whether some rank's memory has grown steadily so far.
    pub growing: bool,
    /// The share of the job's time in which hardware counters show hot functions to stall.
    pub stalled: f64,
}

#[derive(Clone, Debug, Default)]
pub struct RankDigest {
    pub rank: Rank,
    pub shares: BTreeMap<Activity, f64>,
}

impl RankDigest {
    pub fn share(&self, activity: Activity) -> f64 {
        self.shares.get(&activity).copied().unwrap_or(0.0)
    }
}
