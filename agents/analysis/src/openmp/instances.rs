//! Single waits at barriers, as far as samples show them, and the thread that each was for.
//!
//! The thread that is waited for may be in innocent code by then, and may be another one each time.
//! So it is compared with a waiting thread over the whole stretch since the team last met.

use std::sync::Arc;

use rankscope_data::{Activity, Construct, MILLISECOND, Nanos, Sample, Span, ThreadState};

use super::team::{PRIMARY, Phase, Team, sample_at, was_seen};
use super::{Comparison, Spot};
use crate::observation::Observation;

pub struct Instance {
    pub spot: Spot,
    pub span: Span,
    pub late: usize,
    pub early: usize,
}

pub fn find(team: &Team, start: Nanos) -> Vec<Instance> {
    let mut waits = Vec::new();
    for (index, thread) in team.threads.iter().enumerate() {
        for run in thread.samples.chunk_by(|a, b| Phase::of(&a.stack) == Phase::of(&b.stack)) {
            if is_only_inferred(run) {
                continue;
            }
            // The end of a sleep is known exactly, and is the end of the wait.
            let last = run
                .iter()
                .rfind(|sample| sample.state == ThreadState::Blocked)
                .unwrap_or(&run[run.len() - 1]);
            let span = Span::new(run[0].span.start, last.span.end);
            // The worker's own last work tells its region best.
            let worked =
                || sample_at(thread, span.start.checked_sub(1)?).and_then(|last| team.region_of(last));
            let spot = match Phase::of(&run[0].stack) {
                Phase::Meeting(spot) => spot,
                Phase::Pooled => match run.iter().find_map(|idle| team.open_at(idle.at)) {
                    Some(open) => Some((Construct::Parallel, worked().or(Some(open)))),
                    None => continue,
                },
                _ => continue,
            };
            waits.push((span, index, spot));
        }
    }
    waits.sort_by_key(|(span, ..)| (span.end, span.start));

    let (mut instances, mut met) = (Vec::new(), start);
    for (wait, early, spot) in waits {
        // The other threads that waited there leave at about the same time.
        if wait.start.midpoint(wait.end) < met {
            continue;
        }
        let span = Span::new(std::mem::replace(&mut met, wait.end), wait.end);
        let busy = |thread: &usize| busy_in(team, *thread, spot, span).map(|entry| entry.1).sum::<Nanos>();
        let late = (0..team.threads.len()).filter(|&thread| thread != early).max_by_key(busy);
        instances.extend(late.map(|late| Instance { spot, span, late, early }));
    }
    instances
}

/// A moment on the CPU between two sleeps borrows its stack, which may be that of a wait elsewhere.
fn is_only_inferred(run: &[Sample]) -> bool {
    let is_known = |sample: &Sample| match sample.state {
        ThreadState::Blocked => true,
        ThreadState::Running => was_seen(sample),
        ThreadState::Preempted => false,
    };
    !run.iter().any(is_known) && run.iter().map(|sample| sample.span.length()).sum::<Nanos>() < MILLISECOND
}

fn busy_in<'a>(
    team: &Team<'a>,
    thread: usize,
    spot: Spot,
    span: Span,
) -> impl Iterator<Item = (&'a Sample, Nanos)> {
    let in_region = move |sample: &Sample| match spot {
        Some((Construct::Parallel, call)) => sample.stack.region.is_some() && team.region_of(sample) == call,
        _ => sample.stack.region.is_some(),
    };
    team.seen_in(thread, span)
        .filter(move |(sample, _)| !Phase::of(&sample.stack).is_idle() && in_region(sample))
}

impl Instance {
    pub fn compare<'a>(&self, team: &Team<'a>, comparison: &mut Comparison<'a>) {
        // A thread that is late from queuing is late because of the lock's holder.
        let side = |thread| {
            busy_in(team, thread, self.spot, self.span).map(move |(sample, nanos)| {
                match Phase::of(&sample.stack) {
                    Phase::Queuing(_) => (team.awaited(thread, sample.at).unwrap_or(sample), nanos),
                    _ => (sample, nanos),
                }
            })
        };
        comparison.late.extend(side(self.late));
        comparison.early.extend(side(self.early));
    }
}

/// The primary thread's samples with, in each region, the stacks of the thread that finished last.
/// This is what other ranks wait for. Nothing, if the rank's MPI calls are not made by a team's primary.
pub fn critical_path(seen: &Observation) -> Option<Vec<Sample>> {
    let team = Team::of(seen)
        .filter(|team| seen.leading_thread().is_some_and(|leader| leader.tid == team.threads[PRIMARY].tid))?;
    let instances = find(&team, seen.span.start);
    let last_threads = |sample: &Sample| {
        let instance = instances.get(instances.partition_point(|instance| instance.span.end <= sample.at));
        let late = instance.and_then(|instance| sample_at(team.threads[instance.late], sample.at));
        let own = (sample.stack.activity != Activity::OpenMp).then_some(sample);
        let working = late.filter(|late| super::is_work(&late.stack)).or(own);
        let awaited = working.or_else(|| team.awaited(PRIMARY, sample.at)).unwrap_or(sample);
        Sample { stack: Arc::clone(&awaited.stack), state: awaited.state, ..sample.clone() }
    };
    let path = team.threads[PRIMARY].samples.iter().map(|sample| match sample.stack.region {
        Some(_) if sample.stack.activity != Activity::Mpi => last_threads(sample),
        _ => sample.clone(),
    });
    Some(path.collect())
}
