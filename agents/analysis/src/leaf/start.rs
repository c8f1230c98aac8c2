//! The start of a job. An OpenMP runtime makes its workers at the first region, but their cores
//! idle through the serial code before it just as they do later.

use std::sync::Arc;

use rankscope_data::{Activity, Sample, Span, Stack, ThreadSamples, ThreadState};

use crate::observation::Observation;

pub fn add_idle_time_of_late_workers(seen: &mut Observation) {
    let in_region = |sample: &Sample| sample.stack.region.is_some();
    let regions = seen.threads.iter().filter_map(|thread| thread.samples.iter().find(|one| in_region(one)));
    let Some(first_region) = regions.map(|sample| sample.span.start).min() else { return };
    let pooled =
        Arc::new(Stack { activity: Activity::OpenMp, callee: None, frames: Vec::new(), region: None });
    let is_worker = |thread: &&mut ThreadSamples| !thread.main && thread.samples.iter().any(in_region);
    for worker in seen.threads.iter_mut().filter(is_worker) {
        let span = Span::new(seen.span.start, first_region.min(worker.samples[0].span.start));
        if span.start < span.end {
            let idle = Sample { span, at: span.start, state: ThreadState::Blocked, stack: pooled.clone() };
            worker.samples.insert(0, idle);
        }
    }
}
