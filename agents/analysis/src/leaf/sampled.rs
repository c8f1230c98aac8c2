//! What a window's samples show.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{Activity, Nanos, Sample, Site, Span, Stack, ThreadState};
use rustc_hash::FxHashMap;

use super::frame::{Frame, Sum};
use crate::evidence::{Doing, SiteTime, Split, Tally};
use crate::focus::{Blocks, Focus};
use crate::merge::Table;
use crate::observation::{Observation, site_of};

/// Adds one rank's samples to the tally, and gives its own split and time at each MPI site.
pub fn tally(
    seen: &Observation,
    window: u32,
    focus: &Focus,
    tally: &mut Tally,
) -> (Split, Vec<(Site, Nanos)>) {
    let frame = Frame::plain(window, seen.span, seen.span.length());
    let (mut whole, mut off_cpu) = (Sum::default(), Sum::default());
    let mut activities: BTreeMap<Activity, Sum> = BTreeMap::new();
    let mut split = Split::default();
    for sample in seen.samples() {
        frame.add(&mut whole, sample.span, 1.0);
        frame.add(activities.entry(sample.stack.activity).or_default(), sample.span, 1.0);
        if sample.state != ThreadState::Running {
            frame.add(&mut off_cpu, sample.span, 1.0);
        }
    }
    split.off_cpu = frame.amount(&off_cpu).total;
    let block = tally.block_times.entry(Blocks::listed(focus.size).of(seen.rank)).or_default();
    block.add(None, frame.amount(&off_cpu));
    let mut amounts: BTreeMap<_, _> =
        activities.iter().map(|(&activity, sum)| (activity, frame.amount(sum))).collect();
    if let Some(&mpi) = amounts.get(&Activity::Mpi) {
        let idle_workers = mpi.scaled(seen.threads_per_call() - 1.0);
        amounts.entry(Activity::OpenMp).and_modify(|openmp| *openmp = openmp.without(&idle_workers));
        amounts.add(Activity::Mpi, idle_workers);
    }
    for (activity, amount) in amounts {
        split.activities.add(activity, amount.total);
        block.add(Some(activity), amount);
        tally.activities.add(activity, amount);
    }
    crate::merge::Merge::merge(&mut tally.sampled.whole, frame.amount(&whole));

    let mut own = Vec::new();
    for (site, sum) in mpi_sites(seen, &frame, |_| true) {
        let time = frame.amount(&sum);
        own.push((site.clone(), time.total));
        tally.sampled.sites.add(site, SiteTime { time, ..SiteTime::default() });
    }
    if focus.represents(seen.rank) {
        add_stack_times(seen, &frame, tally);
    }
    if focus.profiles(seen.rank) {
        let profile = profile(seen.samples(), seen.span, tally);
        tally.profiles.add(seen.rank, profile);
    }
    (split, own)
}

fn add_stack_times(seen: &Observation, frame: &Frame, tally: &mut Tally) {
    let mut sums: FxHashMap<*const Stack, (&Arc<Stack>, Sum)> = FxHashMap::default();
    for sample in seen.samples() {
        let (_, sum) = sums.entry(Arc::as_ptr(&sample.stack)).or_insert((&sample.stack, Sum::default()));
        frame.add(sum, sample.span, 1.0);
    }
    for (stack, sum) in sums.into_values() {
        let id = tally.intern(stack);
        let time = frame.amount(&sum);
        tally.stack_times.add(id, time);
        if seen.threads.len() == 1 {
            tally.alone.add(id, time.total);
        }
    }
}

/// The time of the chosen MPI samples, by site.
pub fn mpi_sites(seen: &Observation, frame: &Frame, chosen: impl Fn(&Sample) -> bool) -> BTreeMap<Site, Sum> {
    let weight = seen.threads_per_call();
    let mut sites: BTreeMap<Site, Sum> = BTreeMap::new();
    for sample in seen.samples().filter(|sample| sample.stack.activity == Activity::Mpi && chosen(sample)) {
        frame.add(sites.entry(site_of(&sample.stack)).or_default(), sample.span, weight);
    }
    sites
}

pub fn profile<'a>(
    samples: impl Iterator<Item = &'a Sample>,
    span: Span,
    tally: &mut Tally,
) -> BTreeMap<Doing, Nanos> {
    let mut known: FxHashMap<*const Stack, _> = FxHashMap::default();
    let mut profile = BTreeMap::new();
    for sample in samples {
        let id = *known.entry(Arc::as_ptr(&sample.stack)).or_insert_with(|| tally.intern(&sample.stack));
        profile.add((id, sample.state), sample.span.within(span).length());
    }
    profile
}
