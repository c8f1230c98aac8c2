//! All of a job's time, entered once and without the thresholds that findings must pass. A scaling
//! study compares these.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Site;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// From the end of `MPI_Init` until the last rank enters `MPI_Finalize`; without MPI, from the
    /// program's start to its exit. Known only if rankscope started the job and saw it end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_seconds: Option<f64>,
    /// The cores that the job's hosts offer it.
    pub cores: u32,
    /// Time outside MPI and the OpenMP runtime, most first. Its shares and those of `waits` add up to 1.
    pub work: Vec<Work>,
    /// Time inside them, most first.
    pub waits: Vec<Wait>,
    /// By function, where the processor counted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, Rates>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The function and its nearest callers, innermost first.
    pub path: Vec<String>,
    /// The library function that it is in, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    pub share: f64,
    /// Half the width of the share's 95% interval.
    pub margin: f64,
    /// The parts of it spent blocked, and ready to run without a core.
    pub asleep: f64,
    pub queued: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    /// As MPI and OpenMP show it, even where a finding puts the time down to cores or files.
    pub property: String,
    pub site: Site,
    pub share: f64,
    pub margin: f64,
    pub causes: Vec<Blame>,
}

/// A [`Cause`](crate::Cause) in brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Blame {
    /// The function and its nearest callers, innermost first.
    pub path: Vec<String>,
    pub kind: crate::CauseKind,
    /// Its part of the wait.
    pub share: f64,
    /// Whether all ranks run this function equally long, but one after the other.
    pub in_turns: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rates {
    pub cycles_per_instruction: f64,
    /// Misses of the last level of cache.
    pub misses_per_instruction: f64,
}
