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
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match Place::find(return_address, hook) {
                Some(place) if place.pulse.is(Mode::Count) && counting::skips(place.site) => {
                    S::run(arguments, hook, &mut Counting(place.count()))
                }
                Some(place) if place.pulse.is(Mode::Events) && ring::is_ready(place.lane) => {
                    let mut recording = Recording::begin(place.count(), S::POLLS);
                    let result = S::run(arguments, hook, &mut recording);
                    recording.end();
                    result
                }
                _ => arguments.hand_to::<Seldom<S>>(return_address, hook),
            }
        }
    }
}

/// Takes the calls that are a site's first, are timed, or are only passed on.
struct Seldom<S>(PhantomData<S>);

impl<S: Shape> Wrapper for Seldom<S> {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match Place::make(return_address, hook) {
                Some(place) if place.pulse.is(Mode::Events) && ring::join_window(place.lane) => {
                    arguments.hand_to::<Measured<S>>(return_address, hook)
                }
                place => S::run(arguments, hook, &mut Timing::new(place.map(Place::count), &Site::default())),
            }
        }
    }
}

/// The wrapper of a language binding, which passes the call to a wrapped function of the same
/// name. That one measures it, at the place from which the binding was called.
/// Only the `SELDOM` variant looks for the thread's lane beyond the first.
pub struct Forwarded<const SELDOM: bool = false>;

impl<const SELDOM: bool> Wrapper for Forwarded<SELDOM> {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        let lane = if SELDOM {
            (pulse().mode() != Mode::Off).then(lanes::find_or_take).flatten()
        } else {
            lanes::first()
        };
        match lane {
            Some((_, lane)) => lane.forwarded.set(hook.key(return_address).0),
            // SAFETY: the caller's promise is passed on.
            None if !SELDOM => return unsafe { arguments.hand_to::<Forwarded<true>>(return_address, hook) },
            None => {}
        }
        // SAFETY: as above.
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
    /// Gives nothing if the lane or the site is yet to be made, or the call is made from inside
    /// another one: by MPI itself, by another tool or by a callback.
    #[inline(always)]
    fn find(return_address: u64, hook: &Hook) -> Option<Self> {
        let (lane_index, lane) = lanes::find().filter(|(_, lane)| lane.open.get() == 0)?;
        let (site_index, site) = find_site(lane_index, lane, return_address, hook, sites::find)?;
        Some(Self { pulse: pulse(), lane, site, site_index })
    }

    /// Gives nothing if the probe is off or full, or the call is made from inside another one.
    #[inline(never)]
    fn make(return_address: u64, hook: &Hook) -> Option<Self> {
        let pulse = pulse();
        if pulse.mode() == Mode::Off {
            lanes::first()?.1.forwarded.set(0);
            return None;
        }
        let (lane_index, lane) = lanes::find_or_take().or_else(|| overflow(pulse))?;
        let find_or_add = |address, key| {
            sites::find(address, key).or_else(|| sites::add(address, key)).or_else(|| overflow(pulse))
        };
        let site =
            (lane.open.get() == 0).then(|| find_site(lane_index, lane, return_address, hook, find_or_add));
        let Some((site_index, site)) = site.flatten() else {
            lane.forwarded.set(0);
            return None;
        };
        Some(Self { pulse, lane, site, site_index })
    }

    #[inline(always)]
    fn count(self) -> Self {
        self.lane.forwarded.set(0);
        self.site.count.add(1);
        self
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

/// Passes `find` the call's key, and a number to hash that is at hand sooner than the key.
#[inline(always)]
fn find_site<T>(
    lane_index: usize,
    lane: &Lane,
    return_address: u64,
    hook: &Hook,
    find: impl Fn(u32, SiteKey) -> T,
) -> T {
    let (mut key, mut address) = (hook.key(return_address), return_address as u32);
    let forwarded = SiteKey(lane.forwarded.get());
    if forwarded.has_function_of(key) {
        (key, address) = (forwarded, forwarded.0 as u32);
        crate::machine::keep_as_branch();
    }
    find(address ^ (lane_index as u32) << 24, key.in_lane(lane_index))
}

#[cold]
fn overflow<T>(pulse: Pulse) -> Option<T> {
    MEASUREMENTS.overflowed.fetch_add(1, Relaxed);
    if pulse.is(Mode::Events) {
        ring::note_loss();
    }
    None
}

/// The upper `bits` of a multiplicative hash.
#[inline(always)]
fn hash(value: u32, bits: u32) -> usize {
    (value.wrapping_mul(0x9e37_79b9) >> (u32::BITS - bits)) as usize
}
