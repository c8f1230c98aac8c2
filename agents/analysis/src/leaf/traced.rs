//! One rank's events, from the survey of a window to its verdict.

use std::collections::BTreeSet;

use itertools::Itertools;
use rankscope_data::{Nanos, Rank, RankSet, Site, Span, Trace};

use super::frame::Frame;
use crate::amount::ratio;
use crate::evidence::{Tally, parts};
use crate::focus::MOST_PEERS;
use crate::merge::{Least, Merge, Most};
use crate::observation::Observation;
use crate::property::Property;
use crate::protocol::{Group, Inbox, Mail, Scope, Survey};
use crate::waits::blame::{History, Instants};
use crate::waits::channel::Channel;
use crate::waits::collectives::{self, Sequence};
use crate::waits::messages::{self, Delivery, Matcher, Side};
use crate::waits::{Waits, loops, one_sided};

/// How many of a suspect's peers are heard as witnesses.
const WITNESSES: usize = 8;

/// A rank's own losses: at a site in all, or to one property.
pub type Losses = Vec<((Site, Option<Property>), Nanos)>;

#[derive(Default)]
pub struct Traced {
    pub trace: Trace,
    sequences: Vec<Sequence>,
    sides: Vec<(Channel, Side)>,
    pub waits: Waits,
    pub deliveries: Vec<Delivery>,
    /// The peers on this rank's own host.
    pub near: RankSet,
    /// For a rank with OpenMP threads: at each instant, the one that holds the rank up.
    critical_path: Option<Vec<rankscope_data::Sample>>,
}

impl Traced {
    pub fn survey(
        mut trace: Trace,
        seen: &Observation,
        size: u32,
        survey: &mut Survey,
        mail: &mut Mail,
    ) -> Self {
        messages::add_neighbour_messages(&mut trace);
        super::finish::add_barrier(&mut trace, size);
        let span = trace.span.within(seen.span);
        survey.latest_start.merge(Most(span.start));
        survey.earliest_end.merge(Some(Least(span.end)));
        survey.traced.insert(seen.rank);
        one_sided::publish(&trace, seen.rank, size, &mut survey.notices);

        let peers: BTreeSet<Rank> =
            trace.messages.iter().filter_map(|message| message.peer).unique().take(MOST_PEERS + 1).collect();
        if peers.len() > MOST_PEERS {
            survey.hubs.insert(seen.rank);
        }
        let inside: Nanos = trace.calls.iter().map(|call| call.inside).sum();
        let unseen = trace.calls.first().map_or(span.end, |call| call.span.start);
        let known = Span::new(unseen, span.end).length();
        let useful = parts(ratio(known.saturating_sub(inside), known));
        survey.busiest.insert((useful, seen.rank, peers.into_iter().take(WITNESSES).collect()));

        let sequences = collectives::sequences(&trace, seen.rank, seen.host);
        for sequence in &sequences {
            let reference = Some(Least(sequence.own.clone()));
            group(mail, &trace, sequence).reference.merge(reference);
        }
        Self { trace, sequences, critical_path: crate::openmp::critical_path(seen), ..Self::default() }
    }

    /// Sends this rank's ends of messages and its arrivals at collectives.
    pub fn announce(
        &mut self,
        seen: &Observation,
        scope: &Scope,
        window: Span,
        received: &Mail,
        mail: &mut Mail,
    ) {
        let focus = &scope.focus;
        let matched = focus.matches(seen.rank);
        self.sides = messages::sides(&self.trace, seen.host, window, |peer| matched || focus.matches(peer));
        for (channel, side) in self.sides.iter().filter(|(channel, _)| focus.matches(channel.peer)) {
            mail.ranks
                .entry(channel.peer)
                .or_default()
                .ends
                .insert(channel.mirrored(seen.rank), side.ends.clone());
        }
        for sequence in &mut self.sequences {
            let id = self.trace.communicators[sequence.communicator as usize].id;
            let Some(Least(reference)) = received.groups.get(&id).and_then(|group| group.reference.as_ref())
            else {
                continue;
            };
            sequence.line_up(reference, scope.clock_error);
            sequence.announce(
                &self.trace,
                reference,
                window,
                &mut group(mail, &self.trace, sequence).arrivals,
            );
        }
    }

