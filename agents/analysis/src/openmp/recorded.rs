//! A team's losses from the probe's events, where those can be trusted.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_data::{
    Activity, CodeAddress, Construct, Nanos, OpenMpStep, OpenMpTrace, Sample, Span, ThreadState,
};

use super::replay::Replay;
use super::team::{PRIMARY, Phase, Team, opener};
use super::{Ledger, Spot};
use crate::leaf::Frame;
use crate::observation::{Observation, samples_in};

/// Events stand for their window if they cover this much of it.
const MOST_OF_IT: f64 = 0.7;
/// A run's start and end are unlike its main loop, so the loop cannot stand for them.
const NEARLY_ALL: f64 = 0.96;
/// With this many samples, they may differ from events by no more than this part of a team's time.
const ENOUGH_SAMPLES: usize = 100;
const MOST_DISAGREEMENT: f64 = 0.15;

pub struct Recorded<'a> {
    pub ledger: Ledger<'a>,
    pub is_whole: bool,
}

pub fn losses<'a>(team: &Team<'a>, seen: &Observation, window: u32) -> Option<Recorded<'a>> {
    let trace = seen.openmp.as_ref()?;
    let spots = spots(team, trace);
    let members: BTreeMap<u32, usize> = team.threads.iter().map(|thread| thread.tid).zip(0..).collect();
    let events = || trace.events.iter().filter_map(|event| Some((*members.get(&event.tid)?, event)));

    // What threads are doing is known from the first fork on. Ending at the last one, too, gives
    // whole iterations more often. Without forks, one region has been open all along.
    let forks = events().filter(|(thread, event)| {
        let OpenMpStep::Call(site) = event.step else { return false };
        *thread == PRIMARY && matches!(spots[usize::from(site)], Some((Construct::Parallel, _)))
    });
    let mut forks = forks.map(|(_, event)| event);
    let (span, enduring) = match forks.next() {
        Some(first) => (Span::new(first.at, forks.rfind(|fork| fork.step == first.step)?.at), false),
        None => (Span::new(events().next()?.1.at, trace.span.end), true),
    };
    let has_an_end = seen.began == Some(seen.span.start) || seen.finished.is_some();
    let needed = if has_an_end { NEARLY_ALL } else { MOST_OF_IT };
    let is_whole = span.length() as f64 >= needed * seen.span.length() as f64;
    let mut replay = Replay::new(team, &spots, Frame::plain(window, span, seen.span.length()), enduring);
    replay.is_burst = !is_whole;
    for (thread, event) in events().filter(|(_, event)| (span.start..span.end).contains(&event.at)) {
        replay.step(thread, event.at, event.step);
    }
    let (ledger, idle) = replay.finish();
    agrees_with_samples(team, span, idle).then_some(Recorded { ledger, is_whole })
}

/// The probe misses calls that bypass the import slots, and tasks that were made before it was on.
fn agrees_with_samples(team: &Team, span: Span, idle: Nanos) -> bool {
    let samples = || team.threads.iter().flat_map(|thread| samples_in(&thread.samples, span));
    let time = |kind: fn(&Sample) -> bool| -> Nanos {
        samples().filter(|entry| kind(entry.0)).map(|entry| entry.1).sum()
    };
    let least = time(|sample| sample.stack.activity == Activity::OpenMp);
    // Where a thread was while it had no core is only inferred.
    let most =
        time(|sample| sample.stack.activity == Activity::OpenMp || sample.state == ThreadState::Preempted);
    let slack = (MOST_DISAGREEMENT * (span.length() * team.threads.len() as u64) as f64) as Nanos;
    samples().count() < ENOUGH_SAMPLES || (least.saturating_sub(slack)..=most + slack).contains(&idle)
}

/// A function that ends by jumping into the runtime leaves the probe only its caller's address.
/// Samples have the frame that is missing.
fn spots(team: &Team, trace: &OpenMpTrace) -> Vec<Spot> {
    let (mut direct, mut through) =
        (BTreeSet::new(), BTreeMap::<(Construct, CodeAddress), CodeAddress>::new());
    for stack in team.threads.iter().flat_map(|thread| &thread.samples).map(|sample| &sample.stack) {
        let Some(region) = stack.region else { continue };
        let fork = opener(stack).map(|_| (Construct::Parallel, &stack.frames[region.depth as usize..]));
        let call = match Phase::of(stack) {
            Phase::Meeting(spot) | Phase::Queuing(spot) | Phase::Managing(spot) => spot,
            _ => None,
        };
        for (construct, frames) in fork.into_iter().chain(call.map(|call| (call.0, &stack.frames[..]))) {
            direct.insert((construct, frames[0]));
            through.extend(frames.get(1).map(|&caller| ((construct, caller), frames[0])));
        }
    }
    let spot = |site: &rankscope_data::Site| {
        let key = (Construct::of(&site.call).unwrap_or(Construct::Other), site.address);
        let address = *through.get(&key).filter(|_| !direct.contains(&key)).unwrap_or(&site.address);
        Some((key.0, Some(address).filter(|address| address.offset != 0)))
    };
    trace.sites.iter().map(spot).collect()
}
