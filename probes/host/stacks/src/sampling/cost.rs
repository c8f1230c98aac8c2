//! What sampling costs. Most of it is the timer's interrupt, which differs much between machines,
//! so the agent measures that on itself.

use std::sync::LazyLock;

use rankscope_data::{MICROSECOND, Nanos};

use super::now;
use super::thread::Thread;
use crate::perf::{Event, Record, Settings};

/// Unwinding and bookkeeping in the agent.
pub const BEYOND_INTERRUPT: Nanos = 4 * MICROSECOND;
/// As measured in a virtual machine; it stands in where the agent cannot sample itself.
pub const USUAL_INTERRUPT: Nanos = 14 * MICROSECOND;
const TRIAL: Settings = Settings { period: 200 * MICROSECOND, copy: 4 << 10, ring: 8 << 10 };
const TRIALS: usize = 11;

/// The time that a thread loses to one firing of the timer.
pub static INTERRUPT: LazyLock<Nanos> = LazyLock::new(|| measure().unwrap_or(USUAL_INTERRUPT));

/// The median of the jumps in the clock that have a sample inside them.
fn measure() -> Option<Nanos> {
    let mut event = Event::follow(nix::unistd::gettid().as_raw() as u32, TRIAL).ok()?;
    let (mut jumps, mut before) = (Vec::new(), now());
    for _ in 0..1_000_000 {
        let after = now();
        if after - before > MICROSECOND / 2 {
            event.drain(|record| {
                if matches!(record, Record::Tick(tick) if (before..after).contains(&tick.time)) {
                    jumps.push(after - before);
                }
            });
        }
        if jumps.len() >= TRIALS {
            return Some(*jumps.select_nth_unstable(TRIALS / 2).1);
        }
        before = after;
    }
    None
}

/// The time taken from a thread so far.
pub fn of(thread: &Thread) -> Nanos {
    // A reading of Python's frames interrupts twice: to arm the timer, and when it fires.
    let readings = thread.script.as_ref().map_or(0, |script| script.readings);
    let interrupts = thread.ticks + thread.timeline.work.hidden + 2 * readings;
    interrupts * *INTERRUPT + of_turns(thread.timeline.totals.turns) + thread.cost_of_checks
}

/// Each turn on the CPU sets and cancels the timer, at a quarter of the cost of its firing.
pub fn of_turns(turns: u64) -> Nanos {
    turns * *INTERRUPT / 4
}
