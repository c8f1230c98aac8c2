//! The timeline of a thread whose switches are not recorded. The scheduler's totals divide its time
//! exactly, and each part gets the stack that was last seen in that state. Their order is made up.

use std::sync::Arc;

use rankscope_data::{MICROSECOND, Nanos, Sample, Span, Stack, ThreadState};

use super::append;

/// This much of each wait for a core is taken for the end of the sleep before it.
const WAKING: Nanos = 30 * MICROSECOND;

/// A thread's totals since it began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scheduled {
    pub ran: Nanos,
    pub queued: Nanos,
    pub sleeps: u64,
}

pub struct Shares {
    since: Nanos,
    totals: Scheduled,
    pub running: Option<Arc<Stack>>,
    pub asleep: Option<Arc<Stack>>,
}

impl Shares {
    pub fn new(since: Nanos, totals: Scheduled) -> Self {
        Self { since, totals, running: None, asleep: None }
    }

    /// Appends the samples from the last call up to `now`, and gives the sleeps in them.
    pub fn take(&mut self, now: Nanos, totals: Scheduled, samples: &mut Vec<Sample>) -> u64 {
        let (start, before) =
            (std::mem::replace(&mut self.since, now), std::mem::replace(&mut self.totals, totals));
        let sleeps = totals.sleeps.saturating_sub(before.sleeps);
        let ran_to = now.min(start + totals.ran.saturating_sub(before.ran));
        let queued_to = now.min(ran_to + totals.queued.saturating_sub(before.queued + sleeps * WAKING));
        // The kernel adds to a running thread's total only at its ticks, so a surplus is carried over.
        self.totals.ran = before.ran + ran_to.saturating_sub(start);
        append(samples, Span::new(start, ran_to), ThreadState::Running, self.running.as_ref(), None);
        append(samples, Span::new(ran_to, queued_to), ThreadState::Preempted, self.running.as_ref(), None);
        append(samples, Span::new(queued_to, now), ThreadState::Blocked, self.asleep.as_ref(), None);
        sleeps
    }
}
