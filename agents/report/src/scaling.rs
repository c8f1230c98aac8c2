//! A scaling study: runs of one program on more and more processors, and why it does not keep up.
//!
//! A processor is one thread of one rank. A point's shares are of its processors x its time.

use serde::{Deserialize, Serialize};

use crate::Site;
use crate::growth::Models;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaling {
    /// Whether the problem grows with the processors, so that the ideal time stays the same.
    pub weak: bool,
    /// Whether times are those of one iteration, and not of whole runs.
    pub per_iteration: bool,
    /// Fewest processors first. The first is the base, with which the others are compared.
    pub points: Vec<ScalingPoint>,
    /// The base's processors on smaller problems, largest first.
    pub smaller: Vec<SmallerRun>,
    pub cache_evidence: CacheEvidence,
    /// Most severe at the largest point first.
    pub growing: Vec<GrowingFinding>,
    pub models: Vec<Models>,
    pub failures: Vec<FailedRun>,
    /// What could not be said, why, and the way out: whole sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScalingPoint {
    pub ranks: u32,
    /// Of each rank.
    pub threads: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// More threads compute than there are cores, so its times say little about the program.
    pub oversubscribed: bool,
    /// The median of `repeats`, and its 95% interval, which one run leaves at no width.
    pub seconds: f64,
    pub interval: [f64; 2],
    /// The seconds of each run.
    pub repeats: Vec<f64>,
    /// Over the base. In a weak study it is scaled by the growth of the problem.
    pub speedup: f64,
    /// The time that the base's work would take if it were spread perfectly, over the measured
    /// time. It is above 1 for super-linear speed-up, and under 1 at a base whose ranks wait.
    pub efficiency: f64,
    /// Largest first. The shares add up to 1 - `efficiency`, and a gain is negative.
    pub losses: Vec<Loss>,
    /// Most time first. In each run they add up to its seconds.
    pub functions: Vec<FunctionTime>,
    pub what_if: Vec<WhatIf>,
}

impl ScalingPoint {
    pub fn processors(&self) -> u64 {
        u64::from(self.ranks) * u64::from(self.threads.max(1))
    }

    /// The share that is lost to one kind, in all functions.
    pub fn lost_to(&self, kind: LossKind) -> f64 {
        self.losses.iter().filter(|loss| loss.kind == kind).fold(0.0, |sum, loss| sum + loss.share)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub kind: LossKind,
    /// The code that causes the loss, not the call that waits. Slight losses are joined as `(other)`.
    pub function: String,
    pub share: f64,
    /// The 95% interval of the share.
    #[serde(default)]
    pub interval: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossKind {
    LoadImbalance,
    Synchronization,
    Communication,
    ExtraWork,
    CacheSpace,
}

impl LossKind {
    pub const ALL: [Self; 5] =
        [Self::LoadImbalance, Self::Synchronization, Self::Communication, Self::ExtraWork, Self::CacheSpace];

    /// As in the file.
    pub fn name(self) -> &'static str {
        match self {
            Self::LoadImbalance => "load-imbalance",
            Self::Synchronization => "synchronization",
            Self::Communication => "communication",
            Self::ExtraWork => "extra-work",
            Self::CacheSpace => "cache-space",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionTime {
    /// One of the user's, an MPI call such as `MPI_Allreduce`, or `(OpenMP)` for threads that wait.
    pub function: String,
    /// The mean time of a processor in it, for each of the point's repeats.
    pub seconds: Vec<f64>,
}

/// How long a point would take after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WhatIf {
    pub change: Change,
    /// The change in a few words: `2x the cache`.
    pub label: String,
    pub seconds: f64,
    pub interval: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    NoImbalance,
    FreeSynchronization,
    OtherCache,
    OtherNetwork,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SmallerRun {
    pub size: u64,
    /// Its part of the base's work.
    pub work: f64,
    pub seconds: f64,
}

/// What the `cache-space` shares rest on. A note says the same in words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CacheEvidence {
    /// Cycles and misses for each instruction.
    Counters,
    /// The time for each unit of work in the runs on smaller problems.
    Time,
    /// Neither: computation that clearly gets cheaper when it is split is put down to the cache.
    #[default]
    None,
}

/// A finding that takes more of the job's time as processors are added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GrowingFinding {
    pub property: String,
    pub meaning: String,
    pub site: Site,
    /// The function that causes most of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// At each of the study's points.
    pub severities: Vec<f64>,
    pub advice: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedRun {
    pub ranks: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    pub command: String,
    /// Such as `exited with status 3`.
    pub reason: String,
    /// The end of what it wrote.
    pub output: String,
}
