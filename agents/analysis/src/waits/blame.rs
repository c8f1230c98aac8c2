//! From a wait to why the other rank was late.
//!
//! The two ranks' time since they were last in step differs by exactly the wait. Where the late
//! rank spent that difference waiting itself, the blame passes on to those waits. Otherwise it is
//! the culprit, and the cause is what it did more of. Both sides add their stacks of that stretch
//! to separate sums, which the frontend subtracts, so no stacks travel between leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_data::{Activity, Nanos, Rank, Sample, Site, Span, Stack, ThreadState, Trace, stable_hash};
use serde::{Deserialize, Serialize};

use super::loops::{self, Loop};
use super::{Partner, Wait, Waits};
use crate::evidence::{Doing, Tally};
use crate::merge::{Table, mergeable};
use crate::observation::{busy_share, samples_in};
use crate::protocol::Mail;

/// Waits are followed up at this many instants of a window, which bounds the work and the mail
/// at any call rate, and picks each wait in proportion to its length.
const INSTANTS: u64 = 512;
/// A master hears from all its workers about all its calls, so it answers only some of them.
const MOST_CALLS_REVIEWED: usize = 500_000;
/// A rank whose own part in being late is smaller than this only passes a delay on.
const LEAST_OWN_PART: f64 = 0.15;

/// The waits of a group of ranks at one site.
pub type Node = (Site, u32);

mergeable! {
    /// Where waiting comes from. Weights are nanoseconds of waiting.
    pub struct Graph {
        pub nodes: BTreeMap<Node, Edges>,
        /// What a rank did before it came late to waits at a site.
        pub culprits: BTreeMap<(Site, Rank), Stretch>,
    }
}

mergeable! {
    pub struct Edges {
        pub culprits: BTreeMap<Rank, Nanos>,
        pub earlier_waits: BTreeMap<Node, Nanos>,
        /// What the waiting ranks did before they waited.
        pub waiters: Stretch,
        /// Waiting for a rank that was serving others meanwhile.
        pub queued: BTreeMap<Rank, Nanos>,
        /// Waiting for one's turn in a loop over all ranks, by the loop's site.
        pub looped: BTreeMap<Site, Nanos>,
    }
}

mergeable! {
    /// A weighted sum of stretches of time. Divide by `weight` for the mean stretch.
    pub struct Stretch {
        pub weight: u128,
        /// The time outside MPI, exactly.
        pub outside: u128,
        /// Samples outside MPI, and how many they are.
        pub sampled: BTreeMap<Doing, (u128, u64)>,
        /// Time in MPI that is not waiting, exactly.
        pub transferring: BTreeMap<Doing, u128>,
    }
}

/// Ranks at a node waited for the addressee, from whom they had last heard at the span's start.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Complaint {
    node: Node,
    since: Nanos,
    until: Nanos,
}

mergeable! {
    pub struct Charge {
        pub weight: Nanos,
        /// Weighted sums of the waits, and of the waiters' earlier waiting since they were in step.
        pub waited: u128,
        pub waited_before: u128,
    }
}

/// One rank's window, once its waits are known.
pub struct History<'a> {
    pub rank: Rank,
    pub trace: &'a Trace,
    pub waits: &'a Waits,
    pub samples: &'a [Sample],
    pub group: u32,
    /// False if its messages were not matched; all its time in MPI then counts as waiting.
    pub matched: bool,
}

/// Instants spread evenly but irregularly over the window, the same at every leaf.
pub struct Instants {
    spacing: Nanos,
    instants: Vec<Nanos>,
}

impl Instants {
    pub fn new(window: Span) -> Self {
        let spacing = (window.length() / INSTANTS).max(1);
        let instants = (0..INSTANTS).map(|cell| window.start + cell * spacing + stable_hash(&cell) % spacing);
        Self { spacing, instants: instants.collect() }
    }

    fn weight(&self, span: Span) -> Nanos {
        let before = |instant: Nanos| self.instants.partition_point(|&other| other < instant) as u64;
        before(span.end).saturating_sub(before(span.start)) * self.spacing
    }
}

