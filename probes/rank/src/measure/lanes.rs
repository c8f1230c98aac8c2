//! Gives each thread a lane of its own, so that counting needs no atomic additions.

use std::ffi::c_void;
use std::hint::cold_path;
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

/// A lane and its index.
type Numbered = (usize, &'static Lane);

/// The lanes that the calling thread tries after the first, in order.
#[inline(always)]
fn choices() -> impl Iterator<Item = Numbered> {
    let home = hash(thread_pointer() as u32, LANES.ilog2());
    (0..LANES).map(move |step| (home + step) % LANES).map(|index| (index, &MEASUREMENTS.lanes[index]))
}

/// The first lane, if it is the calling thread's. Most programs use no other, and its address is
/// known without a calculation that the wrapper's stores would have to wait for.
#[inline(always)]
pub fn first() -> Option<Numbered> {
    Some((0, &MEASUREMENTS.lanes[0])).filter(|(_, lane)| is_own(lane))
}

#[inline(always)]
pub fn find() -> Option<Numbered> {
    first().or_else(|| {
        cold_path();
        choices().find(|(_, lane)| is_own(lane))
    })
}

#[inline(never)]
pub fn find_or_take() -> Option<Numbered> {
    let first = (0, &MEASUREMENTS.lanes[0]);
    find().or_else(|| [first].into_iter().chain(choices()).find(|(_, lane)| take(lane)))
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
