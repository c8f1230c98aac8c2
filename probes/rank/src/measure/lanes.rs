//! Gives each thread a lane of its own, so that counting needs no atomic additions.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{LANES, Lane, ticks};

use super::{hash, recording, ring};
use crate::machine::thread_pointer;
use crate::memory::MEASUREMENTS;

/// Takes the writes of calls whose analysis has ended.
// SAFETY: a lane consists of atomic integers.
pub static SPARE: Lane = unsafe { std::mem::zeroed() };

static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

/// The calling thread's lane and its index, unless all are taken.
#[inline(always)]
pub fn own() -> Option<(usize, &'static Lane)> {
    let home = hash(thread_pointer(), LANES.ilog2());
    let index = if is_own(&MEASUREMENTS.lanes[home]) { home } else { find_or_take(home)? % LANES };
    Some((index, &MEASUREMENTS.lanes[index]))
}

pub fn index_of(lane: &Lane) -> Option<usize> {
    MEASUREMENTS.lanes.element_offset(lane)
}

#[inline(always)]
fn is_own(lane: &Lane) -> bool {
    lane.owner.load(Relaxed) == thread_pointer()
}

/// Whether the lane still says that this thread is in a call.
#[cold]
pub fn is_inside(lane: &Lane) -> bool {
    is_own(lane) && lane.open.get() != 0
}

#[cold]
fn find_or_take(home: usize) -> Option<usize> {
    let lanes = &MEASUREMENTS.lanes;
    let mut from_home = (home..home + LANES).map(|index| index % LANES);
    from_home
        .clone()
        .find(|&index| is_own(&lanes[index]))
        .or_else(|| from_home.find(|&index| take(&lanes[index])))
}

fn take(lane: &Lane) -> bool {
    if lane.owner.load(Relaxed) != 0
        || lane.owner.compare_exchange(0, thread_pointer(), Acquire, Relaxed).is_err()
    {
        return false;
    }
    // SAFETY: gettid takes no arguments, and the key's value is never read as a pointer.
    crate::keeping_errno(|| unsafe {
        lane.tid.set(libc::syscall(libc::SYS_gettid) as u64);
        EXIT_KEY.get().map(|&key| libc::pthread_setspecific(key, std::ptr::dangling()));
    });
    lane.open.set(0);
    lane.forwarded.set(0);
    lane.clock.set(ticks());
    lane.random.set(ticks());
    true
}

pub fn release_lanes_at_thread_exit() {
    extern "C" fn release(_: *mut c_void) {
        for lane in MEASUREMENTS.lanes.iter().filter(|lane| is_own(lane)) {
            recording::end_run(lane);
            ring::leave_chunk(lane);
            lane.open.set(0);
            lane.owner.store(0, Release);
        }
    }

    let mut key = 0;
    // SAFETY: the destructor lives as long as the process, since the probe is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0 {
        let _ = EXIT_KEY.set(key);
    }
}
