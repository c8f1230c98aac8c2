//! What a strategy is told, and what it can wish for. Every leaf asks the strategy's script about
//! its own ranks; the frontend only unites the wishes, fits them to the budget and names the window.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_data::{Activity, Family, Nanos, Rank, RankSet};
use rankscope_report::Verdict;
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
}

pub const LOCAL_PROBES: &[LocalProbe] = &[
    LocalProbe { name: "openmp", enters: true },
    LocalProbe { name: "io", enters: false },
    LocalProbe { name: "node", enters: false },
    LocalProbe { name: "faults", enters: false },
    LocalProbe { name: "counters", enters: false },
    LocalProbe { name: "misses", enters: false },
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
    }
}

impl Probes {
    /// A family that a job does not call costs nothing, and one that it rarely calls may still
    /// carry a chain of waits, so the built-in strategies take them all.
    pub fn all(mpi: MpiProbe) -> Self {
        let families = [Family::PointToPoint, Family::Collective, Family::OneSided, Family::FileIo];
        Self { mpi, families: families.into_iter().filter(|_| mpi != MpiProbe::Off).collect(), exact: false }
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
