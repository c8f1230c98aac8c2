//! Threads that go to sleep thousands of times a second, as with passive waiting in short regions.
//!
//! Any perf event on a thread, even a disabled one, adds microseconds to each of its context
//! switches. So such a thread has an event only for the moment of a spot check.

use std::sync::Arc;

use rankscope_data::{MICROSECOND, MILLISECOND, Nanos, SECOND, Sample, Stack};

use super::cost;
use super::task::Task;
use crate::Sampler;
use crate::perf::{Event, Settings};
use crate::timeline::Shares;
use crate::unwind::Unwound;

/// The share of a thread's time that its switches may cost, unless its samples may cost more.
const FOR_SWITCHES: f64 = 0.004;
/// For how long that can be saved up.
const SAVED: Nanos = 300 * MILLISECOND;
/// A thread is followed in full again once it has been calm for this long.
const CALM: Nanos = 3 * SECOND;
/// What a spot check costs the thread and the agent, in plain samples.
const CHECK_COST: f64 = 6.0;
/// The CPU time after which a check takes its sample, and how long it waits for that.
const DELAY: std::ops::Range<Nanos> = 50 * MICROSECOND..100 * MICROSECOND;
pub const CHECK_LENGTH: Nanos = 250 * MICROSECOND;

/// Tells whether a thread's switches cost more than they may.
#[derive(Default)]
pub struct Pace {
    /// When all switches so far will have been paid for.
    paid_at: Nanos,
    hectic_at: Option<Nanos>,
}

impl Pace {
    pub fn add(&mut self, sleeps: u64, hertz: f64, now: Nanos) {
        let allowed = FOR_SWITCHES.max(hertz * Sampler::sample_cost() as f64 / SECOND as f64);
        let paid_at =
            self.paid_at.max(now.saturating_sub(SAVED)) + (cost::of_turns(sleeps) as f64 / allowed) as Nanos;
        self.hectic_at = (paid_at > now).then_some(now).or(self.hectic_at.filter(|&at| now < at + CALM));
        self.paid_at = paid_at.min(now);
    }

    pub fn is_hectic(&self) -> bool {
        self.hectic_at.is_some()
    }
}

pub struct SpotChecks {
    pub shares: Shares,
    event: Option<Event>,
    next: Nanos,
    /// When the shares were last taken, and the sleeps a nanosecond up to then.
    taken: (Nanos, f64),
}

impl SpotChecks {
    pub fn new(task: &Task, now: Nanos) -> Option<Self> {
        Some(Self { shares: Shares::new(now, task.scheduled()?), event: None, next: now, taken: (now, 0.0) })
    }

    pub fn is_due(&self, now: Nanos) -> bool {
        self.event.is_none() && now >= self.next
    }

    pub fn is_under_way(&self) -> bool {
        self.event.is_some()
    }

    /// Gives what the check will cost the thread.
    pub fn begin(&mut self, tid: u32, hertz: f64, now: Nanos) -> Nanos {
        let interval = (SECOND as f64 * CHECK_COST / hertz) as Nanos;
        self.next = self.next.max(now.saturating_sub(interval)).saturating_add(interval);
        self.event =
            Event::once(tid, Settings { period: fastrand::u64(DELAY), copy: 7 << 10, ring: 8 << 10 }).ok();
        2 * *cost::INTERRUPT + cost::of_turns((self.taken.1 * CHECK_LENGTH as f64) as u64)
    }

    /// Closes the event. `read` gives its sample, if it has one.
    pub fn end(&mut self, read: impl FnOnce(&mut Event) -> Option<(Unwound, Arc<Stack>)>) -> Option<Unwound> {
        let mut event = self.event.take()?;
        let (unwound, stack) = read(&mut event).unzip();
        // Such a thread is in the kernel in order to sleep, or to wake another.
        let missed =
            !event.sees_kernel && event.cpu_time().is_some_and(|time| 2 * time > 3 * event.settings.period);
        let seen = if missed { self.shares.asleep.clone() } else { stack };
        self.shares.running = seen.or(self.shares.running.take());
        unwound
    }

    /// Appends the samples up to `now`, and gives the sleeps in them.
    pub fn take(&mut self, task: &Task, now: Nanos, samples: &mut Vec<Sample>) -> u64 {
        let sleeps = task.scheduled().map_or(0, |totals| self.shares.take(now, totals, samples));
        self.taken = (now, sleeps as f64 / now.saturating_sub(self.taken.0).max(CHECK_LENGTH) as f64);
        sleeps
    }
}
