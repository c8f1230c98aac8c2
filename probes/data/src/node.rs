//! What the operating system tells of a rank and its host: cores, files, memory and counters.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{CodeAddress, Nanos, Rank, RankSet, Site, Totals};

/// Core numbers are kept and written as ranks are.
pub type CoreSet = RankSet;

/// One rank's open window. A part is empty unless its probe was on.
#[derive(Clone, Debug, Default)]
pub struct NodeReading {
    pub host_name: Arc<str>,
    pub memory: Memory,
    pub cores: Option<Cores>,
    pub files: Vec<FileUse>,
    /// From the probe inside the rank, since the search began.
    pub file_calls: FileCalls,
    pub counts: BTreeMap<(CounterGroup, Counter, CodeAddress), u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub faults: u64,
    /// The faults that had to wait for a disk.
    pub major_faults: u64,
    pub system_time: Nanos,
    /// The bytes of private memory, at even steps of the whole search.
    pub history: Vec<(Nanos, u64)>,
    /// How many more bytes the host and the rank's cgroups allow. Known only if the rank has grown.
    pub room: Option<u64>,
}

/// The cores that a rank has had since the probe came on.
#[derive(Clone, Debug, Default)]
pub struct Cores {
    pub host: Arc<HostLoad>,
    /// What its cpuset lets it be bound to.
    pub allocated: CoreSet,
    /// How long a cgroup's CPU quota held it back, and the tightest quota in cores.
    pub throttled: Nanos,
    pub quota: Option<f64>,
    pub launcher: Launcher,
}

#[derive(Clone, Debug, Default)]
pub struct HostLoad {
    pub nanos: Nanos,
    /// How long each core ran anything.
    pub busy: BTreeMap<u32, Nanos>,
    /// All of the job's threads on the host.
    pub threads: Vec<ThreadLoad>,
    /// The CPU time of rankscope itself.
    pub agent: Nanos,
    /// Other processes that were found running, each with its core.
    pub strangers: Vec<(u32, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct ThreadLoad {
    pub rank: Rank,
    pub allowed: CoreSet,
    /// Where it ran last.
    pub core: u32,
    pub ran: Nanos,
    pub queued: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Launcher {
    #[default]
    Unknown,
    OpenMpi,
    /// MPICH's and Intel MPI's.
    Hydra,
    Slurm,
}

/// Totals by call site and by the file's path, which is empty if it is not known.
pub type FileCalls = BTreeMap<(Site, Arc<str>), Totals>;

/// What one thread did with files between two looks.
#[derive(Clone, Debug, Default)]
pub struct FileUse {
    pub tid: u32,
    /// When the looks were, in time since the window began.
    pub span: crate::Span,
    /// The system calls that read or wrote, and their bytes.
    pub calls: u64,
    pub bytes: u64,
    /// The file that the thread was blocked on at the second look.
    pub blocked_on: Option<Arc<str>>,
    /// The rank's open files, each with whether it was opened or its position moved. Most looks leave them out.
    pub open: Arc<[(Arc<str>, bool)]>,
}

/// Counters that are on the processor at the same time, so that their ratios hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CounterGroup {
    Faults,
    Pace,
    Misses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Counter {
    PageFaults,
    Cycles,
    Instructions,
    CacheMisses,
    BranchMisses,
}
