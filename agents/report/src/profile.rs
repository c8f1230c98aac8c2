//! Where the time went, whether or not it was lost.

use serde::{Deserialize, Serialize};

use crate::{Location, RankSet, Site};

/// Shares of wall-clock time. The first four add up to 1; `off_cpu` overlaps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TimeSplit {
    pub user: f64,
    pub mpi: f64,
    pub openmp: f64,
    pub io: f64,
    pub off_cpu: f64,
}

/// All ranks' calls from one site while a probe on that function was on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallTotals {
    pub site: Site,
    pub count: u64,
    pub bytes: u64,
    pub seconds: f64,
    pub ranks: RankSet,
    /// The site's share of the job's time, and half the width of its 95% interval.
    pub share: f64,
    pub margin: f64,
}

/// All ranks' POSIX, stdio or MPI-IO calls from one site to one file, while the probe on them was on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileTotals {
    pub site: Site,
    /// With `*` where the paths of several files differ in a number. Empty if it is not known.
    pub path: String,
    pub count: u64,
    pub bytes: u64,
    pub seconds: f64,
    pub ranks: RankSet,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// Each rank's time or, in a job of over 1,024 ranks, that of each block of neighbours.
    pub ranks: Vec<RankTime>,
    /// The hottest functions of the user's code, most time first.
    pub functions: Vec<HotFunction>,
    /// Likewise its hottest loops.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<HotLoop>,
    /// The frames that `stacks` refer to.
    pub frames: Vec<Location>,
    /// Sampled stacks of every rank or, in a large job, of some ranks and the busiest ones.
    pub stacks: Vec<StackTime>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankTime {
    pub ranks: RankSet,
    pub time: TimeSplit,
    /// Half the width of each share's 95% interval.
    #[serde(default)]
    pub margins: TimeSplit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HotFunction {
    /// With the function's hottest line.
    #[serde(flatten)]
    pub location: Location,
    /// Time in the function itself and in runtime libraries other than MPI and OpenMP.
    pub share: f64,
    /// Half the width of its 95% interval.
    pub margin: f64,
    /// The least and the most share of any one rank's time.
    pub spread: [f64; 2],
    pub busiest_rank: u32,
    /// The hottest lines, each with its share of the job's time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<(u32, f64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HotLoop {
    /// The line that repeats it.
    #[serde(flatten)]
    pub location: Location,
    /// The calls through which its function was inlined, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined_into: Vec<Location>,
    /// The place with the most of its time, which may be in a function that it calls.
    pub hottest: Location,
    /// Time in its body and in what that calls, but not in further loops, MPI or the OpenMP runtime.
    pub share: f64,
    /// The least and the most share of any one rank's time.
    pub spread: [f64; 2],
    pub busiest_rank: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StackTime {
    pub rank: u32,
    /// Indexes into [`Profile::frames`], outermost first. The last may be a library call.
    pub frames: Vec<u32>,
    pub seconds: f64,
}

/// Point-to-point messages between two ranks or, in a job of over 64 ranks, two blocks of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub from: RankSet,
    pub to: RankSet,
    pub messages: u64,
    pub bytes: u64,
}
