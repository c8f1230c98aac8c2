//! The memory that a rank shares with its agent, and what is written in it.
//!
//! The probe keeps one sealed memfd open for the life of the rank. An agent opens it through
//! `/proc/PID/fd`, which the kernel allows only to the rank's owner, and locks it. There is no
//! other channel: requests are words in the [`Header`], followed by a futex wake.

mod files;
mod group;
mod layout;
mod named;
mod openmp;
mod pulse;
mod record;
mod x86_64;

pub use files::*;
pub use group::*;
pub use layout::*;
pub use named::*;
pub use openmp::*;
pub use pulse::*;
pub use record::*;
pub use x86_64::ticks;

/// The memfd's name, up to the probe's version. A rank may hold probes of several versions, and an
/// agent uses only its own. This prefix and the two locks must be the same in all of them.
pub const MEMORY_NAME: &str = "rankscope-shared-";

pub const MAGIC: u64 = u64::from_le_bytes(*b"rankscop");

/// The byte of the memfd that an agent locks for as long as its analysis lasts.
pub const AGENT_LOCK: i64 = 0;

/// The byte that the rank locks, so that the kernel tells when it has ended.
pub const RANK_LOCK: i64 = 1;

/// Tells a preloaded probe what to do: `MODE:HOST:SOCKET`, with the number of a [`Mode`].
pub const LOBBY_VARIABLE: &str = "RANKSCOPE_LOBBY";

/// Added to that number: the rank stays at its start until the lobby hangs up on it.
pub const HOLD: u64 = 8;

/// Bits of [`Header::families`]: the calls whose import slots are patched.
pub mod family {
    pub const POINT_TO_POINT: u32 = 1 << 0;
    pub const COLLECTIVE: u32 = 1 << 1;
    pub const ONE_SIDED: u32 = 1 << 2;
    pub const FILE_IO: u32 = 1 << 3;
    /// Calls that free handles or make persistent requests. What the probe knows about handles
    /// holds only while these are watched.
    pub const HANDLES: u32 = 1 << 4;
    pub const MPI: u32 = POINT_TO_POINT | COLLECTIVE | ONE_SIDED | FILE_IO | HANDLES;
    pub const OPENMP: u32 = 1 << 5;
    /// POSIX, stdio and MPI-IO calls, by file.
    pub const FILES: u32 = 1 << 6;
    pub const NAMED: u32 = 1 << 7;
}

/// Values of [`Header::mpi`]: what the probe found in its process.
pub mod mpi_state {
    pub const READY: u32 = 1;
    pub const ABSENT: u32 = 2;
    pub const UNKNOWN_ABI: u32 = 3;
    pub const NOT_INITIALISED: u32 = 4;
}
