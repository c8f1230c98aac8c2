//! Counting, with the time estimated from a random sample of each site's calls.
//!
//! A site is timed in full while that is cheap: while its calls are rare or slow. Otherwise a
//! timed call stands for those that were skipped before it. That alone would miss, or multiply,
//! one long stall among millions of short calls, so any call that outlasts a pulse of the agent
//! is accounted by itself.

use rankscope_contract::{Lane, Mode, Pulse, Site, ticks};

use super::{Observer, Place, ring};
use crate::machine::Arguments;
use crate::memory::HEADER;
use crate::slots::Hook;

/// The period is chosen again after this many timed calls, or after `REVIEW_INTERVAL`.
pub const TIMED_BEFORE_REVIEW: u64 = 4096;

// In ticks, of which a microsecond has a few thousand.
const REVIEW_INTERVAL: u64 = 150_000_000;
/// A site is timed in full if its calls are this far apart, or this long, on average.
const RARE: u64 = 300_000;
const SLOW: u64 = 50_000;

const LONGEST_PERIOD: u64 = 256;

/// Whether this call is left untimed.
#[inline(always)]
pub fn skips(site: &Site) -> bool {
    site.count.get() < site.untimed_until.get()
}

/// Observes a call that is not timed.
pub struct Counting(pub Place);

impl Observer for Counting {
    #[inline(always)]
    fn site(&self) -> &Site {
        self.0.site
    }

    #[inline(always)]
    unsafe fn invoke(&mut self, hook: &Hook, arguments: impl Arguments) -> usize {
        // SAFETY: the caller's promise is passed on.
        let (result, long) = unsafe { self.0.invoke(hook, arguments) };
        if long {
            account_long_call(self.0.lane, self.0.site, self.0.pulse);
        }
        result
    }
}

/// The call began after the pulse that it saw, and after the thread last read the clock. In a
/// loop that is hot enough to be sampled, that was microseconds before.
#[cold]
fn account_long_call(lane: &Lane, site: &Site, pulse: Pulse) {
    let now = ticks();
    site.ticks.add(now.saturating_sub(lane.clock.get().max(pulse.ticks())));
    lane.clock.set(now);
}

/// Observes a call that is timed or, without a place, one that is only passed on.
pub struct Timing<'a> {
    place: Option<Place>,
    scratch: &'a Site,
}

impl<'a> Timing<'a> {
    pub fn new(place: Option<Place>, scratch: &'a Site) -> Self {
        Self { place, scratch }
    }
}

impl Observer for Timing<'_> {
    fn site(&self) -> &Site {
        self.place.map_or(self.scratch, |place| place.site)
    }

    #[inline(always)]
    unsafe fn invoke(&mut self, hook: &Hook, arguments: impl Arguments) -> usize {
        // SAFETY: the caller's promise is passed on.
        let Some(place) = &mut self.place else { return unsafe { arguments.pass_to(hook.target()) } };
        let start = ticks();
        place.lane.clock.set(start);
        // SAFETY: as above.
        let (result, long) = unsafe { place.invoke(hook, arguments) };
        account_timed_call(place, start, ticks(), long);
        result
    }

    #[inline(always)]
    fn moved(&mut self, bytes: impl FnOnce(&Site) -> u64) {
        if let Some(place) = self.place {
            place.site.bytes.add(bytes(place.site));
        }
    }
}

#[inline(never)]
fn account_timed_call(&Place { pulse, lane, site, .. }: &Place, start: u64, end: u64, long: bool) {
    let duration = end.saturating_sub(start);
    lane.clock.set(end);
    site.ticks.add(duration);
    match pulse.mode() {
        Mode::Count => {
            let skipped = if long { 0 } else { site.weight.get().saturating_sub(1) };
            site.ticks.add(duration.saturating_sub(HEADER.clock_cost.get()).saturating_mul(skipped));
            choose_next(lane, site, end);
        }
        // The ring is full.
        Mode::Events => ring::note_loss(),
        Mode::Time | Mode::Off => {}
    }
}

fn choose_next(lane: &Lane, site: &Site, now: u64) {
    site.timed.add(1);
    let elapsed = now.saturating_sub(site.reviewed_at.get());
    if site.timed.get() >= TIMED_BEFORE_REVIEW || elapsed >= REVIEW_INTERVAL {
        let calls = site.count.get().saturating_sub(site.reviewed_count.get());
        let inside = site.ticks.get().saturating_sub(site.reviewed_ticks.get());
        let period = |enough: u64, ticks: u64| enough.saturating_mul(calls) / ticks.max(1);
        site.period.set(period(RARE, elapsed).min(period(SLOW, inside)).min(LONGEST_PERIOD));
        site.reviewed_at.set(now);
        site.reviewed_count.set(site.count.get());
        site.reviewed_ticks.set(site.ticks.get());
        site.timed.set(0);
    }
    // A random gap cannot fall in step with a pattern in the program.
    let random = lane.random.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    lane.random.set(random);
    let skip = ((random >> 32) * (2 * site.period.get()).saturating_sub(1)) >> 32;
    site.untimed_until.set(site.count.get() + skip);
    site.weight.set(skip + 1);
}
