//! Waits for point-to-point messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_data::{Direction, MICROSECOND, Message, Nanos, Rank, RankSet, Span, Trace};
use rustc_hash::FxHashMap;

use super::channel::{self, Channel, End, Ends};
use super::{JITTER, Partner, Wait, Waits};
use crate::property::Property;

/// Up to this size every MPI sends at once, without the receiver's help.
const ALWAYS_EAGER: u64 = 256;
/// From this size on, no MPI's default settings buffer a message.
const NEVER_EAGER: u64 = 128 * 1024;
/// A send that takes less than this was not blocked.
const BLOCKED: Nanos = 20 * MICROSECOND;
/// The tag under which a neighbourhood collective's parts are matched; users' tags are positive.
const NEIGHBOURS: i32 = -1;

/// Adds the messages that neighbourhood collectives stand for.
pub fn add_neighbour_messages(trace: &mut Trace) {
    for collective in &trace.collectives {
        let Some(neighbours) = &collective.neighbours else { continue };
        let sides = [(Direction::Send, &neighbours.destinations), (Direction::Receive, &neighbours.sources)];
        for (direction, peers) in sides {
            trace.messages.extend(peers.iter().map(|&peer| Message {
                direction,
                peer: Some(peer),
                tag: Some(NEIGHBOURS),
                communicator: collective.communicator,
                bytes: 0,
                buffer: 0,
                lifetime: collective.lifetime,
            }));
        }
    }
}

/// Whether the program itself sent or received this message.
pub fn is_own(message: &Message) -> bool {
    message.tag != Some(NEIGHBOURS) && message.direction != Direction::Peek
}

/// One rank's side of a channel.
pub struct Side {
    pub ends: Arc<Ends>,
    /// Each message's index in the trace, and its place among the ends. A probe has the place of
    /// the receive that will follow it.
    messages: Vec<(u32, u32)>,
}

/// Sorts the messages that were posted in the window into the channels of the wanted peers.
pub fn sides(trace: &Trace, host: u64, window: Span, wanted: impl Fn(Rank) -> bool) -> Vec<(Channel, Side)> {
    let mut channels: FxHashMap<Channel, (Ends, Vec<(u32, u32)>)> = FxHashMap::default();
    for (index, message) in trace.messages.iter().enumerate() {
        let (Some(peer), Some(tag)) = (message.peer, message.tag) else { continue };
        let posted = trace.calls[message.lifetime.posted as usize].span.start;
        if !(window.start..window.end).contains(&posted) || !wanted(peer) {
            continue;
        }
        let direction =
            if message.direction == Direction::Send { Direction::Send } else { Direction::Receive };
        let communicator = trace.communicators[message.communicator as usize].id;
        let (ends, messages) = channels
            .entry(Channel { peer, direction, communicator, tag })
            .or_insert_with(|| (Ends { host, large: true, ends: Vec::new() }, Vec::new()));
        messages.push((index as u32, ends.ends.len() as u32));
        if message.direction != Direction::Peek {
            ends.large &= message.bytes >= NEVER_EAGER;
            ends.ends.push(end_of(trace, message, window));
        }
    }
    let sides =
        channels.into_iter().map(|(key, (ends, messages))| (key, Side { ends: ends.into(), messages }));
    sides.sorted_unstable_by_key(|side| side.0).collect()
}

fn end_of(trace: &Trace, message: &Message, window: Span) -> End {
    let relative = |span: Span| {
        Span::new(span.start.saturating_sub(window.start), span.end.saturating_sub(window.start))
    };
    let posted = message.lifetime.posted as usize;
    let completed = message.lifetime.completed.map(|call| call as usize);
    let last = completed.unwrap_or(usize::MAX).min(posted + 64).min(trace.calls.len() - 1);
    let pending = trace.calls.get(posted..=last).filter(|_| message.bytes > ALWAYS_EAGER).unwrap_or(&[]);
    let gaps = pending.windows(2).map(|pair| Span::new(pair[0].span.end, pair[1].span.start));
    let done =
        completed.map(|call| &trace.calls[call]).filter(|call| !call.open && call.span.end <= window.end);
    End {
        posted: trace.calls[posted].span.start - window.start,
        completed: done.map(|call| relative(call.span)),
        absent: gaps.max_by_key(|gap| gap.length()).filter(|gap| gap.length() > BLOCKED).map(relative),
    }
}

