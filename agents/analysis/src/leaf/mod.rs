//! A leaf's part in the analysis: one method for each round of a step.

mod account;
mod finish;
mod frame;
mod progress;
mod sampled;
mod start;
mod timeline;
mod times;
mod traced;

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{Nanos, Rank, RankSet, Span, Trace};

use self::account::Account;
pub(crate) use self::frame::{Frame, Sum};
use self::progress::Movement;
pub(crate) use self::traced::Losses;
use self::traced::Traced;
use crate::bursts;
use crate::evidence::{Evidence, Run, Tally};
use crate::focus::{ALL_MATCHED, Focus};
use crate::merge::{Least, Merge, Most, Table};
use crate::observation::Observation;
use crate::pace::{Course, Diary};
use crate::protocol::{Mail, Reply, Scope, Timeline, Window};
use crate::strategy::RankDigest;
use crate::waits::blame::Instants;

#[derive(Default)]
pub struct LeafAnalysis {
    size: u32,
    window: Window,
    /// The closed windows, and the open one. An extended window is analysed anew from its start.
    closed: Tally,
    open: Tally,
    ranks: BTreeMap<Rank, RankState>,
    under_review: Vec<(Observation, Traced)>,
    /// The span of the window under review, if it has events.
    events: Option<(Arc<Scope>, Span)>,
    timelines: BTreeMap<Rank, Arc<Timeline>>,
}

#[derive(Default)]
struct RankState {
    closed: Account,
    with_open: Account,
    movement: Movement,
    /// Kept for the ranks that represent the job.
    diary: Option<Diary>,
    finished: Option<Nanos>,
}

impl LeafAnalysis {
    pub fn new(size: u32) -> Self {
        Self { size, ..Self::default() }
    }

    /// What a strategy is told about one of this leaf's ranks.
    pub fn digest(&self, rank: Rank) -> RankDigest {
        let shares = self.ranks.get(&rank).map(|state| state.with_open.shares());
        RankDigest { rank, shares: shares.unwrap_or_default() }
    }

    /// In a large job, most ranks' samples only add to sums over all ranks, so a few are enough.
    pub fn needed_density(&self, rank: Rank) -> f64 {
        let focus = Focus { size: self.size, ..Focus::default() };
        if focus.represents(rank) {
            1.0
        } else {
            (f64::from(ALL_MATCHED) / f64::from(self.size)).clamp(0.05, 1.0)
        }
    }

    pub fn begin(&mut self, window: Window) {
        if window.number != self.window.number {
            self.closed.merge(std::mem::take(&mut self.open));
            self.ranks.values_mut().for_each(|state| state.closed = state.with_open.clone());
        }
        self.window = window;
    }

    pub fn survey(&mut self, observations: Vec<Observation>, clock_error: Nanos) -> Reply {
        let mut reply = Reply::default();
        reply.survey.clock_error = Most(clock_error);
        (self.open, self.events) = (Tally::default(), None);
        let review = |mut seen: Observation| {
            start::add_idle_time_of_late_workers(&mut seen);
            let finished = &mut self.ranks.entry(seen.rank).or_default().finished;
            *finished = finished.or_else(|| finish::instant(&seen));
            reply.survey.longest.merge(Most(seen.span.length()));
            reply.survey.running |= finished.is_none();
            reply.survey.last_finish.merge(Most(finished.unwrap_or(0)));
            let trace = seen.trace.take().filter(|trace| trace.span.within(seen.span).length() > 0);
            let traced = trace
                .map(|trace| Traced::survey(trace, &seen, self.size, &mut reply.survey, &mut reply.mail));
            (seen, traced.unwrap_or_default())
        };
        self.under_review = observations.into_iter().map(review).collect();
        reply
    }

    pub fn announce(&mut self, scope: Arc<Scope>, received: &Mail) -> Mail {
        let mut mail = Mail::default();
        let Some(window) = scope.events else { return mail };
        for (seen, traced) in &mut self.under_review {
            traced.announce(seen, &scope, window, received, &mut mail);
        }
        self.events = Some((scope, window));
        mail
    }

    pub fn blame(&mut self, mut received: Mail) -> Mail {
        let mut mail = Mail::default();
        let Some((scope, window)) = &self.events else { return mail };
        let instants = Instants::new(*window);
        for (seen, traced) in &mut self.under_review {
            traced.find_waits(seen, scope, *window, &mut received);
            traced.complain(seen, scope, &instants, &mut self.open, &mut mail);
        }
        mail
    }