    pub fn find_waits(&mut self, seen: &Observation, scope: &Scope, window: Span, received: &mut Mail) {
        let (trace, clock_error) = (&self.trace, scope.clock_error);
        let Inbox { ends, .. } = received.ranks.remove(&seen.rank).unwrap_or_default();
        self.near =
            ends.iter().filter(|(_, ends)| ends.host == seen.host).map(|(channel, _)| channel.peer).collect();
        let sides = std::mem::take(&mut self.sides);
        if scope.focus.matches(seen.rank) {
            let matcher = Matcher { trace, host: seen.host, window, clock_error, traced: &scope.traced };
            self.deliveries = matcher.find(&sides, &ends, &mut self.waits);
        }
        for sequence in &self.sequences {
            if let Some(group) = received.groups.get(&trace.communicators[sequence.communicator as usize].id)
            {
                sequence.find_waits(trace, &group.arrivals, window, clock_error, &mut self.waits);
            }
        }
        one_sided::find_waits(trace, seen.rank, &scope.notices, clock_error, &mut self.waits);
        self.waits.settle();
    }

    fn history<'a>(&'a self, seen: &'a Observation, scope: &Scope) -> History<'a> {
        History {
            rank: seen.rank,
            trace: &self.trace,
            waits: &self.waits,
            samples: self
                .critical_path
                .as_ref()
                .or(seen.leading_thread().map(|thread| &thread.samples))
                .map_or(&[], |samples| samples),
            group: scope.focus.group(seen.rank),
            matched: scope.focus.matches(seen.rank),
        }
    }

    pub fn complain(
        &self,
        seen: &Observation,
        scope: &Scope,
        instants: &Instants,
        tally: &mut Tally,
        mail: &mut Mail,
    ) {
        self.history(seen, scope).complain(instants, scope.focus.profiles(seen.rank), tally, mail);
    }

    /// Answers the complaints about this rank, and adds its times to the tally.
    pub fn judge(
        &self,
        seen: &Observation,
        scope: &Scope,
        frame: &Frame,
        inbox: Inbox,
        tally: &mut Tally,
    ) -> Losses {
        let loops = loops::find(&self.trace);
        self.history(seen, scope).answer(inbox.complaints, &loops, tally);
        tally.dropped_events += self.trace.dropped;
        tally.traced.whole.merge(frame.whole(seen.threads.len().max(1)));
        self.tally_traffic(seen.rank, scope, frame, tally);
        let mut losses = self.tally_sites(seen, frame, &loops, tally);
        losses.extend(self.tally_waits(seen, scope, frame, tally));
        losses
    }

    /// The peers that this rank's open calls wait for.
    pub fn awaited(&self) -> RankSet {
        let is_open = |call: Option<u32>| call.is_some_and(|call| self.trace.calls[call as usize].open);
        let messages = self.trace.messages.iter().filter(|message| is_open(message.lifetime.completed));
        let mut awaited: RankSet = messages.filter_map(|message| message.peer).take(MOST_PEERS).collect();
        for collective in
            self.trace.collectives.iter().filter(|collective| is_open(collective.lifetime.completed))
        {
            awaited.add(&self.trace.communicators[collective.communicator as usize].members);
        }
        awaited
    }
}

fn group<'a>(mail: &'a mut Mail, trace: &Trace, sequence: &Sequence) -> &'a mut Group {
    let communicator = &trace.communicators[sequence.communicator as usize];
    mail.groups
        .entry(communicator.id)
        .or_insert_with(|| Group { members: communicator.members.clone(), ..Group::default() })
}
