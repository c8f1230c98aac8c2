//! The timer's samples along the time in which a thread was working on a CPU.

use std::collections::VecDeque;
use std::sync::Arc;

use rankscope_data::{Nanos, Stack};

use super::axis::Axis;

/// How many periods a sample at the end of a system call goes on standing for time in the kernel.
const SYSTEM_CALL_MEMORY: u64 = 48;

#[derive(Default)]
pub struct Work {
    /// Each with its wall-clock time.
    pub samples: Axis<(Nanos, Arc<Stack>)>,
    /// The timer's period, if it gives no sample while the thread is in the kernel.
    blind_period: Option<Nanos>,
    /// Where the timer last fired or restarted.
    quiet_since: Nanos,
    system_calls: VecDeque<(Nanos, Arc<Stack>)>,
    /// How often the timer fired in the kernel, and how often no system call accounted for that.
    pub hidden: u64,
    pub unexplained: u64,
}

impl Work {
    pub fn set_blind_period(&mut self, period: Option<Nanos>) {
        self.blind_period = period;
    }

    /// The timer has restarted, or has run for a time that is not on this axis.
    pub fn lose_phase(&mut self, position: Nanos) {
        self.quiet_since = position;
    }

    pub fn sample(&mut self, position: Nanos, time: Nanos, stack: Arc<Stack>, after_system_call: bool) {
        self.advance(position, time);
        self.quiet_since = position;
        if after_system_call && self.blind_period.is_some() {
            self.system_calls.truncate(7);
            self.system_calls.push_front((position, stack.clone()));
        }
        self.samples.mark(position, (time, stack));
    }

    /// Makes up for the samples that were due before `position`. Each was lost to the kernel, so
    /// it goes to a system call that was seen lately; page faults stay with the code around them.
    pub fn advance(&mut self, position: Nanos, time: Nanos) {
        let Some(period) = self.blind_period else { return };
        while position.saturating_sub(self.quiet_since) > period + period / 4 {
            self.quiet_since += period;
            self.hidden += 1;
            let oldest = self.quiet_since.saturating_sub(SYSTEM_CALL_MEMORY * period);
            self.system_calls.retain(|(seen, _)| *seen >= oldest);
            match fastrand::choice(&self.system_calls) {
                Some((_, stack)) => self.samples.mark(
                    self.quiet_since,
                    (time.saturating_sub(position - self.quiet_since), stack.clone()),
                ),
                None => self.unexplained += 1,
            }
        }
    }
}