/// Something a peer did that a call may have been waiting for.
#[derive(Clone, Copy)]
struct Release {
    call: u32,
    property: Property,
    /// The waiting ends here, and cannot have begun before its start.
    span: Span,
    peer: Option<Rank>,
    doubt: Nanos,
}

/// A received message: when its receive was posted, when it was sent, and its index in the trace.
pub type Delivery = (Nanos, Nanos, u32);

/// Finds one rank's waits for messages.
pub struct Matcher<'a> {
    pub trace: &'a Trace,
    pub host: u64,
    pub window: Span,
    pub clock_error: Nanos,
    /// Ranks without events. Nothing is known of them, so they are never blamed.
    pub traced: &'a RankSet,
}

impl Matcher<'_> {
    pub fn find(
        &self,
        sides: &[(Channel, Side)],
        peers: &BTreeMap<Channel, Arc<Ends>>,
        waits: &mut Waits,
    ) -> Vec<Delivery> {
        let mut receives = vec![false; self.trace.calls.len()];
        let mut releases = Vec::new();
        for message in self.trace.messages.iter().filter(|message| message.direction != Direction::Send) {
            let Some(call) = message.lifetime.completed else { continue };
            receives[call as usize] = true;
            if message.peer.zip(message.tag).is_none() && self.trace.calls[call as usize].open {
                releases.push(self.unanswered(call, Property::LateSender, message.peer));
            }
        }
        let silent = Arc::new(Ends { host: self.host, ..Ends::default() });
        let mut deliveries = Vec::new();
        for (channel, side) in sides.iter().filter(|(channel, _)| self.traced.contains(channel.peer)) {
            let theirs = peers.get(channel).unwrap_or(&silent);
            let doubt = if theirs.host == self.host { 0 } else { self.clock_error };
            let shift = match channel.direction {
                Direction::Send => -channel::offset(&side.ends, &theirs.ends, doubt + JITTER),
                _ => channel::offset(theirs, &side.ends.ends, doubt + JITTER),
            };
            for &(index, place) in &side.messages {
                let message = &self.trace.messages[index as usize];
                let place = place as isize + shift;
                if let Some(other) = channel::at(&theirs.ends, place) {
                    self.note_meeting(message, other, channel.peer, waits);
                    if message.direction == Direction::Receive {
                        deliveries.push((self.posted(message), self.window.start + other.posted, index));
                    }
                }
                let Some(call) = message.lifetime.completed else { continue };
                let pairing =
                    Pairing { message, call, theirs: &theirs.ends, place, peer: channel.peer, doubt };
                self.releases(&pairing, receives[call as usize], &mut releases);
            }
        }
        deliveries.sort_unstable();
        self.resolve(releases, &deliveries, waits);
        deliveries
    }

    fn posted(&self, message: &Message) -> Nanos {
        self.trace.calls[message.lifetime.posted as usize].span.start
    }

    /// If this rank released the peer from a wait, the two were in step then.
    fn note_meeting(&self, message: &Message, other: &End, peer: Rank, waits: &mut Waits) {
        let posted = self.posted(message);
        let could_block = message.direction == Direction::Send || message.bytes > ALWAYS_EAGER;
        let blocked = other
            .completed
            .is_some_and(|call| (call.start..call.end).contains(&(posted - self.window.start)));
        if could_block && blocked {
            waits.in_step.push((Partner::Rank(peer), posted));
        }
    }

    fn unanswered(&self, call: u32, property: Property, peer: Option<Rank>) -> Release {
        Release { call, property, span: self.window, peer, doubt: 0 }
    }

    fn releases(&self, pairing: &Pairing, call_receives: bool, releases: &mut Vec<Release>) {
        let &Pairing { message, call, theirs, place, peer, doubt } = pairing;
        let blocked = &self.trace.calls[call as usize];
        let start = self.window.start;
        let inside =
            |instant: Nanos| instant > blocked.span.start && instant <= blocked.span.end + doubt + JITTER;
        let mut release =
            |property, span| releases.push(Release { call, property, span, peer: Some(peer), doubt });
        let other = channel::at(theirs, place);
        let arrival = other.map(|other| start + other.posted).filter(|&posted| inside(posted));
        let outlasts_window = blocked.open || blocked.span.end > self.window.end;
        let never_came = outlasts_window && place >= theirs.len() as isize;

        let (property, until) = if message.direction != Direction::Send {
            let property =
                if message.tag == Some(NEIGHBOURS) { Property::WaitAtNxN } else { Property::LateSender };
            (property, arrival)
        } else {
            let synchronous = is_synchronous(self.trace, message);
            let slow_alone = !call_receives && blocked.span.length() > BLOCKED;
            if message.tag == Some(NEIGHBOURS) || !(message.bytes > ALWAYS_EAGER || synchronous || slow_alone)
            {
                return;
            }
            let midway = blocked.span.start + blocked.span.length() / 2;
            let is_pending = |other: &End| {
                start + other.posted <= midway && other.completed.is_none_or(|call| start + call.end > midway)
            };
            let room = || {
                self.made_room(theirs, blocked.span).filter(|_| slow_alone && !other.is_some_and(is_pending))
            };
            (Property::LateReceiver, arrival.or_else(room))
        };
        if let Some(until) = until.or(never_came.then_some(self.window.end)) {
            release(property, Span::new(start, until));
        }
        if let Some(absent) = other.and_then(|other| other.absent).filter(|absent| inside(start + absent.end))
        {
            release(Property::WaitForProgress, Span::new(start + absent.start, start + absent.end));
        }
    }

    /// A sender that has run ahead blocks until the receiver takes an earlier message. That shows
    /// as a receive posted shortly before the send returns.
    fn made_room(&self, receives: &[End], blocked: Span) -> Option<Nanos> {
        let before_exit = receives.partition_point(|end| self.window.start + end.posted <= blocked.end);
        let posted = self.window.start + receives[..before_exit].last()?.posted;
        (posted > blocked.start + blocked.length() / 2).then_some(posted)
    }

    /// A call waits for its latest sender, then for its latest receiver, then for progress.
    fn resolve(&self, mut releases: Vec<Release>, deliveries: &[Delivery], waits: &mut Waits) {
        let mut earliest_sent: Vec<Nanos> = deliveries.iter().map(|delivery| delivery.1).collect();
        for index in (1..earliest_sent.len()).rev() {
            earliest_sent[index - 1] = earliest_sent[index - 1].min(earliest_sent[index]);
        }
        releases
            .sort_unstable_by_key(|release| (release.call, release.property, release.span.end, release.peer));
        for of_call in releases.chunk_by(|a, b| a.call == b.call) {
            let mut rest = self.trace.calls[of_call[0].call as usize].span;
            for latest in of_call.chunk_by(|a, b| a.property == b.property).filter_map(<[_]>::last) {
                let span = latest.span.within(rest);
                if span.length() == 0 {
                    continue;
                }
                rest.start = span.end;
                let wait = Wait::new(latest.call, span, latest.property, latest.peer, latest.doubt);
                // Only messages whose receive was not even posted lie unreceived.
                let unposted = deliveries.partition_point(|delivery| delivery.0 < rest.end);
                let overtaken = earliest_sent.get(unposted).filter(|_| wait.property == Property::LateSender);
                let unreceived_from = overtaken.copied().filter(|&sent| sent < span.end);
                waits.push(Wait { unreceived_from, ..wait });
            }
        }
    }
}

/// One of this rank's messages, and where its other end is among the peer's.
struct Pairing<'a> {
    message: &'a Message,
    call: u32,
    theirs: &'a [End],
    place: isize,
    peer: Rank,
    doubt: Nanos,
}

fn is_synchronous(trace: &Trace, message: &Message) -> bool {
    let site = &trace.sites[trace.calls[message.lifetime.posted as usize].site as usize];
    matches!(&*site.call, "MPI_Ssend" | "MPI_Issend")
}
