//! A timeline arranged as viewers want it: a lane for each thread, in which nothing overlaps.

mod critical_path;

use std::collections::BTreeMap;
use std::ops::Range;

pub use critical_path::critical_path;
use rankscope_report::{Rank, Timeline, TimelineCall, TimelineMessage, TimelineWait};

/// Nanoseconds from the window's start, and what happened then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span<T> {
    pub start: u64,
    pub end: u64,
    pub what: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    pub culprit: Rank,
    pub property: u32,
}

#[derive(Debug, Default)]
pub struct Lane {
    pub rank: Rank,
    pub thread: u32,
    /// With the index of the site.
    pub calls: Vec<Span<u32>>,
    pub waits: Vec<Span<Wait>>,
}

impl Lane {
    /// The last call that includes this instant.
    pub fn call_at(&self, time: u64) -> Option<&Span<u32>> {
        self.calls[..self.calls.partition_point(|call| call.start <= time)]
            .last()
            .filter(|call| time <= call.end)
    }
}

/// Both ends are indexes of lanes.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub from: usize,
    pub to: usize,
    pub sent: u64,
    pub received: u64,
    pub bytes: u64,
    pub tag: i32,
}

pub struct Lanes {
    /// By rank, then thread. Every rank of the timeline has at least one.
    pub lanes: Vec<Lane>,
    /// In order of receipt; without those whose sender is not in the timeline.
    pub messages: Vec<Message>,
}

impl Lanes {
    pub fn of(timeline: &Timeline) -> Self {
        let mut threads = BTreeMap::<(Rank, u32), Vec<Span<u32>>>::new();
        for rank in &timeline.ranks {
            if rank.calls.is_empty() {
                threads.entry((rank.rank, 0)).or_default();
            }
            for &TimelineCall(start, end, site, thread) in &rank.calls {
                threads.entry((rank.rank, thread)).or_default().push(Span { start, end, what: site });
            }
        }
        let lanes = threads.into_iter().map(|((rank, thread), mut calls)| {
            separate(&mut calls);
            Lane { rank, thread, calls, waits: Vec::new() }
        });
        let mut all = Self { lanes: lanes.collect(), messages: Vec::new() };
        for rank in &timeline.ranks {
            for &TimelineWait(start, end, culprit, property) in &rank.waits {
                if let Some(lane) = all.lane_at(rank.rank, start) {
                    all.lanes[lane].waits.push(Span { start, end, what: Wait { culprit, property } });
                }
            }
            for &TimelineMessage(sender, sent, received, bytes, tag) in &rank.messages {
                if let (Some(from), Some(to)) = (all.lane_at(sender, sent), all.lane_at(rank.rank, received))
                {
                    all.messages.push(Message { from, to, sent, received, bytes, tag });
                }
            }
        }
        all.lanes.iter_mut().for_each(|lane| separate(&mut lane.waits));
        all.messages.sort_by_key(|message| message.received);
        all
    }

    pub fn of_rank(&self, rank: Rank) -> Range<usize> {
        self.lanes.partition_point(|lane| lane.rank < rank)
            ..self.lanes.partition_point(|lane| lane.rank <= rank)
    }

    /// Waits and messages name no thread, so they go to one that is in a call at that time.
    fn lane_at(&self, rank: Rank, time: u64) -> Option<usize> {
        let mut lanes = self.of_rank(rank);
        let in_call = |&lane: &usize| self.lanes[lane].call_at(time).is_some();
        if lanes.len() > 1 { lanes.clone().find(in_call).or(lanes.next()) } else { lanes.next() }
    }
}

/// Sorts the spans, and trims from each what an earlier one covers.
fn separate<T: Ord>(spans: &mut [Span<T>]) {
    spans.sort_unstable();
    let mut covered = 0;
    for span in spans {
        span.start = span.start.max(covered);
        span.end = span.end.max(span.start);
        covered = span.end;
    }
}
