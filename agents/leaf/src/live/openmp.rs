//! Keeps one rank's OpenMP probe within its part of the budget.
//!
//! The probe earns events as its window goes on. If threads use them up, it records no more in that
//! window and is switched off, and samples stand in for the rest.

use rankscope_analysis::budget::FOR_OPENMP;
use rankscope_data::{MILLISECOND, Nanos, OpenMpTrace, SECOND};
use rankscope_link::Link;
use rankscope_stacks::Sampler;
use rankscope_tree::now;

/// What one event costs its thread, and the agent.
const RECORDING: Nanos = 15;
const ANALYSING: Nanos = 60;
/// Events are granted this far ahead, since constructs come in bursts.
const ADVANCE: Nanos = 150 * MILLISECOND;

#[derive(Debug, Default)]
pub struct OpenMpProbe {
    /// When the probe came on, if it did in the open window.
    since: Option<Nanos>,
    /// Whether the slots are patched for a window that has yet to begin.
    prepared: bool,
    threads: usize,
    /// The time that each thread may lose in a second.
    allowance: f64,
    /// Each thread's events, in the open window and before.
    events: u64,
    earlier_events: u64,
}

impl OpenMpProbe {
    pub fn is_on(&self) -> bool {
        self.since.is_some()
    }

    pub fn prepare(&mut self, link: Option<&mut Link>) {
        self.prepared = true;
        link.into_iter().for_each(Link::prepare_openmp);
    }

    pub fn switch(&mut self, link: &mut Link, wanted: bool, is_new_window: bool, hertz: f64) {
        (self.prepared, self.allowance) = (false, FOR_OPENMP * hertz * Sampler::sample_cost() as f64);
        if wanted && self.is_on() && !is_new_window {
            return;
        }
        self.earlier_events += std::mem::take(&mut self.events);
        self.since = wanted.then(now);
        if wanted { link.record_openmp(self.earned(), self.threads.max(2)) } else { link.stop_openmp() }
    }

    fn earned(&self) -> usize {
        let age = self.since.map_or(0, |since| now() - since) + ADVANCE;
        (self.allowance * age as f64 / SECOND as f64) as usize / (RECORDING + ANALYSING) as usize
    }

    pub fn poll(&self, link: &mut Link) {
        if self.is_on() && !self.prepared {
            link.allow_openmp(self.earned(), self.threads.max(2));
        }
    }

    /// The time that recording has taken from each thread, with the open window's trace.
    pub fn spent(&mut self, trace: Option<&OpenMpTrace>, threads: usize) -> Nanos {
        self.threads = threads;
        self.events = trace.map_or(0, |trace| trace.events.len() / threads.max(1)) as u64;
        (self.earlier_events + self.events) * RECORDING
    }
}
