//! Strategies choose what to measure next. Every leaf asks its strategy about each of its own
//! ranks; the frontend only unites the wishes, fits them to the budget and names the window.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_data::{Activity, Family, Nanos, Rank, RankSet, SECOND};
use rankscope_report::Verdict;
use serde::{Deserialize, Serialize};

use crate::amount::Share;
use crate::merge::{Merge, Most, mergeable};
use crate::property::HOLDS;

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
#[derive(Clone, Debug, Default)]
pub struct RankWish {
    pub step: Wish,
    /// The part of the affordable sampling rate to use on this rank.
    pub density: f64,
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

#[derive(Clone, Debug, Default)]
pub struct RankDigest {
    pub rank: Rank,
    pub shares: BTreeMap<Activity, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    Auto,
    Look,
    Mpi,
    Count,
    Trace,
}

/// How long a job in which no call completes is watched before it is called hung or call-free.
pub const LONGEST_SILENCE: f64 = 30.0;
const LONGEST_SEARCH: f64 = 120.0;

impl Strategy {
    pub const ALL: [Self; 5] = [Self::Auto, Self::Look, Self::Mpi, Self::Count, Self::Trace];

    pub fn name(self) -> &'static str {
        self.about().0
    }

    pub fn summary(self) -> &'static str {
        self.about().1
    }

    fn about(self) -> (&'static str, &'static str) {
        match self {
            Self::Auto => ("auto", "Looks from outside, and enters the ranks only if time is lost"),
            Self::Look => ("look", "Samples from outside; nothing enters the ranks"),
            Self::Mpi => ("mpi", "Finds MPI waits and their causes, however little time MPI takes"),
            Self::Count => ("count", "Counts every MPI call, by call site, for the whole duration"),
            Self::Trace => ("trace", "Records every MPI call for the whole duration"),
        }
    }

    /// The next step for one rank, or `None` when the search is over.
    pub fn next(self, job: &Digest, rank: &RankDigest) -> Option<RankWish> {
        let going = job.held || job.elapsed < 3.0;
        match self {
            Self::Look => {
                (going && (job.held || job.elapsed < 1.5 || job.mpi.margin > 0.02)).then(|| look(job))
            }
            Self::Count => going.then(|| step("count", MpiProbe::Count, pace(job), job)),
            Self::Trace => going.then(|| events("events", job)),
            Self::Mpi => search(job, rank),
            Self::Auto if job.enter || job.steps.contains_key("count") => search(job, rank),
            Self::Auto => {
                let [low, high] = job.mpi.interval();
                let clear = job.recurs && (low >= HOLDS || high < HOLDS && job.elapsed >= 1.0)
                    || job.mpi.value >= 4.0 * HOLDS;
                let healthy = job.mpi.value < HOLDS && job.recurs || !job.uses_mpi || job.ranks == 1;
                match (clear || job.elapsed >= 2.0, healthy) {
                    (true, false) => search(job, rank),
                    (true, true) if !job.held => None,
                    _ => Some(look(job)),
                }
            }
        }
    }
}

/// Steps grow with the search, so that the first answer is quick and a long search is cheap.
fn pace(job: &Digest) -> f64 {
    (job.elapsed / 2.0).clamp(0.5, if job.held { 10.0 } else { 2.0 })
}

fn step(name: &str, mpi: MpiProbe, seconds: f64, job: &Digest) -> RankWish {
    let nanos = Most((seconds * SECOND as f64) as Nanos);
    let step = Wish { name: Most(name.to_owned()), nanos, probes: Probes::all(mpi), ..Wish::default() };
    RankWish { step, density: (5.0 / job.elapsed).clamp(0.1, 1.0) }
}

fn look(job: &Digest) -> RankWish {
    step("look", MpiProbe::Off, if job.elapsed == 0.0 { 0.4 } else { pace(job) }, job)
}

fn covers_iterations(job: &Digest) -> bool {
    job.window_iterations >= 6 || job.window_iterations >= 2 && job.window >= 4.0
}

fn events(name: &str, job: &Digest) -> RankWish {
    let mut wish = step(name, MpiProbe::Events, pace(job), job);
    wish.step.extend = job.extendable && !covers_iterations(job) && job.window < LONGEST_SEARCH;
    wish
}

/// Count, to learn the call rate; events, to find the waits; cause, to sample their culprits.
fn search(job: &Digest, rank: &RankDigest) -> Option<RankWish> {
    let spent = |name: &str| job.steps.get(name).copied().unwrap_or(0.0);
    if job.shut_out || !job.uses_mpi {
        return Strategy::Look.next(job, rank);
    }
    if spent("count") == 0.0 {
        return Some(step("count", MpiProbe::Count, 0.02, job));
    }
    if spent("events") == 0.0 {
        return Some(events("events", job));
    }
    let hung = job.verdict == Verdict::NoProgress && job.confidence >= 0.9;
    let covered = covers_iterations(job) || !job.extendable || job.iterations >= 12;
    let sharp = job.worst.margin <= (job.worst.value / 20.0).max(0.015) || job.elapsed >= 3.5;
    let explained =
        spent("cause") >= 1.0 || job.culprits.is_empty() && spent("events") + spent("cause") >= 1.0;
    let given_up = job.quiet >= LONGEST_SILENCE || job.elapsed >= LONGEST_SEARCH;
    if !job.held && (hung || given_up || covered && sharp && explained) {
        return None;
    }
    let mut wish = events(if job.culprits.is_empty() { "events" } else { "cause" }, job);
    if job.culprits.is_empty() {
        return Some(wish);
    }
    if job.verdict != Verdict::NoProgress && spent("cause") == 0.0 {
        wish.step.nanos = Most(SECOND);
    }
    wish.density *= if job.culprits.contains(rank.rank) { 1.0 } else { 0.6 };
    Some(wish)
}
