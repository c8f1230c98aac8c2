//! Waits in collective operations.
//!
//! All members of a communicator make its collective calls in one order, but nobody knows how
//! many came before the window. So each member lines its calls up with those of one reference
//! member, and the latest arrival at each is then a plain maximum over the tree.

use rankscope_data::{Collective, Nanos, Pattern, Rank, Span, Trace};
use serde::{Deserialize, Serialize};

use super::{JITTER, Partner, Wait, Waits};
use crate::merge::Merge;
use crate::property::Property;

/// How far from the call that is nearest in time the matching one is sought, and how far members
/// may be ahead of or behind the reference and still be heard.
const REACH: usize = 8;
/// How many calls are compared to judge one way of lining up.
const COMPARED: usize = 512;

/// One collective call: from posting to completion, which is `None` while it is still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pattern: Pattern,
    posted: Nanos,
    lasted: Option<Nanos>,
}

impl Mark {
    fn exit(&self) -> Option<Nanos> {
        self.lasted.map(|lasted| self.posted + lasted)
    }
}

/// The least one is used. A root comes first, because every member's timing is tied to the root's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    never_root: bool,
    rank: Rank,
    host: u64,
    marks: Vec<Mark>,
}

/// One rank's collective calls on one communicator.
pub struct Sequence {
    pub communicator: u32,
    pub own: Reference,
    /// Each mark's index in the trace's collectives.
    indexes: Vec<u32>,
    /// The place among the arrivals of the first mark, once lined up.
    first: Option<isize>,
}

pub fn sequences(trace: &Trace, rank: Rank, host: u64) -> Vec<Sequence> {
    let mut sequences: Vec<Sequence> = Vec::new();
    let mut places = rustc_hash::FxHashMap::default();
    let matched =
        trace.collectives.iter().enumerate().filter(|(_, call)| call.pattern != Pattern::Neighbours);
    for (index, &Collective { pattern, communicator, lifetime, .. }) in matched {
        let place = *places.entry(trace.communicators[communicator as usize].id).or_insert_with(|| {
            let own = Reference { never_root: true, rank, host, marks: Vec::new() };
            sequences.push(Sequence { communicator, own, indexes: Vec::new(), first: None });
            sequences.len() - 1
        });
        let posted = trace.calls[lifetime.posted as usize].span.start;
        let done = lifetime.completed.map(|call| &trace.calls[call as usize]).filter(|call| !call.open);
        let sequence = &mut sequences[place];
        sequence.own.never_root &=
            !matches!(pattern, Pattern::FromRoot(root) | Pattern::ToRoot(root) if root == rank);
        sequence.own.marks.push(Mark {
            pattern,
            posted,
            lasted: done.map(|call| call.span.end.saturating_sub(posted)),
        });
        sequence.indexes.push(index as u32);
    }
    sequences
}

fn synchronises(pattern: Pattern) -> bool {
    matches!(pattern, Pattern::Barrier | Pattern::AllToAll)
}

/// Whether `rank` cannot leave this operation before `other` has entered it.
fn needs(pattern: Pattern, rank: Rank, other: Rank) -> bool {
    match pattern {
        Pattern::FromRoot(root) => other == root,
        Pattern::ToRoot(root) => rank == root,
        _ => synchronises(pattern),
    }
}

impl Sequence {
    /// Of the shifts that break no causality, takes the one whose calls end closest together.
    pub fn line_up(&mut self, reference: &Reference, clock_error: Nanos) {
        let (own, theirs) = (&self.own.marks, &reference.marks);
        let slack = JITTER + if reference.host == self.own.host { 0 } else { clock_error };
        let shift = if reference.rank == self.own.rank {
            Some(0)
        } else {
            let shared = |mark: &Mark| {
                mark.exit().is_none_or(|exit| theirs.first().is_some_and(|first| exit >= first.posted))
            };
            let telling = |&index: &usize| {
                let mark = &own[index];
                (
                    !shared(mark),
                    mark.lasted.is_none(),
                    !synchronises(mark.pattern),
                    index.abs_diff(own.len() / 2),
                )
            };
            (0..own.len()).min_by_key(telling).and_then(|pivot| {
                let instant = own[pivot].exit().unwrap_or(Nanos::MAX);
                let nearest = theirs.partition_point(|mark| mark.exit().is_some_and(|exit| exit < instant));
                let places = nearest.saturating_sub(REACH)..(nearest + REACH).min(theirs.len());
                let shifts = places.map(|place| place as isize - pivot as isize);
                shifts
                    .filter_map(|shift| Some((self.distance(reference, shift, slack)?, shift)))
                    .min()
                    .map(|best| best.1)
            })
        };
        self.first = shift.map(|shift| shift + REACH as isize);
    }

