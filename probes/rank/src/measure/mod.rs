//! Counts, times and records one wrapped call, whatever the function.

mod counting;
mod lanes;
mod recording;
mod ring;
mod sites;

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub use counting::TIMED_BEFORE_REVIEW;
pub use lanes::release_lanes_at_thread_exit;
use rankscope_contract::{Lane, Mode, Pulse, Record, Site, SiteKey};

use counting::{Counting, Timing};
use recording::Recording;

use crate::machine::{Arguments, Wrapper};
use crate::memory::{HEADER, MEASUREMENTS};
use crate::slots::Hook;

/// What the arguments of some functions mean.
pub trait Shape {
    /// Whether calls that find nothing are recorded as one run; see [`Observer::found`].
    const POLLS: bool = false;

    /// Makes the call, exactly once and through [`Observer::invoke`], and says what it did.
    ///
    /// # Safety
    /// The arguments are those of a call to the hook's target.
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> usize;
}

/// What a [`Shape`] reports to. There is one for each mode, so a mode pays only for what it uses.
pub trait Observer {
    /// Whether records are wanted now.
    #[inline(always)]
    fn records(&self) -> bool {
        false
    }

    /// Whether they may be wanted after the call.
    #[inline(always)]
    fn records_outcome(&self) -> bool {
        false
    }

    #[inline(always)]
    fn record(&mut self, _: Record) {}

    /// Ends a run of polls. What the last of them found is recorded after this.
    #[inline(always)]
    fn found(&mut self) {}

    /// Where to cache what is known about the call's handles.
    fn site(&self) -> &Site;

    /// # Safety
    /// The arguments suit the hook's target.
    unsafe fn invoke(&mut self, hook: &Hook, arguments: impl Arguments) -> usize;

    /// Adds to the site's bytes.
    #[inline(always)]
    fn moved(&mut self, bytes: impl FnOnce(&Site) -> u64) {
        let bytes = bytes(self.site());
        self.site().bytes.add(bytes);
        self.record(Record::Size { bytes });
    }
}

/// The wrapper that measures calls of a shape.
pub struct Measured<S>(PhantomData<S>);

impl<S: Shape> Wrapper for Measured<S> {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        let pulse = pulse();
        let place = Place::find(pulse, return_address, hook);
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match place {
                Some(place) if pulse.mode() == Mode::Count && counting::skips(place.site) => {
                    S::run(arguments, hook, &mut Counting(place))
                }
                Some(place) if pulse.mode() == Mode::Events && ring::is_ready(place.lane) => {
                    let mut recording = Recording::begin(place, S::POLLS);
                    let result = S::run(arguments, hook, &mut recording);
                    recording.end();
                    result
                }
                _ => run_seldom::<S>(arguments, hook, place),
            }
        }
    }
}

/// # Safety
/// As for [`Shape::run`].
#[inline(never)]
unsafe fn run_seldom<S: Shape>(arguments: impl Arguments, hook: &Hook, place: Option<Place>) -> usize {
    // SAFETY: the caller's promise is passed on.
    unsafe { S::run(arguments, hook, &mut Timing::new(place, &Site::default())) }
}

/// The wrapper of a language binding, which passes the call to a wrapped function of the same
/// name. That one measures it, at the place from which the binding was called.
pub struct Forwarded;

impl Wrapper for Forwarded {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        if pulse().mode() != Mode::Off
            && let Some((_, lane)) = lanes::own()
            && lane.open.get() == 0
        {
            lane.forwarded.set(SiteKey::new(return_address, hook.function()).0);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { arguments.pass_to(hook.target()) }
    }
}

#[inline(always)]
fn pulse() -> Pulse {
    Pulse(HEADER.pulse.load(Acquire))
}

/// Where one call is accounted.
#[derive(Clone, Copy)]
struct Place {
    pulse: Pulse,
    lane: &'static Lane,
    site: &'static Site,
    site_index: u16,
}

impl Place {
    /// Counts the call. Gives nothing if the probe is off or full, or the call is made from
    /// inside another one: by MPI itself, by another tool or by a callback.
    #[inline(always)]
    fn find(pulse: Pulse, return_address: u64, hook: &Hook) -> Option<Self> {
        if pulse.mode() == Mode::Off {
            return None;
        }
        let (lane_index, lane) = lanes::own().or_else(|| overflow(pulse))?;
        if lane.open.get() != 0 {
            return None;
        }
        let mut key = SiteKey::new(return_address, hook.function());
        let forwarded = SiteKey(lane.forwarded.get());
        if forwarded.function() == hook.function() {
            lane.forwarded.set(0);
            key = forwarded;
        }
        let (site_index, site) = sites::find(key.in_lane(lane_index)).or_else(|| overflow(pulse))?;
        site.count.add(1);
        Some(Self { pulse, lane, site, site_index })
    }

    /// Makes the call with the lane marked as inside it. Returns its result, and whether the
    /// pulse changed meanwhile.
    ///
    /// # Safety
    /// The arguments suit the hook's target.
    #[inline(always)]
    unsafe fn invoke(&mut self, hook: &Hook, arguments: impl Arguments) -> (usize, bool) {
        /// Leaves the call even if a C++ exception does.
        struct Inside(&'static Lane);

        impl Drop for Inside {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.open.set(0);
            }
        }

        self.lane.open.set(self.site_index.into());
        let mut inside = Inside(self.lane);
        // SAFETY: the caller's promise is passed on.
        let result = unsafe { arguments.pass_to(hook.target()) };
        let long = pulse() != self.pulse;
        if long && !lanes::is_inside(self.lane) {
            // The analysis ended during the call, and its memory may be the next one's by now.
            (self.lane, self.site) = (&lanes::SPARE, &MEASUREMENTS.sites[0]);
            inside.0 = self.lane;
        }
        (result, long)
    }
}

#[cold]
fn overflow<T>(pulse: Pulse) -> Option<T> {
    MEASUREMENTS.overflowed.fetch_add(1, Relaxed);
    if pulse.mode() == Mode::Events {
        ring::note_loss();
    }
    None
}

/// The upper `bits` of a multiplicative hash.
#[inline(always)]
fn hash(value: u64, bits: u32) -> usize {
    (value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - bits)) as usize
}