    pub fn judge(&mut self, scope: &Scope, mut received: Mail) -> Evidence {
        let mut evidence = Evidence::default();
        let events = self.events.take().map(|(_, window)| window);
        let kept = self.timelines.values().next().map_or(0, |timeline| timeline.nanos);
        let keep = events.filter(|window| self.window.keep_timeline && window.length() >= kept);
        if keep.is_some() {
            self.timelines.clear();
        }
        let mut extent = bursts::Extent::default();
        for (mut seen, traced) in std::mem::take(&mut self.under_review) {
            seen.span.end = seen.span.end.min(scope.finished.unwrap_or(Nanos::MAX)).max(seen.span.start);
            extent.merge(bursts::Extent::of(&seen, events));
            let (rank, number) = (seen.rank, self.window.number);
            let profiled = scope.focus.profiles(rank);
            let state = self.ranks.entry(rank).or_default();
            state.with_open = state.closed.clone();
            let (split, sites) = sampled::tally(&seen, number, &scope.focus, &mut self.open);
            state.with_open.add_sampled(split, sites.clone());
            crate::openmp::tally(&seen, number, profiled, &mut self.open);
            state.with_open.node.add(&seen, number, profiled, &mut self.open);
            if scope.focus.represents(rank) {
                state.diary.get_or_insert_default().note_samples(&self.window, &seen);
            }

            if let Some(window) = events.filter(|_| seen.span.length() > 0) {
                let frame = frame(number, window, &seen, &traced.trace);
                let is_whole_run = seen.began == Some(seen.span.start) && scope.finished.is_some();
                let frame = if is_whole_run && !scope.is_burst { frame.uncut(window) } else { frame };
                state.diary.iter_mut().for_each(|diary| diary.note_calls(&traced.trace, &frame));
                let inbox = received.ranks.remove(&rank).unwrap_or_default();
                let losses = traced.judge(&seen, scope, &frame, inbox, &mut self.open);
                let whole = frame.whole(seen.threads.len().max(1)).total;
                // A burst of events shows an inner loop at most.
                let (iterations, period) =
                    if scope.is_burst { (0, 0) } else { (frame.iterations, frame.period) };
                let losses = if scope.is_burst { bursts::own_losses(losses, &sites) } else { losses };
                state.with_open.add_traced(whole, iterations, losses);
                evidence.progress.iterations.add(iterations.min(1 << 10), 1);
                evidence.progress.period.merge((period, u64::from(period > 0)));
            }
            if let Some(window) = keep.filter(|_| profiled || self.size <= MOST_TIMELINES) {
                self.timelines.insert(rank, Arc::new(traced.timeline(rank, window)));
            }
            state.movement.update(&seen, traced.awaited(), profiled, &mut evidence);
            state.with_open.enter(rank, seen.host, &scope.focus, &mut evidence);
            state.with_open.node.enter(&seen, 1.0 - state.with_open.mpi_share(), &mut evidence.node);
            enter_standing(seen, &mut evidence);
        }
        if scope.is_burst {
            self.open.set_aside_as_burst(extent);
        }
        evidence.coverage.clock_error = Most(scope.clock_error);
        evidence.tally.merge(self.closed.clone());
        evidence.tally.merge(self.open.clone());
        list_modules(&mut evidence);
        evidence
    }

    pub fn courses(&self) -> BTreeMap<Rank, Arc<Course>> {
        let diaries = self.ranks.iter().filter_map(|(&rank, state)| Some((rank, state.diary.as_ref()?)));
        diaries.map(|(rank, diary)| (rank, Arc::new(diary.course()))).collect()
    }

    pub fn timelines(&self) -> BTreeMap<Rank, Arc<Timeline>> {
        self.timelines.clone()
    }
}

/// A larger job's timeline has only the ranks that send their stacks.
const MOST_TIMELINES: u32 = 256;

fn frame(number: u32, window: Span, seen: &Observation, trace: &Trace) -> Frame {
    if trace.span.length() == 0 {
        Frame::plain(number, seen.span, seen.span.length())
    } else {
        Frame::of_iterations(number, window, seen.span.length(), trace)
    }
}

/// Enters what the probes themselves keep totals of.
fn enter_standing(seen: Observation, evidence: &mut Evidence) {
    evidence.ranks.insert(seen.rank);
    evidence.threads.merge(Most(seen.threads.len() as u32));
    evidence.cost.merge(seen.cost);
    evidence.run.merge(Run {
        began: seen.began.map(Least),
        last_finish: Most(seen.finished.unwrap_or(0)),
        finished: seen.finished.map(|_| RankSet::one(seen.rank)).unwrap_or_default(),
        cores: [(seen.host, Most(seen.cores))].into(),
    });
    for (site, totals) in seen.totals.into_iter().filter(|(_, totals)| totals.count > 0) {
        let (sum, ranks): &mut (_, RankSet) = evidence.calls.entry(site).or_default();
        Merge::merge(sum, totals);
        ranks.insert(seen.rank);
    }
}

fn list_modules(evidence: &mut Evidence) {
    let Some(rank) = evidence.ranks.first() else { return };
    let modules: std::collections::BTreeSet<_> = evidence.addresses().map(|address| address.module).collect();
    evidence.modules = modules.into_iter().map(|module| (module, Least(rank))).collect();
}
