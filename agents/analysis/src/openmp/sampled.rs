//! A team's losses from its samples alone.
//!
//! Threads are sampled at different instants, and regions may be far shorter than the time between
//! two samples. So amounts come from each thread's totals, which hold at any grain; instants serve
//! only to find causes.

use std::collections::BTreeMap;

use rankscope_data::{Activity, CodeAddress, Construct, Nanos, Sample, Stack, ThreadState};

use super::ThreadProperty::{Contention, Imbalance, Overhead, Serial};
use super::team::{PRIMARY, Phase, Team, holds_lock};
use super::{Comparison, Ledger, Spot, instances};
use crate::amount::{Amount, ratio};
use crate::leaf::{Frame, Sum};
use crate::merge::{Merge, Table, merged};
use crate::observation::Observation;

/// Most of what a construct costs is spent in waiting loops, for a cache line or a wake-up. It
/// comes to at most this many times the runtime's time outside those loops.
const LATENCY_PER_MANAGING: f64 = 10.0;
/// Fewer samples outside those loops could be chance, at a construct that costs next to nothing.
const NO_CHANCE: u64 = 3;

/// One thread's sampled time.
#[derive(Default)]
struct Totals {
    /// Outside regions, and the part of that in MPI.
    outside: Amount,
    outside_in_mpi: Amount,
    pooled: Amount,
    regions: BTreeMap<CodeAddress, Nanos>,
    meeting: BTreeMap<Spot, Amount>,
    /// The part of `meeting` in which the runtime is at work, and its samples.
    managing: BTreeMap<Spot, (Nanos, u64)>,
}

/// `recorded` is what the probe saw of a part of the window.
pub fn losses<'a>(team: &Team<'a>, seen: &Observation, window: u32, recorded: Ledger) -> Ledger<'a> {
    let frame = Frame::plain(window, seen.span, seen.span.length());
    let mut ledger = Ledger::new();
    let mut threads: Vec<_> =
        (0..team.threads.len()).map(|thread| add_up(team, thread, &frame, &mut ledger)).collect();
    let (primary, workers) = threads.split_at_mut(1);
    for worker in workers {
        ledger.entry((Serial, None)).or_default().time.merge(divide_pooled(worker, &primary[0]));
    }

    let mut comparisons: BTreeMap<Spot, Comparison> = BTreeMap::new();
    for instance in instances::find(team, seen.span.start) {
        instance.compare(team, comparisons.entry(instance.spot).or_default());
    }
    for (spot, time) in merged(threads.iter().map(|thread| thread.meeting.clone())) {
        let overhead = recorded_overhead(&recorded, spot)
            .unwrap_or_else(|| ratio(overhead(team, &threads, spot), time.total));
        let comparison = comparisons.remove(&spot).unwrap_or_default();
        let waiting = if is_for_single(team, spot, &comparison) { Serial } else { Imbalance };
        ledger.entry((Overhead, spot)).or_default().time.merge(time.scaled(overhead));
        let entry = ledger.entry((waiting, spot)).or_default();
        (entry.time, entry.comparison) = (time.scaled(1.0 - overhead), comparison);
    }
    for (key, entry) in &mut ledger {
        entry.rate = recorded.get(key).map_or(0, |recorded| recorded.rate);
        // Where the code shows what a lock guards, the other threads' work is beside the point.
        let late = &mut entry.comparison.late;
        let is_queue = key.1.is_some_and(|(construct, _)| construct.excludes());
        if is_queue && 8 * late.iter().filter(|entry| holds_lock(&entry.0.stack)).count() > late.len() {
            late.retain(|entry| holds_lock(&entry.0.stack));
        }
    }
    ledger
}

