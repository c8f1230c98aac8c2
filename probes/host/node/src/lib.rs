//! Reads a rank's cores, files, memory and counters from /proc, cgroups and perf_event. Nothing
//! here enters or stops a rank. What cannot be read is left out, since a rank may end at any time.

mod cgroup;
mod cores;
mod counters;
mod files;
mod memory;

pub use cores::CoreWatch;
pub use counters::Counters;
pub use files::FileWatch;
pub use memory::MemoryWatch;
use rankscope_data::{Nanos, SECOND};

/// /proc gives CPU time in clock ticks.
fn from_ticks(ticks: u64) -> Nanos {
    ticks * (SECOND / procfs::ticks_per_second())
}

/// The number after `name` in a file with lines such as `nr_periods 12` or `syscw: 12`.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix([' ', ':'])?.trim().parse().ok())
}
