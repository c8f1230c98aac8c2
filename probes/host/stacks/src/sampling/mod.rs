//! Follows the threads of one process.

mod cost;
mod hectic;
mod limits;
mod process;
mod sampler;
mod script;
mod snapshot;
mod task;
mod thread;
mod tuning;

use nix::time::{ClockId, clock_gettime};
use rankscope_data::Nanos;
pub use sampler::{Error, Sampler};
pub use snapshot::ThreadStack;

fn now() -> Nanos {
    let time = clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux has a monotonic clock");
    std::time::Duration::from(time).as_nanos() as Nanos
}
