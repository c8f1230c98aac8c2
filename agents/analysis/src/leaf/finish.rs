//! The end of a job. Ranks that reach `MPI_Finalize` early wait for the others, as at a barrier.
//! What follows the last arrival is MPI's own teardown, and is no part of the job's time.

use std::sync::Arc;

use rankscope_data::{Collective, Communicator, Lifetime, Nanos, Pattern, RankSet, Trace};

use crate::observation::Observation;

const FINALIZE: &str = "MPI_Finalize";

fn finalizing_call(trace: &Trace) -> Option<usize> {
    let site = trace.sites.iter().position(|site| &*site.call == FINALIZE)?;
    trace.calls.iter().rposition(|call| call.site as usize == site)
}

/// When the rank entered `MPI_Finalize`, or ended without being seen to. The call's own event comes
/// first: any other reading might lie just before it, and leave it out of the window.
pub fn instant(seen: &Observation) -> Option<Nanos> {
    let traced = seen.trace.as_ref().and_then(|trace| Some(trace.calls[finalizing_call(trace)?].span.start));
    let sampled = || seen.samples().find(|sample| sample.stack.callee.as_deref() == Some(FINALIZE));
    traced
        .or(seen.finished)
        .or_else(|| sampled().map(|sample| sample.span.start))
        .or(seen.ended.then_some(seen.span.end))
}

pub fn add_barrier(trace: &mut Trace, size: u32) {
    let Some(call) = finalizing_call(trace) else { return };
    trace.collectives.push(Collective {
        pattern: Pattern::Barrier,
        communicator: trace.communicators.len() as u32,
        bytes: 0,
        neighbours: None,
        lifetime: Lifetime { posted: call as u32, completed: Some(call as u32) },
    });
    let id = rankscope_data::stable_hash(&FINALIZE);
    trace.communicators.push(Communicator { id, members: Arc::new(RankSet::world(size)), position: 0 });
}
