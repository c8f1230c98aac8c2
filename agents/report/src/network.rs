//! What `rankscope net` measured.
//!
//! A field ending in `_s` is in seconds. One ending in `_error_s` is half the width of the 95%
//! confidence interval of the field that it is named after.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    pub method: Method,
    /// Between two hosts if the job had several, otherwise within its one host.
    #[serde(flatten)]
    pub link: Link,
    /// Within a host, when `link` is between hosts and some host had two ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_host: Option<Link>,
    /// By rank count, then size, then operation.
    pub collectives: Vec<Collective>,
    /// Made on three hosts or more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<Scan>,
    /// What could explain a change: the MPI library, its settings, compiler, libc, kernel, CPU.
    pub environment: BTreeMap<String, String>,
    /// What was left out, why, and the way to get it: whole sentences.
    pub notes: Vec<String>,
}

impl Network {
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::once(&self.link).chain(&self.within_host).filter(|link| !link.points.is_empty())
    }
}

/// How the gaps were obtained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// From round trips; only empty messages saturate the link.
    #[default]
    Fast,
    /// By saturating the link at every size.
    Saturation,
}

/// The parameterised LogP values of one pair of ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub same_host: bool,
    pub ends: Vec<End>,
    /// L: a message of m bytes arrives after L + g(m).
    pub latency_s: f64,
    pub latency_error_s: f64,
    /// Smallest first, from 0 bytes.
    pub points: Vec<Point>,
    pub switches: Vec<Switch>,
    pub loggp: LogGp,
    pub controls: Controls,
    /// The payload that measuring this link sent, both ways.
    pub bytes_sent: u64,
}

impl Link {
    pub fn title(&self) -> &'static str {
        if self.same_host { "Within a host" } else { "Between hosts" }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    pub rank: u32,
    pub host: String,
    /// The CPUs that the rank was allowed to run on, such as `0-3`.
    pub cpus: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    pub bytes: u64,
    /// Half a round trip with this size both ways.
    pub one_way_s: f64,
    pub one_way_error_s: f64,
    /// o_s(m): the time in the send call.
    pub send_overhead_s: f64,
    pub send_overhead_error_s: f64,
    /// o_r(m): the time in the receive call, for a message sent long before.
    pub receive_overhead_s: f64,
    pub receive_overhead_error_s: f64,
    /// g(m): the least time between consecutive messages.
    pub gap_s: f64,
    pub gap_error_s: f64,
}

/// A size at which the cost of a message jumps. `points` holds both of its sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switch {
    /// The largest size seen before the jump.
    pub before_bytes: u64,
    /// The smallest size seen after it.
    pub bytes: u64,
}

/// LogP's L, o and g, for a message of one byte, and LogGP's G.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogGp {
    pub latency_s: f64,
    pub overhead_s: f64,
    pub gap_s: f64,
    pub gap_per_byte_s: f64,
}

/// The machine's own speed, measured without MPI in between the link's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    /// Copying one byte of a block that is larger than the caches.
    pub copy_per_byte_s: f64,
    pub copy_per_byte_error_s: f64,
    /// Passing a cache line between the two ranks' cores; 0 if they share no memory. It moves when
    /// the ranks, or the virtual CPUs under them, are placed elsewhere.
    pub handover_s: f64,
    pub handover_error_s: f64,
    /// The shares of the time for which each of the two ranks waited for a CPU, added up.
    pub without_cpu: f64,
}

/// The time from a common start until the last rank has finished.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collective {
    pub operation: Operation,
    pub ranks: u32,
    pub hosts: u32,
    /// The block's size; for alltoall, what each rank sends to each other.
    pub bytes: u64,
    pub measured_s: f64,
    pub measured_error_s: f64,
    pub predicted_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Broadcast,
    SendLoop,
    NonblockingSends,
    Allreduce,
    Alltoall,
}

impl Operation {
    /// The ways to deliver one block to all ranks.
    pub const DELIVERIES: [Self; 3] = [Self::Broadcast, Self::SendLoop, Self::NonblockingSends];
    pub const ALL: [Self; 5] =
        [Self::Broadcast, Self::SendLoop, Self::NonblockingSends, Self::Allreduce, Self::Alltoall];

    pub fn title(self) -> &'static str {
        match self {
            Self::Broadcast => "MPI_Bcast",
            Self::SendLoop => "MPI_Send loop",
            Self::NonblockingSends => "MPI_Isend loop",
            Self::Allreduce => "MPI_Allreduce",
            Self::Alltoall => "MPI_Alltoall",
        }
    }
}

/// One-way times between pairs of hosts, and those that stand out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scan {
    pub hosts: Vec<String>,
    /// The size of the message behind `large_s`; that behind `small_s` is empty.
    pub large_bytes: u64,
    pub pairs: Vec<HostPair>,
    pub typical_small_s: f64,
    pub typical_large_s: f64,
    /// Slowest first.
    pub slow: Vec<Slow>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostPair {
    /// Indexes into the scan's `hosts`.
    pub hosts: [u32; 2],
    pub small_s: f64,
    pub large_s: f64,
}

/// A slow host, or a slow link between two hosts that are otherwise sound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slow {
    /// One name for a host, two for a link.
    pub hosts: Vec<String>,
    /// Its times, as multiples of the typical ones.
    pub small_ratio: f64,
    pub large_ratio: f64,
}
