//! The name of a job that is the same on each of its hosts.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Identifies a job on any host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum JobKey {
    /// Started by Open MPI's launcher. Version 4 has few namespaces, so the launcher's address
    /// completes the name there.
    OpenMpi { namespace: String, launcher_address: Option<String> },
    /// Started by Hydra. MPICH's is named by the host and port that it listens at, Intel's by a UUID.
    Hydra { launcher: String },
    /// A Slurm step, or whatever runs inside a Slurm job.
    Slurm(SlurmId),
    /// One process without a launcher: an MPI singleton or an OpenMP program.
    Process { host: String, pid: u32, start_ticks: u64 },
}

impl JobKey {
    pub fn slurm(job: u32, step: Option<u32>) -> Self {
        Self::Slurm(SlurmId { job, step })
    }
}

/// A Slurm job or one of its steps, written `4711` or `4711.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SlurmId {
    pub job: u32,
    pub step: Option<u32>,
}

impl SlurmId {
    pub(crate) fn contains(self, other: SlurmId) -> bool {
        self.job == other.job && self.step.is_none_or(|step| other.step == Some(step))
    }
}

impl fmt::Display for SlurmId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Some(step) => write!(out, "{}.{step}", self.job),
            None => write!(out, "{}", self.job),
        }
    }
}
