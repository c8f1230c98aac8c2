//! Finds collectives written by hand: one buffer sent to, or a message taken from, every other
//! member of a communicator in a row.

use itertools::Itertools;
use rankscope_data::{Direction, Message, Span, Trace};

/// Among fewer ranks, an exchange with neighbours also reaches everyone.
const FEWEST_MEMBERS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The site that posts the messages.
    pub site: u32,
    pub members: u64,
    /// From posting the first message to completing the last.
    pub span: Span,
}

pub fn find(trace: &Trace) -> Vec<Loop> {
    let site = |message: &Message| trace.calls[message.lifetime.posted as usize].site;
    let alike = |a: &Message, b: &Message| {
        (site(a), a.direction, a.communicator) == (site(b), b.direction, b.communicator)
            && (a.direction != Direction::Send || a.buffer == b.buffer)
    };
    let mut loops = Vec::new();
    for mut run in trace.messages.chunk_by(alike).filter(|run| super::messages::is_own(&run[0])) {
        let members = trace.communicators[run[0].communicator as usize].members.len() as usize;
        while members >= FEWEST_MEMBERS && run.len() >= members - 1 {
            let round = &run[..members - 1];
            // A loop goes through the ranks in order; a master serves them as they come.
            let turn = round.iter().tuple_windows().position(|(a, b)| a.peer >= b.peer);
            if turn.is_none() {
                let last = round
                    .iter()
                    .map(|message| message.lifetime.completed.unwrap_or(message.lifetime.posted))
                    .max();
                let start = trace.calls[round[0].lifetime.posted as usize].span.start;
                let end = last.map_or(start, |call| trace.calls[call as usize].span.end);
                loops.push(Loop {
                    site: site(&round[0]),
                    members: members as u64,
                    span: Span::new(start, end),
                });
            }
            run = &run[turn.map_or(members - 1, |turn| turn + 1)..];
        }
    }
    loops
}

/// The loops that overlap a span, each with the length of the overlap.
pub fn overlapping(loops: &[Loop], span: Span) -> impl Iterator<Item = (&Loop, u64)> {
    let first = loops.partition_point(|found| found.span.end <= span.start);
    let during = loops[first..].iter().take_while(move |found| found.span.start < span.end);
    during.map(move |found| (found, found.span.within(span).length()))
}
