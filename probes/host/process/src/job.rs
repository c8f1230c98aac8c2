//! A job as one host sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use rankscope_data::Rank;
use serde::{Deserialize, Serialize};

use crate::{JobKey, SlurmId, proc};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub key: JobKey,
    /// The number of ranks on all hosts; 0 if none is here and the launcher does not tell.
    pub size: u32,
    /// The ranks on this host, in order.
    pub ranks: Vec<RankProcess>,
    /// The job's `mpirun`, `mpiexec` or `srun`, if it runs on this host.
    pub launcher: Option<u32>,
    /// The ranks' command line; the different ones here are joined by ` : `.
    pub command: String,
    /// The program's short name, such as `lmp` or `solver.py`.
    pub program: String,
    /// Such as `Open MPI 4.1.4`; empty without MPI, or with no rank here.
    pub mpi: String,
    /// The working directory.
    pub directory: String,
    /// The known tuning variables that are set.
    pub environment: BTreeMap<String, String>,
    /// The Slurm job or step that it runs in.
    pub slurm: Option<SlurmId>,
    /// The id of the user whose job it is.
    pub owner: u32,
    /// Clock ticks from this host's boot to the start of the job's first process here.
    pub start_ticks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankProcess {
    pub rank: Rank,
    pub pid: u32,
    /// Clock ticks from boot to the process's start, which tell it from a later one with its id.
    pub start_ticks: u64,
}

impl RankProcess {
    /// Whether this very process still runs.
    pub fn alive(&self) -> bool {
        let stat = proc::stat(self.pid);
        stat.is_ok_and(|stat| stat.starttime == self.start_ticks && !matches!(stat.state, 'Z' | 'X'))
    }
}

impl Job {
    /// The process to name on a command line: the launcher, or else the lowest rank.
    pub fn pid(&self) -> Option<u32> {
        self.launcher.or(self.ranks.first().map(|rank| rank.pid))
    }

    pub fn age(&self) -> Duration {
        proc::age(self.start_ticks)
    }
}
