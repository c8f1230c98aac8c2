//! The timeline of a thread that has no perf event: all there is are the looks at each poll.

use std::sync::Arc;

use rankscope_data::{Nanos, Sample, Span, Stack, ThreadState};

use super::axis::Axis;

pub struct Glimpses {
    since: Nanos,
    /// Nothing for a thread that was running, whose stack /proc does not show.
    seen: Axis<Option<Arc<Stack>>>,
}

impl Glimpses {
    pub fn new(since: Nanos) -> Self {
        Self { since, seen: Axis::default() }
    }

    pub fn see(&mut self, time: Nanos, asleep_in: Option<Arc<Stack>>) {
        self.seen.mark(time, asleep_in);
    }

    pub fn take(&mut self, now: Nanos, samples: &mut Vec<Sample>) {
        for (span, stack) in self.seen.divide(Span::new(self.since, now)) {
            super::append(samples, span, ThreadState::Blocked, stack.as_ref(), None);
        }
        self.seen.trim();
        self.since = now;
    }
}
