//! The threads that run a rank's parallel regions, and where their samples are.

use std::collections::BTreeMap;

use rankscope_data::{
    Activity, CodeAddress, Construct, Nanos, Sample, Span, Stack, ThreadSamples, ThreadState,
};

use super::{Spot, is_work};
use crate::merge::Table;
use crate::observation::{Observation, samples_in};

/// The index of the thread that opens the regions.
pub const PRIMARY: usize = 0;

pub struct Team<'a> {
    pub threads: Vec<&'a ThreadSamples>,
    /// How much of each thread's time on the CPU one stack that was seen stands for.
    pub periods: Vec<Nanos>,
    /// The calls that open regions with each body, and how long the primary thread was in them.
    openers: BTreeMap<CodeAddress, BTreeMap<CodeAddress, Nanos>>,
}

/// What a sampled thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Outside,
    Working,
    /// A worker with no region to run, whether or not one is open.
    Pooled,
    /// At a barrier or a region's end, or waiting for tasks.
    Meeting(Spot),
    Queuing(Spot),
    Managing(Spot),
}

impl Phase {
    pub fn of(stack: &Stack) -> Self {
        use Construct::{Barrier, Parallel, Reduction, Single, SingleEnd, Taskwait};
        let here = |construct| Some((construct, stack.frames.first().copied()));
        match stack.region {
            None if stack.activity == Activity::OpenMp && stack.frames.is_empty() => Self::Pooled,
            None => Self::Outside,
            Some(_) if stack.activity != Activity::OpenMp => Self::Working,
            Some(_) if stack.frames.is_empty() => Self::Pooled,
            Some(region) if region.depth == 0 => Self::Meeting(here(Parallel)),
            // Of the calls that leave no trace, by ending in a jump, only barriers take long.
            Some(_) => match stack.callee.as_deref().and_then(Construct::of).unwrap_or(Barrier) {
                kind @ (Parallel | Barrier | Reduction | Taskwait | Single | SingleEnd) => {
                    Self::Meeting(here(kind))
                }
                kind if kind.excludes() => Self::Queuing(here(kind)),
                kind => Self::Managing(here(kind)),
            },
        }
    }

    pub fn is_idle(self) -> bool {
        matches!(self, Self::Pooled | Self::Meeting(_))
    }
}

/// The call that opened the stack's region, which only the primary thread's stack has.
pub fn opener(stack: &Stack) -> Option<CodeAddress> {
    stack.frames.get(stack.region?.depth as usize).copied()
}

pub fn sample_at(thread: &ThreadSamples, instant: Nanos) -> Option<&Sample> {
    let next = thread.samples.partition_point(|sample| sample.span.end <= instant);
    thread.samples.get(next).filter(|sample| sample.span.start <= instant)
}

/// A stack that is lent to time beyond a context switch has its instant at the edge of that time.
pub fn was_seen(sample: &Sample) -> bool {
    sample.span.start < sample.at && sample.at + 1 < sample.span.end
}

fn period(thread: &ThreadSamples) -> Nanos {
    let running = || thread.samples.iter().filter(|sample| sample.state == ThreadState::Running);
    let time: Nanos = running().map(|sample| sample.span.length()).sum();
    time / running().filter(|sample| was_seen(sample)).count().max(1) as u64
}

fn is_worker(thread: &ThreadSamples) -> bool {
    let starts_in_runtime = |stack: &Stack| {
        opener(stack).is_none() && (stack.region.is_some() || Phase::of(stack) == Phase::Pooled)
    };
    !thread.main && thread.samples.iter().any(|sample| starts_in_runtime(&sample.stack))
}

fn in_mpi(thread: &ThreadSamples) -> impl Iterator<Item = &Sample> {
    thread.samples.iter().filter(|sample| sample.stack.activity == Activity::Mpi)
}

