//! The start of a job. An OpenMP runtime makes its workers at the first region, but their cores
//! idle through the serial code before it just as they do later.

use std::sync::Arc;

use rankscope_data::{Activity, Sample, Span, Stack, ThreadSamples, ThreadState};

use crate::observation::Observation;

pub fn add_idle_time_of_late_workers(seen: &mut Observation) {
    let (mains, others): (Vec<_>, Vec<_>) = seen.threads.iter_mut().partition(|thread| thread.main);
    let Some(main) = mains.first() else { return };
    let is_worker =
        |thread: &&mut ThreadSamples| thread.samples.iter().any(|sample| sample.stack.region.is_some());
    for worker in others.into_iter().filter(is_worker) {
        // A worker is noticed a little after it is made, so not all the time before is serial.
        let before = Span::new(seen.span.start, worker.samples[0].span.start);
        let earlier = main.samples.iter().take_while(|sample| sample.span.start < before.end);
        let serial = earlier.filter(|sample| sample.stack.region.is_none());
        let idle: u64 = serial.map(|sample| sample.span.within(before).length()).sum();
        if idle > 0 {
            let pooled = Stack { activity: Activity::OpenMp, callee: None, frames: Vec::new(), region: None };
            let (span, stack) = (Span::new(before.start, before.start + idle), Arc::new(pooled));
            worker.samples.insert(0, Sample { span, at: span.start, state: ThreadState::Blocked, stack });
        }
    }
}
