//! Answers the frontend's orders.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use rankscope_analysis::LeafAnalysis;
use rankscope_analysis::merge::{Merge, Table};
use rankscope_analysis::observation::Observation;
use rankscope_analysis::protocol::{self, Order, PostOffice, Reply, Request, Window};
use rankscope_analysis::strategy::{Digest, RankWish, Wish};
use rankscope_data::{Rank, RankSet, Span};
use rankscope_script::{ScriptError, Strategy};
use rankscope_tree::{Clock, Port};

use crate::{Analysis, Source};

/// Serves until the frontend closes the tree or is lost.
pub fn serve(source: impl Source, mut port: Port<Analysis>) {
    let ranks = source.ranks();
    port.ready(ranks.clone());
    let mut leaf = Leaf {
        source,
        ranks,
        office: PostOffice::default(),
        analysis: LeafAnalysis::default(),
        strategy: None,
        wishes: BTreeMap::new(),
        next_poll: Instant::now(),
    };
    while let Ok(request) = port.receive(leaf.next_poll.saturating_duration_since(Instant::now())) {
        if let Some(request) = request {
            let reply = leaf.answer(request, port.clock());
            port.reply(reply);
        }
        leaf.poll_if_due();
    }
    leaf.source.rest();
}

struct Leaf<S> {
    source: S,
    ranks: RankSet,
    office: PostOffice,
    analysis: LeafAnalysis,
    strategy: Option<Result<Strategy, ScriptError>>,
    wishes: BTreeMap<Rank, RankWish>,
    next_poll: Instant,
}

impl<S: Source> Leaf<S> {
    fn poll_if_due(&mut self) {
        if Instant::now() >= self.next_poll {
            let pause = self.source.poll();
            self.next_poll = Instant::now() + pause;
        }
    }

    fn answer(&mut self, Request { order, mail }: Request, clock: Clock) -> Reply {
        let mail = self.office.collect(mail, &order);
        let mut reply = Reply::default();
        match order {
            Order::Describe => reply.job = self.source.describe(),
            Order::Search { size, script } => {
                (self.analysis, self.strategy) = (LeafAnalysis::new(size), Some(Strategy::compile(script)));
                self.source.reset();
            }
            Order::Propose(job) => match self.propose(&job) {
                Ok(wish) => reply.wish = wish,
                Err(error) => reply.errors = [error.to_string()].into(),
            },
            Order::Prepare(probes) => self.source.prepare(&probes, &self.wishes),
            Order::Begin(window) => {
                let probe_until = window.probe_until.map(|instant| clock.to_local(instant));
                self.source.begin(
                    &Window { start: clock.to_local(window.start), probe_until, ..window.clone() },
                    &self.wishes,
                );
                self.analysis.begin(window);
                self.next_poll = Instant::now();
            }
            Order::Survey(end) => {
                let mut observations = self.source.observe(clock.to_local(end));
                observations.iter_mut().for_each(|seen| to_root(seen, clock));
                reply = self.analysis.survey(observations, clock.error());
            }
            Order::Match(scope) => reply.mail = self.analysis.announce(scope, &mail),
            Order::Blame => reply.mail = self.analysis.blame(mail),
            Order::Judge(scope) => {
                let mut evidence = self.analysis.judge(&scope, mail);
                evidence.coverage.merge(self.source.coverage());
                reply.evidence = Some(Box::new(evidence));
            }
            Order::Review { end, size } => {
                let Ok(reviewed) = protocol::review(end, size, |request| {
                    self.poll_if_due();
                    Ok::<_, Infallible>(self.answer(request, clock))
                });
                reply = reviewed;
            }
            Order::Rest => self.source.rest(),
            Order::Resolve(wanted) => {
                let addresses: Vec<_> = wanted.into_values().flatten().collect();
                let symbols = self.source.resolve(&addresses);
                reply.symbols = addresses.into_iter().zip(symbols.into_iter().map(Into::into)).collect();
            }
            Order::Timeline => reply.timelines = self.analysis.timelines(),
            Order::Pace => reply.courses = self.analysis.courses(),
            Order::Snapshot => {
                for (rank, state, frames) in self.source.snapshot() {
                    reply.snapshot.add((frames, state), (RankSet::one(rank), 1));
                }
            }
        }
        self.office.hold_local(&mut reply.mail, &self.ranks);
        reply
    }

    fn propose(&mut self, job: &Arc<Digest>) -> Result<Option<Wish>, ScriptError> {
        let Some(strategy) = &self.strategy else { return Ok(None) };
        let analysis = &self.analysis;
        let plan =
            strategy.as_ref().map_err(Clone::clone)?.plan(job, &self.ranks, |rank| analysis.digest(rank))?;
        self.wishes = plan.ranks;
        self.source.spare(&job.culprits);
        for (&rank, wish) in self.wishes.iter_mut().filter(|(rank, _)| !job.culprits.contains(**rank)) {
            wish.density *= analysis.needed_density(rank);
        }
        Ok(plan.wish)
    }
}

fn to_root(seen: &mut Observation, clock: Clock) {
    let convert = |span: &mut Span| *span = Span::new(clock.to_root(span.start), clock.to_root(span.end));
    convert(&mut seen.span);
    seen.began.iter_mut().chain(&mut seen.finished).for_each(|instant| *instant = clock.to_root(*instant));
    for sample in seen.threads.iter_mut().flat_map(|thread| &mut thread.samples) {
        convert(&mut sample.span);
        sample.at = clock.to_root(sample.at);
    }
    if let Some(trace) = &mut seen.openmp {
        convert(&mut trace.span);
        trace.events.iter_mut().for_each(|event| event.at = clock.to_root(event.at));
    }
    if let Some(trace) = &mut seen.trace {
        convert(&mut trace.span);
        trace.calls.iter_mut().for_each(|call| convert(&mut call.span));
    }
}