impl<'a> Team<'a> {
    pub fn of(seen: &'a Observation) -> Option<Self> {
        let (workers, others): (Vec<_>, Vec<_>) = seen.threads.iter().partition(|thread| is_worker(thread));
        workers.first()?;
        let in_regions = |thread: &ThreadSamples| {
            thread.samples.iter().filter(|sample| sample.stack.region.is_some()).count()
        };
        let primary = others.into_iter().max_by_key(|thread| (in_regions(thread), thread.main))?;
        let mut openers: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for Sample { stack, span, .. } in &primary.samples {
            if let Some((body, call)) = stack.region.and_then(|region| region.body).zip(opener(stack)) {
                openers.entry(body).or_default().add(call, span.length());
            }
        }
        let threads = [vec![primary], workers].concat();
        Some(Self { periods: threads.iter().map(|thread| period(thread)).collect(), threads, openers })
    }

    /// As [`samples_in`], but no stack stands for time on the other side of a sleep, which is
    /// often the other side of a barrier.
    pub fn seen_in(&self, thread: usize, span: Span) -> impl Iterator<Item = (&'a Sample, Nanos)> {
        samples_in(&self.threads[thread].samples, span).filter_map(move |(sample, nanos)| {
            match sample.state {
                ThreadState::Running => was_seen(sample).then_some((sample, self.periods[thread])),
                _ => Some((sample, nanos)),
            }
        })
    }

    /// The call that opened the region that is open at an instant, as nearly as samples show.
    pub fn open_at(&self, instant: Nanos) -> Option<CodeAddress> {
        opener(&sample_at(self.threads[PRIMARY], instant)?.stack)
    }

    /// The call that opened a sample's region. Regions may be far shorter than the time between
    /// samples, so a worker's code tells more than the instant does.
    pub fn region_of(&self, sample: &Sample) -> Option<CodeAddress> {
        let region = sample.stack.region?;
        opener(&sample.stack).or_else(|| {
            let meanwhile = self.open_at(sample.at);
            let Some(calls) = self.openers.get(&region.body?) else { return meanwhile };
            let likeliest = || calls.iter().max_by_key(|call| call.1).map(|call| *call.0);
            meanwhile.filter(|call| calls.contains_key(call)).or_else(likeliest)
        })
    }

    /// The working thread that one which waits at an instant most likely waits for.
    pub fn awaited(&self, waiter: usize, instant: Nanos) -> Option<&'a Sample> {
        let others = self.threads.iter().enumerate().filter(|&(index, _)| index != waiter);
        let samples = others.filter_map(|(_, thread)| sample_at(thread, instant));
        samples.filter(|sample| is_work(&sample.stack)).max_by_key(|sample| holds_lock(&sample.stack))
    }

    /// The time in which workers idle while the primary thread calls MPI from inside a region.
    pub fn idle_in_regions_for_mpi(&self) -> Nanos {
        let calls = in_mpi(self.threads[PRIMARY]).filter(|sample| sample.stack.region.is_some());
        calls.map(|call| call.span.length() * self.idle_during(call)).sum()
    }

    fn idle_during(&self, call: &Sample) -> u64 {
        let workers = &self.threads[1..];
        let samples = workers.iter().filter_map(|worker| sample_at(worker, call.at));
        match call.stack.region {
            None => workers.len() as u64,
            Some(_) => samples.filter(|sample| Phase::of(&sample.stack).is_idle()).count() as u64,
        }
    }
}

pub fn holds_lock(stack: &Stack) -> bool {
    stack.region.and_then(|region| region.after).is_some_and(Construct::excludes)
}

/// How many workers idle, on average, while the rank's primary thread is in MPI.
pub fn idle_workers_in_mpi(seen: &Observation) -> f64 {
    let Some(team) = Team::of(seen) else { return 0.0 };
    let idle: Nanos =
        in_mpi(team.threads[PRIMARY]).map(|call| call.span.length() * team.idle_during(call)).sum();
    match seen.threads.iter().flat_map(in_mpi).map(|call| call.span.length()).sum() {
        0 => (team.threads.len() - 1) as f64,
        calls => crate::amount::ratio(idle, calls),
    }
}