    /// The mean distance between the exits of paired calls; `None` if the pairing is impossible.
    fn distance(&self, reference: &Reference, shift: isize, slack: Nanos) -> Option<Nanos> {
        let own = self.own.marks.iter().skip((-shift).max(0) as usize);
        let pairs = own.zip(reference.marks.iter().skip(shift.max(0) as usize));
        let stride = pairs.len().div_ceil(COMPARED) | 1;
        let (mut sum, mut count) = (0, 0);
        for (own, theirs) in pairs.step_by(stride) {
            let too_early =
                |leaver: &Mark, other: &Mark| leaver.exit().is_some_and(|exit| exit + slack < other.posted);
            if own.pattern != theirs.pattern
                || needs(own.pattern, self.own.rank, reference.rank) && too_early(own, theirs)
                || needs(own.pattern, reference.rank, self.own.rank) && too_early(theirs, own)
            {
                return None;
            }
            if let Some((own, theirs)) = own.exit().zip(theirs.exit()) {
                sum += own.abs_diff(theirs);
                count += 1;
            }
        }
        Some(sum.checked_div(count).unwrap_or(Nanos::MAX))
    }

    fn places(&self) -> impl Iterator<Item = (usize, &Mark, u32)> {
        let marks = self.own.marks.iter().zip(&self.indexes).enumerate();
        marks.filter_map(|(nth, (mark, &index))| {
            Some((usize::try_from(self.first? + nth as isize).ok()?, mark, index))
        })
    }

    pub fn announce(&self, trace: &Trace, reference: &Reference, window: Span, arrivals: &mut Arrivals) {
        let rank = self.own.rank;
        arrivals.0.resize_with(reference.marks.len() + 2 * REACH, Instance::default);
        for (place, mark, _) in
            self.places().filter(|(_, mark, _)| (window.start..window.end).contains(&mark.posted))
        {
            let position = match mark.pattern {
                Pattern::FromRoot(root) if root != rank => continue,
                Pattern::ToRoot(root) if root == rank => continue,
                Pattern::Scan => trace.communicators[self.communicator as usize].position,
                _ => 0,
            };
            if let Some(instance) = arrivals.0.get_mut(place) {
                instance.came += 1;
                instance.admit(Arrival { position, at: mark.posted - window.start, rank });
            }
        }
    }

    pub fn find_waits(
        &self,
        trace: &Trace,
        arrivals: &Arrivals,
        window: Span,
        doubt: Nanos,
        waits: &mut Waits,
    ) {
        let rank = self.own.rank;
        let communicator = &trace.communicators[self.communicator as usize];
        let members = communicator.members.len();
        for (place, mark, index) in self.places() {
            let completed = trace.collectives[index as usize].lifetime.completed;
            let Some((call, instance)) = completed.zip(arrivals.0.get(place)) else { continue };
            let (property, awaited, below) = match mark.pattern {
                Pattern::Barrier => (Property::WaitAtBarrier, members, u32::MAX),
                Pattern::AllToAll | Pattern::File => (Property::WaitAtNxN, members, u32::MAX),
                Pattern::Fence => (Property::RmaWait, members, u32::MAX),
                Pattern::FromRoot(root) if root != rank => (Property::LateBroadcast, 1, u32::MAX),
                Pattern::ToRoot(root) if root == rank => (Property::EarlyReduce, members - 1, u32::MAX),
                Pattern::Scan if communicator.position > 0 => {
                    (Property::EarlyScan, members, communicator.position)
                }
                _ => continue,
            };
            let blocked = &trace.calls[call as usize];
            let latest = instance.latest.iter().rfind(|arrival| arrival.position < below);
            let latest = latest.map(|arrival| (window.start + arrival.at, arrival.rank));
            if instance.came < awaited && (blocked.open || blocked.span.end > window.end) {
                waits.push(Wait::new(call, blocked.span.within(window), property, None, 0));
            } else if let Some((at, culprit)) =
                latest.filter(|&(at, _)| at <= blocked.span.end + doubt + JITTER)
            {
                if awaited == members && below == u32::MAX {
                    waits.in_step.push((Partner::Communicator(self.communicator), at));
                }
                if culprit != rank {
                    let span = Span::new(blocked.span.start, at.min(blocked.span.end));
                    waits.push(Wait::new(call, span, property, Some(culprit), doubt));
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Arrival {
    position: u32,
    /// From the window's start.
    at: Nanos,
    rank: Rank,
}

/// Who came last to one collective operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Instance {
    came: u64,
    /// Each is later than every arrival at a lower position. Only a scan uses positions.
    latest: Vec<Arrival>,
}

impl Instance {
    fn admit(&mut self, new: Arrival) {
        let hides = |a: &Arrival, b: &Arrival| a.position <= b.position && (a.at, a.rank) >= (b.at, b.rank);
        if !self.latest.iter().any(|old| hides(old, &new)) {
            self.latest.retain(|old| !hides(&new, old));
            let place = self.latest.partition_point(|old| old.position < new.position);
            self.latest.insert(place, new);
        }
    }
}

/// A communicator's operations, numbered as its reference numbers them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrivals(Vec<Instance>);

impl Merge for Arrivals {
    fn merge(&mut self, other: Self) {
        self.0.resize_with(self.0.len().max(other.0.len()), Instance::default);
        for (mine, other) in self.0.iter_mut().zip(other.0) {
            mine.came += other.came;
            other.latest.into_iter().for_each(|arrival| mine.admit(arrival));
        }
    }
}
