//! Pairs the sends of a channel with its receives.
//!
//! Messages of one channel arrive in order, but nobody knows how many were under way when the
//! window opened. Time fixes that one number: no receive ends before its send begins.

use rankscope_data::{Direction, Nanos, Rank, Span};
use serde::{Deserialize, Serialize};

/// One rank's side of the messages that share an envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Channel {
    pub peer: Rank,
    /// `Send` or `Receive`.
    pub direction: Direction,
    pub communicator: u64,
    pub tag: i32,
}

impl Channel {
    /// The same channel as the peer sees it.
    pub fn mirrored(self, rank: Rank) -> Self {
        let direction = if self.direction == Direction::Send { Direction::Receive } else { Direction::Send };
        Self { peer: rank, direction, ..self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    pub host: u64,
    /// Whether every message is too large for any MPI to buffer.
    pub large: bool,
    pub ends: Vec<End>,
}

/// One end of a message. Times count from the window's start, which keeps them short on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub posted: Nanos,
    /// The call that completed it within the window.
    pub completed: Option<Span>,
    /// The longest time outside MPI while it was pending.
    pub absent: Option<Span>,
}

/// How many messages a stream is searched for having in flight.
const DEEPEST_PIPELINE: isize = 64;

/// Receive `i` takes send `i + offset`.
pub fn offset(sends: &Ends, receives: &[End], clock_error: Nanos) -> isize {
    let exits = || receives.iter().enumerate().filter_map(|(i, end)| Some((i as isize, end.completed?.end)));
    let sent_by = |exit: Nanos| sends.ends.partition_point(|send| send.posted <= exit) as isize;
    let Some(causal) = exits().map(|(i, exit)| sent_by(exit) - 1 - i).min() else { return 0 };

    // A clock error can put a send just after the end of its receive. Some receive follows its
    // send closely, so the offset whose closest pair is nearest to zero is the true one.
    let closest = |offset: isize| {
        let pairs =
            exits().filter_map(|(i, exit)| Some(exit as i64 - at(&sends.ends, i + offset)?.posted as i64));
        pairs.min()
    };
    let spare = closest(causal).unwrap_or(i64::MAX);
    let next_is_tighter = closest(causal + 1).is_some_and(|gap| -gap <= clock_error as i64 && -gap < spare);
    let tightest = causal + isize::from(next_is_tighter);

    if !sends.large {
        return tightest;
    }
    let offset = deepen(&sends.ends, receives, tightest, clock_error);
    offset - isize::from(is_doubtful(&sends.ends, receives, offset))
}

/// If the sender never runs out of pending sends, a send that falls within a receive may be a later
/// message's. It is believed only where the wait for it is much longer than the rest of the call.
fn is_doubtful(sends: &[End], receives: &[End], offset: isize) -> bool {
    let drains = |pair: &[End]| pair[0].completed.is_some_and(|call| call.end <= pair[1].posted);
    let calls = receives
        .iter()
        .enumerate()
        .filter_map(|(i, end)| Some((end.completed?, at(sends, i as isize + offset)?.posted)));
    let (waited, rest) =
        calls.filter(|(call, sent)| *sent > call.start).fold((0, 0), |(waited, rest), (call, sent)| {
            (waited + sent - call.start, rest + call.end.saturating_sub(sent))
        });
    sends.len() > 4 && !sends.windows(2).any(drains) && waited < 3 * rest
}

/// A stream always has messages in flight, so the tightest offset pairs each receive with a send
/// that is too new. It shows in senders that stay blocked after their message was received.
fn deepen(sends: &[End], receives: &[End], tightest: isize, clock_error: Nanos) -> isize {
    let pairs = |offset: isize| {
        let sent = sends.iter().enumerate().filter_map(|(i, send)| Some((i as isize, send.completed?)));
        sent.filter_map(move |(i, blocked)| Some((blocked, at(receives, i - offset)?)))
    };
    let possible =
        |offset: &isize| pairs(*offset).all(|(send, receive)| send.end + clock_error >= receive.posted);
    let explains_senders = |offset: &isize| {
        let (blocked, unexplained) =
            pairs(*offset).fold((0, 0), |(blocked, unexplained), (send, receive)| {
                let received = receive.completed.map_or(Nanos::MAX, |call| call.end + clock_error);
                (blocked + send.length(), unexplained + send.end.saturating_sub(send.start.max(received)))
            });
        unexplained * 3 <= blocked
    };
    (tightest - DEEPEST_PIPELINE..=tightest)
        .rev()
        .take_while(possible)
        .find(explains_senders)
        .unwrap_or(tightest)
}

pub fn at(ends: &[End], index: isize) -> Option<&End> {
    ends.get(usize::try_from(index).ok()?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn end(posted: Nanos, exit: Nanos) -> End {
        End { posted, completed: Some(Span::new(posted, exit)), absent: None }
    }

    #[test]
    fn a_stream_of_large_messages_is_not_paired_with_its_newest_sends() {
        // Four in flight: when receive k ends, the sender posts k + 4 and waits for k + 1.
        let receives: Vec<End> = (4..40).map(|k| end(k * 100, k * 100 + 99)).collect();
        let send = |k: u64| End {
            posted: (k - 3) * 100 + 2,
            completed: Some(Span::new(k * 100 + 3, k * 100 + 101)),
            absent: None,
        };
        let sends = Ends { host: 0, large: true, ends: (7..40).map(send).collect() };
        assert_eq!(offset(&sends, &receives, 0), -3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]
        #[test]
        fn the_offset_is_found_wherever_the_window_opens(
            gaps in prop::collection::vec((100u64..900, 0u64..900), 12..40),
            unseen_sends in 0usize..4,
            unseen_receives in 0usize..4,
            skew in 0u64..20,
        ) {
            let (mut sends, mut receives, mut sent, mut received) = (vec![], vec![], 0, 0);
            for (index, &(send_gap, receive_gap)) in gaps.iter().enumerate() {
                // Every third receive has to wait, which is what anchors the channel.
                sent = if index % 3 == 0 { sent.max(received + receive_gap) } else { sent } + send_gap;
                let posted = received + receive_gap;
                received = posted.max(sent) + 5;
                sends.push(end(sent + skew, sent + skew + 1));
                receives.push(end(posted, received));
            }
            let sends = Ends { host: 0, large: false, ends: sends.split_off(unseen_sends) };
            let found = offset(&sends, &receives[unseen_receives..], 20);
            prop_assert_eq!(found, unseen_receives as isize - unseen_sends as isize);
        }
    }
}