impl History<'_> {
    /// Tells the ranks that this one waited for.
    pub fn complain(&self, instants: &Instants, profiled: bool, tally: &mut Tally, mail: &mut Mail) {
        let chosen = self.waits.waits.iter().filter_map(|wait| {
            let call = &self.trace.calls[wait.call as usize];
            let weight = (instants.weight(wait.span) as f64 * busy_share(call)) as Nanos;
            (weight > 0).then_some((wait, wait.culprit?, weight))
        });
        let chosen =
            chosen.map(|(wait, culprit, weight)| (wait, culprit, weight, self.last_in_step(wait, culprit)));
        let chosen = chosen.collect_vec();
        // The window's start is an arbitrary point in both programs, so it is the last resort.
        let any_in_step = chosen.iter().any(|entry| entry.3.is_some());
        for (wait, culprit, weight, since) in chosen {
            let Some(since) = since.or((!any_in_step).then_some(self.trace.span.start)) else { continue };
            let node = (self.site(wait.call).clone(), self.group);
            let before = Span::new(since, wait.span.start);
            let waited_before: Nanos = self.calls_in(before).map(|part| part.waiting).sum();
            if profiled {
                let stretch = self.stretch(
                    before,
                    emphasis(weight, wait.span.length(), Span::new(since, wait.span.end)),
                    tally,
                );
                tally.blame.nodes.add(node.clone(), Edges { waiters: stretch, ..Edges::default() });
            }
            let weighted = |nanos: Nanos| u128::from(weight) * u128::from(nanos);
            let charge = Charge {
                weight,
                waited: weighted(wait.span.length()),
                waited_before: weighted(waited_before),
            };
            let complaint = Complaint { node, since, until: wait.span.end };
            mail.ranks.entry(culprit).or_default().complaints.add(complaint, charge);
        }
    }

    fn last_in_step(&self, wait: &Wait, culprit: Rank) -> Option<Nanos> {
        let communicators = self.trace.communicators.iter().enumerate();
        let shared = communicators.filter(|(_, communicator)| communicator.members.contains(culprit));
        let partners =
            shared.map(|(index, _)| Partner::Communicator(index as u32)).chain([Partner::Rank(culprit)]);
        partners.filter_map(|partner| self.waits.last_in_step(partner, wait.span.start)).max()
    }

    /// Explains why this rank was late.
    pub fn answer(&self, complaints: BTreeMap<Complaint, Charge>, loops: &[Loop], tally: &mut Tally) {
        let calls_before =
            |instant: Nanos| self.trace.calls.partition_point(|call| call.span.start < instant);
        let work: usize = complaints
            .keys()
            .map(|key| calls_before(key.until).saturating_sub(calls_before(key.since)))
            .sum();
        let stride = work.div_ceil(MOST_CALLS_REVIEWED).max(1);
        for (Complaint { node, since, until }, charge) in complaints.into_iter().step_by(stride) {
            let Charge { waited, waited_before, .. } = charge;
            let weight = charge.weight * stride as u64;
            let mean = |sum: u128| (sum / u128::from(charge.weight.max(1))) as Nanos;
            let (waited, before) = (mean(waited).max(1), Span::new(since, until));
            let mut own_waits: BTreeMap<u32, Nanos> = BTreeMap::new();
            self.calls_in(before).for_each(|part| own_waits.add(part.site, part.waiting));
            let own_waiting: Nanos = own_waits.values().sum();
            let passed = (own_waiting.saturating_sub(mean(waited_before)) as f64 / waited as f64).min(1.0);
            let passed = if 1.0 - passed < LEAST_OWN_PART { 1.0 } else { passed };

            let mut edges = Edges::default();
            for (site, nanos) in own_waits.into_iter().filter(|&(_, nanos)| nanos > 0 && passed > 0.0) {
                let part = weight as f64 * passed * nanos as f64 / own_waiting as f64;
                edges.earlier_waits.add((self.trace.sites[site as usize].clone(), self.group), part as Nanos);
            }
            let own = (weight as f64 * (1.0 - passed)) as Nanos;
            if own > 0 {
                edges.culprits.add(self.rank, own);
                let stretch = self.stretch(before, emphasis(own, waited, before), tally);
                tally.blame.culprits.add((node.0.clone(), self.rank), stretch);
            }
            let during = Span::new(until.saturating_sub(waited), until);
            let mut unexplained = waited;
            for (found, overlap) in loops::overlapping(loops, before) {
                let transferring: Nanos = self
                    .calls_in(found.span.within(before))
                    .map(|part| part.inside - part.waiting.min(part.inside))
                    .sum();
                // A loop with work between its calls is a master at work, not a collective.
                if transferring * 2 > overlap {
                    let explained = overlap.min(unexplained);
                    unexplained -= explained;
                    let part = u128::from(weight) * u128::from(explained) / u128::from(waited);
                    edges.looped.add(self.trace.sites[found.site as usize].clone(), part as Nanos);
                }
            }
            if edges.looped.is_empty() && self.serves_others(during) {
                edges.queued.add(self.rank, own);
            }
            tally.blame.nodes.add(node, edges);
        }
    }

    /// Whether this rank's messages all through the span went to and from several peers, and no
    /// single piece of work filled most of it.
    fn serves_others(&self, span: Span) -> bool {
        let posted = |index: u32| self.trace.calls[index as usize].span.start;
        let messages = &self.trace.messages;
        let first = messages.partition_point(|message| posted(message.lifetime.posted) < span.start);
        let during =
            messages[first..].iter().take_while(|message| posted(message.lifetime.posted) <= span.end);
        let instants = during.clone().map(|message| posted(message.lifetime.posted));
        let gaps = [span.start].into_iter().chain(instants).chain([span.end]).tuple_windows();
        let longest = gaps.map(|(a, b)| b.saturating_sub(a)).max().unwrap_or(0);
        longest * 5 < span.length() * 3 && during.filter_map(|message| message.peer).unique().nth(1).is_some()
    }

    fn site(&self, call: u32) -> &Site {
        &self.trace.sites[self.trace.calls[call as usize].site as usize]
    }

    fn calls_in(&self, span: Span) -> impl Iterator<Item = CallPart> {
        let calls = &self.trace.calls;
        let first = calls.partition_point(|call| call.span.start <= span.start).saturating_sub(1);
        let mut waits =
            &self.waits.waits[self.waits.waits.partition_point(|wait| (wait.call as usize) < first)..];
        calls.iter().enumerate().skip(first).take_while(move |(_, call)| call.span.start < span.end).map(
            move |(index, call)| {
                let (own, later) =
                    waits.split_at(waits.iter().take_while(|wait| wait.call as usize == index).count());
                waits = later;
                let share = |nanos: Nanos| (nanos as f64 * busy_share(call)) as Nanos;
                let inside = share(call.span.within(span).length());
                let waiting = share(own.iter().map(|wait| wait.span.within(span).length()).sum());
                CallPart { site: call.site, inside, waiting: if self.matched { waiting } else { inside } }
            },
        )
    }

    fn stretch(&self, span: Span, weight: Nanos, tally: &mut Tally) -> Stretch {
        let weighted = |nanos: Nanos| u128::from(weight) * u128::from(nanos);
        let mut stretch = Stretch { weight: weight.into(), ..Stretch::default() };
        let mut transferring: BTreeMap<u32, Nanos> = BTreeMap::new();
        let mut inside = 0;
        for part in self.calls_in(span) {
            inside += part.inside;
            transferring.add(part.site, part.inside.saturating_sub(part.waiting));
        }
        stretch.outside = weighted(span.length().saturating_sub(inside));
        for (site, nanos) in transferring {
            let Site { call, address } = self.trace.sites[site as usize].clone();
            let stack = Arc::new(Stack {
                activity: Activity::Mpi,
                callee: Some(call),
                frames: vec![address],
                region: None,
            });
            stretch.transferring.add((tally.intern(&stack), ThreadState::Running), weighted(nanos));
        }
        for (sample, nanos) in
            samples_in(self.samples, span).filter(|(sample, _)| sample.stack.activity != Activity::Mpi)
        {
            stretch.sampled.add((tally.intern(&sample.stack), sample.state), (weighted(nanos), 1));
        }
        stretch
    }
}

/// How much the stretch before a wait counts. Stretches differ by their wait's length already, so
/// each wait counts once; but one that is slight beside its stretch would add only noise.
fn emphasis(weight: Nanos, waited: Nanos, stretch: Span) -> u64 {
    (1024.0 * weight as f64 / waited.max(stretch.length() / 8).max(1) as f64).ceil() as u64
}

/// The part of one call that lies in a span.
struct CallPart {
    site: u32,
    inside: Nanos,
    waiting: Nanos,
}
