//! The timer's samples along the time in which a thread was working on a CPU.

use std::collections::VecDeque;
use std::sync::Arc;

use rankscope_data::{Activity, Nanos, Stack};

use super::axis::Axis;

/// How many periods a sample at the end of a system call goes on standing for time in the kernel.
const SYSTEM_CALL_MEMORY: u64 = 96;
/// How many times longer than its least a transfer may take.
const SLOWEST_TRANSFER: u64 = 30;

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
    /// The positions and times of the firings that still lack a stack.
    open: Vec<(Nanos, Nanos)>,
    last_file_call: Option<Arc<Stack>>,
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
            if stack.activity == Activity::Io {
                self.last_file_call = Some(stack.clone());
            }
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
            let time = time.saturating_sub(position - self.quiet_since);
            match fastrand::choice(&self.system_calls) {
                Some((_, stack)) => self.samples.mark(self.quiet_since, (time, stack.clone())),
                None => self.open.push((self.quiet_since, time)),
            }
        }
    }

    /// Decides on the kernel time that no sample accounts for. A long read or write is seldom
    /// caught as it returns, so it goes by `in_files`: the least time that the thread's transfers
    /// since the last call can have taken.
    pub fn settle(&mut self, in_files: Nanos, placeless: &Arc<Stack>) {
        let open = std::mem::take(&mut self.open);
        let time = open.len() as u64 * self.blind_period.unwrap_or(0);
        if in_files > 0 && in_files * SLOWEST_TRANSFER >= time {
            let stack = self.last_file_call.as_ref().unwrap_or(placeless);
            self.samples.insert(open.into_iter().map(|(position, time)| (position, (time, stack.clone()))));
        } else {
            self.unexplained += open.len() as u64;
        }
    }
}
