//! Wait states: who waited, for whom and how long, in a window that was opened mid-run.

pub mod blame;
pub mod channel;
pub mod collectives;
pub mod loops;
pub mod messages;
pub mod one_sided;

use rankscope_data::{Nanos, Rank, Span};

use crate::property::Property;

/// A part of one call that was spent waiting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    /// Index into the trace's calls.
    pub call: u32,
    pub span: Span,
    pub property: Property,
    /// Absent if the window closed before it was known who would come.
    pub culprit: Option<Rank>,
    /// The bound on the error of the span's end.
    pub doubt: Nanos,
    /// From when another message lay unreceived meanwhile.
    pub unreceived_from: Option<Nanos>,
}

impl Wait {
    pub fn new(call: u32, span: Span, property: Property, culprit: Option<Rank>, doubt: Nanos) -> Self {
        Self { call, span, property, culprit, doubt, unreceived_from: None }
    }

    /// The wait's time by property.
    pub fn parts(&self) -> impl Iterator<Item = (Property, Span)> {
        let Span { start, end } = self.span;
        let turn = self.unreceived_from.map_or(end, |from| from.clamp(start, end));
        [(self.property, Span::new(start, turn)), (Property::WrongOrder, Span::new(turn, end))]
            .into_iter()
            .filter(|(_, span)| span.length() > 0)
    }
}

/// Someone whom a rank was in step with, as one had just released the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Partner {
    Rank(Rank),
    /// Index into the trace's communicators.
    Communicator(u32),
}

/// One rank's waits in a window.
#[derive(Debug, Default)]
pub struct Waits {
    pub waits: Vec<Wait>,
    pub in_step: Vec<(Partner, Nanos)>,
}

impl Waits {
    pub fn push(&mut self, wait: Wait) {
        if wait.span.length() > 0 {
            self.in_step.extend(wait.culprit.map(|rank| (Partner::Rank(rank), wait.span.end)));
        }
        // Anything shorter cannot be told from the transfer, nor removed by the user.
        if wait.span.length() > JITTER {
            self.waits.push(wait);
        }
    }

    /// Puts the waits in order, and cuts those of a call that completes several kinds of request
    /// so that no time counts twice.
    pub fn settle(&mut self) {
        self.in_step.sort_unstable();
        self.waits.sort_by_key(|wait| (wait.call, wait.span.end));
        let mut previous = (u32::MAX, 0);
        self.waits.retain_mut(|wait| {
            if wait.call == previous.0 {
                wait.span.start = wait.span.start.max(previous.1);
            }
            previous = (wait.call, wait.span.end);
            wait.span.length() > 0
        });
    }

    /// The last instant, up to `before`, at which this rank was in step with the partner.
    pub fn last_in_step(&self, partner: Partner, before: Nanos) -> Option<Nanos> {
        let after = self.in_step.partition_point(|&entry| entry <= (partner, before));
        self.in_step[..after].last().filter(|entry| entry.0 == partner).map(|entry| entry.1)
    }
}

/// Even on one host, two ranks' timestamps agree no better than this.
const JITTER: Nanos = rankscope_data::MICROSECOND;
