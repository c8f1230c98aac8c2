//! The report file: what every measuring command writes, and every view and export reads.
//!
//! Shares are fractions of the whole job's time unless a field says otherwise. A file of a
//! released format must open in every later release, so a new field needs a default.

#![forbid(unsafe_code)]

mod file;
mod findings;
pub mod growth;
mod history;
pub mod ledger;
pub mod network;
mod pace;
mod profile;
pub mod scaling;
mod timeline;

use std::collections::BTreeMap;

pub use file::{FORMAT, FileError, Problem};
pub use findings::*;
pub use history::*;
pub use pace::*;
pub use profile::*;
pub use rankscope_data::{Rank, RankSet};
use serde::{Deserialize, Serialize};
pub use timeline::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub format: u32,
    pub job: Job,
    pub verdict: Verdict,
    /// False while the search goes on, and if it was cut short.
    pub complete: bool,
    pub strategy: String,
    /// How long the job was measured.
    pub seconds: f64,
    pub agents: Agents,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efficiency: Option<Efficiency>,
    pub time: TimeSplit,
    /// The period of the job's main loop, where one was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iteration_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pace: Option<Pace>,
    /// Most severe first.
    pub findings: Vec<Finding>,
    /// Most time first.
    pub calls: Vec<CallTotals>,
    /// Most time first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileTotals>,
    pub search: Vec<Step>,
    pub profile: Profile,
    /// Who sent how much to whom.
    pub traffic: Vec<Traffic>,
    /// The lines around each finding and cause as they read then: file, line number, text.
    pub sources: BTreeMap<String, BTreeMap<u32, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Timeline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<network::Network>,
    /// What `watch` saw. The rest of the report is then its last search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<ledger::Ledger>,
    /// What `scale` found. Of the rest of the report, only `job` is then filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<scaling::Scaling>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub ranks: u32,
    pub command: String,
    /// The executable's file name.
    pub program: String,
    pub mpi: String,
    pub hosts: u32,
    /// The most compute threads of any rank.
    pub threads: u32,
    pub directory: String,
    /// When measuring began, in seconds since 1970.
    pub measured_at: u64,
    /// Known tuning variables only.
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Healthy,
    LosesTime,
    NoProgress,
    /// The job or the search ended before anything could be established.
    #[default]
    TooShort,
    /// No probe could see the job; the coverage notes say why.
    NotMeasurable,
    /// The strategy took totals and tested no hypothesis.
    NotSearched,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agents {
    pub count: u32,
    /// Levels below the frontend.
    pub depth: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub missing_ranks: RankSet,
    /// Ranks into which the probe was loaded.
    pub entered_ranks: RankSet,
    /// Ranks whose MPI calls were wanted, but could be seen by sampling only.
    pub sampled_only_ranks: RankSet,
    pub dropped_events: u64,
    /// The estimated slowdown of the worst rank while it was measured, with the agents' CPU.
    pub overhead: f64,
    /// The share of MPI time that has no call site.
    pub mpi_without_site: f64,
    /// The bound on the error between any two agents' clocks.
    pub clock_error_seconds: f64,
    /// What could not be measured, why, and the way out: whole sentences.
    pub notes: Vec<String>,
}

/// The POP efficiencies: `parallel` is the product of the other two, and of `openmp.parallel`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    /// On several hosts: the two factors of `load_balance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<HostBalance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openmp: Option<OpenMpEfficiency>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostBalance {
    pub within: f64,
    pub between: f64,
}

/// `parallel` is the product of the other three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenMpEfficiency {
    pub parallel: f64,
    pub serial: f64,
    pub balance: f64,
    pub scheduling: f64,
}

/// One step of the search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub step: u32,
    /// `look`, `count`, `events`, `cause`, or a script's own name for it.
    pub name: String,
    pub probes: Vec<String>,
    /// Where each probe was on.
    pub ranks: BTreeMap<String, RankSet>,
    pub seconds: f64,
    pub hypotheses: Vec<Hypothesis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hypothesis {
    pub property: String,
    pub severity: f64,
    pub holds: bool,
}
