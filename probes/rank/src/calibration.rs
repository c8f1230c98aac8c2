//! What a wrapper costs on this machine, measured once around a function that does nothing.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use rankscope_contract::{Mode, Pulse, ticks};

use crate::machine::{self, Arguments};
use crate::measure::{Measured, Observer, Shape, TIMED_BEFORE_REVIEW};
use crate::memory::HEADER;
use crate::slots::Hook;

const CALLS_PER_BATCH: u64 = 100;

pub struct Costs {
    count: u64,
    events: u64,
    clock: u64,
}

impl Costs {
    pub fn publish(&self) {
        HEADER.count_cost.set(self.count);
        HEADER.events_cost.set(self.events);
        HEADER.clock_cost.set(self.clock);
    }
}

struct Idle;

impl Shape for Idle {
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> usize {
        // SAFETY: the caller passes the arguments of the hook's target.
        let result = unsafe { observer.invoke(hook, arguments) };
        observer.moved(|_| 1);
        result
    }
}

extern "C-unwind" fn nothing(_: usize, _: usize, _: usize, _: usize, _: usize, _: usize) -> usize {
    0
}

/// Call this before the memory is shared, which wipes what the calls leave in it.
pub fn measure() -> Costs {
    let target = nothing as *const () as usize;
    let stub = Hook::unnamed(machine::entry::<Measured<Idle>, [usize; 6]>(), target);
    HEADER.window.set(1);
    let bare = fastest(target, Mode::Off, 8);
    let count = fastest(stub, Mode::Count, TIMED_BEFORE_REVIEW / CALLS_PER_BATCH + 8);
    let events = fastest(stub, Mode::Events, 8);
    HEADER.pulse.store(0, Relaxed);
    let clock = (0..32).map(|_| ticks().abs_diff(ticks())).sum::<u64>() / 32;
    Costs {
        count: count.saturating_sub(bare),
        events: events.saturating_sub(bare),
        clock: clock.min(events / 2000),
    }
}

/// Ticks for a thousand calls, at the pace of the fastest batch.
#[inline(never)]
fn fastest(function: usize, mode: Mode, batches: u64) -> u64 {
    HEADER.pulse.store(Pulse::now(mode).0, Relaxed);
    let batch = |_| {
        let start = ticks();
        for _ in 0..black_box(CALLS_PER_BATCH) {
            // SAFETY: the function is `nothing` or its wrapper, which take six words.
            unsafe { [0; 6].pass_to(black_box(function)) };
        }
        ticks().wrapping_sub(start)
    };
    (0..batches).map(batch).min().unwrap_or(0) * 1000 / CALLS_PER_BATCH
}
