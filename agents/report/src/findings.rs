//! What was found, and what causes it.

use serde::{Deserialize, Serialize};

use crate::RankSet;

/// A place in the job's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    pub function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The file name of the executable or library.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub module: String,
    /// The address within the module, given where the line is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
}

/// A call, such as `MPI_Send`, and the place that makes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    pub call: String,
    #[serde(flatten)]
    pub location: Location,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub property: String,
    /// What the property means, in a few words: `waiting for a message that is sent late`.
    pub meaning: String,
    pub severity: f64,
    /// The 95% interval of the severity.
    pub interval: [f64; 2],
    /// How sure it is that the severity is above the threshold for listing it.
    pub confidence: f64,
    /// The ranks that lose the time.
    pub ranks: RankSet,
    pub site: Site,
    /// The callers of the site's function, innermost first, where samples showed them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Location>,
    /// Largest share first.
    pub causes: Vec<Cause>,
    /// Further measured facts, as whole sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    pub advice: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// The culprits.
    pub ranks: RankSet,
    #[serde(flatten)]
    pub location: Location,
    /// Its part of the finding.
    pub share: f64,
    pub kind: CauseKind,
    /// The library function in which the culprit spends that time, if it is in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The culprit's time in the function over that of the ranks that wait for it. Absent if they
    /// spend none there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
    /// The part of this cause's waiting that arrives through other ranks' waits.
    pub indirect: f64,
    /// The share of the run time that spreading this work evenly would save, over all findings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// The callers of the function, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Location>,
}

/// What the culprit does while others wait for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    #[default]
    Compute,
    Sleep,
    Io,
    /// Ready to run, but without a core.
    Preempted,
    /// Busy in an MPI call of its own.
    Mpi,
    /// Stopped by a signal or a debugger.
    Stopped,
    /// Blocked in a cycle of ranks that wait for each other.
    Deadlock,
}
