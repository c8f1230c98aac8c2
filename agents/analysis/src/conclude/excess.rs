//! What culprits did more of than the ranks that they are compared with.

use std::collections::BTreeMap;

use rankscope_data::{Activity, ThreadState};
use rankscope_report::{Cause, CauseKind, Location};

use super::Context;
use super::names::{Function, as_shown, function, heaviest};
use crate::evidence::{Doing, StackId};
use crate::waits::blame::Stretch;

/// An excess must be this many standard errors, or common work could be taken for a cause.
const SIGNIFICANT: f64 = 2.5;
/// And this part of the largest one.
const NOTABLE: f64 = 0.08;

/// Mean time by what was being done, with the variance that sampling gives it.
#[derive(Debug, Default)]
pub struct Profile {
    times: BTreeMap<Doing, (f64, f64)>,
    weight: f64,
}

impl Profile {
    pub fn add_stretch(&mut self, stretch: &Stretch, weight: f64) {
        let per_unit = weight / (stretch.weight as f64).max(1.0);
        // Samples only divide the time outside MPI; how long that was is known exactly.
        let sampled: u128 = stretch.sampled.values().map(|entry| entry.0).sum();
        let correction = stretch.outside as f64 / (sampled as f64).max(1.0);
        for (&doing, &(time, samples)) in &stretch.sampled {
            self.add(doing, time as f64 * correction * per_unit, samples as f64);
        }
        for (&doing, &time) in &stretch.transferring {
            self.add(doing, time as f64 * per_unit, f64::INFINITY);
        }
        self.weight += weight;
    }

    /// Adds one rank's shares of its own time, estimated from this many samples in all.
    pub fn add_shares(&mut self, shares: impl Iterator<Item = (Doing, f64)>, samples: f64) {
        shares.for_each(|(doing, share)| self.add(doing, share, share * samples));
        self.weight += 1.0;
    }

    fn add(&mut self, doing: Doing, time: f64, samples: f64) {
        let (sum, variance) = self.times.entry(doing).or_default();
        *sum += time;
        *variance += time * time / samples.max(1.0);
    }

    fn by_function(&self, context: &Context) -> BTreeMap<(Function, CauseKind), Entry> {
        let mut entries: BTreeMap<_, Entry> = BTreeMap::new();
        for (&(id, state), &(time, variance)) in &self.times {
            let place = context.place(id);
            let entry =
                entries.entry((function(place), kind(context.stack(id).activity, state))).or_default();
            entry.time += time / self.weight;
            entry.variance += variance / self.weight.powi(2);
            entry.stacks.push((id, time / self.weight));
        }
        entries
    }
}

#[derive(Debug, Default)]
struct Entry {
    time: f64,
    variance: f64,
    stacks: Vec<(StackId, f64)>,
}

pub fn kind(activity: Activity, state: ThreadState) -> CauseKind {
    match (activity, state) {
        (Activity::Mpi, _) => CauseKind::Mpi,
        (Activity::Io, _) => CauseKind::Io,
        (_, ThreadState::Preempted) => CauseKind::Preempted,
        (_, ThreadState::Blocked) => CauseKind::Sleep,
        (_, ThreadState::Running) => CauseKind::Compute,
    }
}

/// The causes of the difference, without ranks. Their shares add up to 1.
pub fn causes(context: &Context, culprits: &Profile, others: &Profile) -> Vec<Cause> {
    let (own, theirs) = (culprits.by_function(context), others.by_function(context));
    let nothing = Entry::default();
    let compared = own.iter().map(|(key, own)| (key.1, own, theirs.get(key).unwrap_or(&nothing)));
    let excess = |own: &Entry, theirs: &Entry| own.time - theirs.time;
    let largest = compared.clone().map(|(_, own, theirs)| excess(own, theirs)).fold(0.0, f64::max);
    let stands_out = |&(_, own, theirs): &(CauseKind, &Entry, &Entry)| {
        let noise = SIGNIFICANT * (own.variance + theirs.variance).sqrt();
        largest > 0.0 && excess(own, theirs) >= noise.clamp(NOTABLE * largest, largest)
    };
    let kept = || compared.clone().filter(stands_out);
    let total: f64 = kept().map(|(_, own, theirs)| excess(own, theirs)).sum();
    let cause = |(kind, own, theirs): (CauseKind, &Entry, &Entry)| {
        let differences =
            || own.stacks.iter().copied().chain(theirs.stacks.iter().map(|&(id, time)| (id, -time)));
        let line = heaviest(differences().map(|(id, time)| (as_shown(context.place(id)), time)))?;
        let on_line = || differences().filter(|&(id, _)| as_shown(context.place(id)) == line);
        let stack = context.stack(heaviest(on_line())?);
        let call = heaviest(on_line().map(|(id, time)| (context.stack(id).callee.clone(), time)))?;
        Some(Cause {
            location: Location { offset: context.names.place(&stack.frames).offset, ..line.clone() },
            share: excess(own, theirs) / total,
            kind,
            call: call.map(|name| name.to_string()),
            ratio: (theirs.time > own.time / 1000.0).then(|| own.time / theirs.time),
            path: context.names.callers(stack),
            ..Cause::default()
        })
    };
    kept().filter_map(cause).collect()
}
