//! The course of a job that was watched. However long that took, it has a bounded size.

use serde::{Deserialize, Serialize};

use crate::{Finding, TimeSplit};

/// All times are seconds since the job's `measured_at`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// How long the job was watched.
    pub seconds: f64,
    pub searches: u64,
    /// The estimated slowdown of the worst rank between searches, with the agents' CPU.
    pub overhead: f64,
    /// Oldest first. The longer the watch, the more time each covers.
    pub readings: Vec<Reading>,
    /// In the order in which they began.
    pub episodes: Vec<Episode>,
    /// How many episodes that cost little made room for others.
    pub dropped_episodes: u64,
}

/// How the job behaved during a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub from: f64,
    pub until: f64,
    pub time: TimeSplit,
    /// The MPI calls of one rank in a second, without polls, which rise and fall with the iteration rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_rate: Option<f64>,
}

/// The time during which a finding held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Episode {
    pub began: f64,
    /// Absent if it still held when the watch ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<f64>,
    /// As the last search that found it saw it.
    pub finding: Finding,
}

impl Reading {
    pub fn seconds(&self) -> f64 {
        self.until - self.from
    }
}