/// Enters the losses that a sample shows by itself, and adds up the rest.
fn add_up<'a>(team: &Team<'a>, thread: usize, frame: &Frame, ledger: &mut Ledger<'a>) -> Totals {
    let mut totals = Totals::default();
    for sample in &team.threads[thread].samples {
        let mut sum = Sum::default();
        frame.add(&mut sum, sample.span, 1.0);
        let time = frame.amount(&sum);
        if let Some(call) = team.region_of(sample) {
            totals.regions.add(call, time.total);
        }
        match Phase::of(&sample.stack) {
            Phase::Outside if sample.stack.activity == Activity::Mpi => totals.outside_in_mpi.merge(time),
            Phase::Outside if thread == PRIMARY && !sample.stack.frames.is_empty() => {
                totals.outside.merge(time);
                ledger.entry((Serial, None)).or_default().comparison.late.push((sample, time.total));
            }
            Phase::Outside | Phase::Working => {}
            Phase::Pooled => totals.pooled.merge(time),
            Phase::Meeting(spot) => {
                totals.meeting.add(spot, time);
                totals.managing.add(spot, if is_managing(sample) { (time.total, 1) } else { (0, 0) });
            }
            Phase::Queuing(spot) => {
                let ordered = matches!(spot, Some((Construct::Ordered, _)));
                let entry = ledger.entry((if ordered { Serial } else { Contention }, spot)).or_default();
                entry.time.merge(time);
                entry
                    .comparison
                    .late
                    .extend(team.awaited(thread, sample.at).map(|holder| (holder, time.total)));
            }
            Phase::Managing(spot) => ledger.entry((Overhead, spot)).or_default().time.merge(time),
        }
    }
    totals
}

fn is_managing(sample: &Sample) -> bool {
    sample.state == ThreadState::Running && sample.stack.region.is_some_and(|region| region.managing)
}

/// A worker is in the pool for as long as the primary thread is outside regions, which gives the
/// serial time. The rest it waits at the ends of those regions in which it has less time than that.
fn divide_pooled(worker: &mut Totals, primary: &Totals) -> Amount {
    let idle = worker.pooled.without(&primary.outside_in_mpi);
    let at_ends = idle.without(&primary.outside);
    let shortfall = |call, open: &Nanos| open.saturating_sub(worker.regions.get(call).copied().unwrap_or(0));
    let all: Nanos = primary.regions.iter().map(|(call, open)| shortfall(call, open)).sum();
    for (call, open) in &primary.regions {
        let spot = Some((Construct::Parallel, Some(*call)));
        worker.meeting.add(spot, at_ends.scaled(ratio(shortfall(call, open), all)));
    }
    if all > 0 { idle.without(&at_ends) } else { idle }
}

/// What even the busiest thread waits is overhead, or imbalance that moves between the threads.
/// The runtime is at work only in the former.
fn overhead(team: &Team, threads: &[Totals], spot: Spot) -> Nanos {
    let waited = threads.iter().map(|thread| thread.meeting.get(&spot).map_or(0, |time| time.total));
    let least = waited.clone().min().unwrap_or(0);
    // The least of several sampled times is too low, by up to about two standard errors.
    let noise = 2.0 * (least as f64 * team.periods[PRIMARY] as f64).sqrt();
    let managing =
        threads[PRIMARY].managing.get(&spot).filter(|seen| seen.1 >= NO_CHANCE).map_or(0, |seen| seen.0);
    let each = (least as f64 + noise).min(managing as f64 * LATENCY_PER_MANAGING) as Nanos;
    waited.map(|waited| waited.min(each)).sum()
}

/// The part of the time at a spot that is overhead, if the probe saw it often enough to tell.
fn recorded_overhead(recorded: &Ledger, spot: Spot) -> Option<f64> {
    let overhead = recorded.get(&(Overhead, spot)).filter(|entry| entry.rate >= 1000)?.time.total;
    let waits = [Imbalance, Serial]
        .map(|property| recorded.get(&(property, spot)).map_or(0, |entry| entry.time.total));
    Some(ratio(overhead, overhead + waits[0] + waits[1]))
}

/// Whether the threads here wait for one in a `single` or `master` section, other than for its tasks.
fn is_for_single(team: &Team, spot: Spot, comparison: &Comparison) -> bool {
    let follows = |stack: &Stack, constructs: &[Construct]| {
        stack.region.and_then(|region| region.after).is_some_and(|after| constructs.contains(&after))
    };
    let mut waiters = team.threads.iter().flat_map(|thread| &thread.samples).map(|sample| &*sample.stack);
    let ends_single = matches!(spot, Some((Construct::Single, _)))
        || waiters
            .find(|stack| Phase::of(stack) == Phase::Meeting(spot))
            .is_some_and(|stack| follows(stack, &[Construct::Single, Construct::SingleEnd]));
    let serial = |stack: &Stack| {
        stack.region.is_some_and(|region| !region.in_task)
            && (ends_single || follows(stack, &[Construct::Single]))
    };
    2 * comparison.excess(serial) > comparison.excess(|_| true)
}
