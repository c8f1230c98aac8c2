//! Plays the probe's events back in order, and settles accounts each time the team has met.
//!
//! In one such instance, a thread's waiting is imbalance as far as it had less to do than the
//! busiest thread. The rest, which even that one has, is overhead.

use rankscope_data::{Activity, Construct, MICROSECOND, Nanos, OpenMpStep, Span, seconds};

use super::ThreadProperty::{self, Contention, Imbalance, Overhead, Serial};
use super::instances::Instance;
use super::team::{PRIMARY, Team};
use super::{Comparison, Entry, Ledger, Spot};
use crate::amount::ratio;
use crate::leaf::{Frame, Sum};
use crate::observation::samples_in;

/// The end of a `taskwait` ends an instance that is at least this long.
const LONG_INSTANCE: Nanos = 100 * MICROSECOND;
/// A lock that takes this long to get was not free.
const LONG_WAIT: Nanos = MICROSECOND;
/// Threads with equal work differ by less than this, through their caches and the probe.
const JITTER: Nanos = MICROSECOND / 2;
/// A burst says nothing about instances of which fewer than this would fill it: the runtime's start,
/// or a moment in which a thread had no core.
const FEWEST_IN_BURST: u64 = 20;
/// What meeting may cost, even with sleeping threads: once, and for each of them. A longer delay
/// is not the runtime's doing, but that of a thread which had no core.
const MEETING: (Nanos, Nanos) = (100 * MICROSECOND, 10 * MICROSECOND);

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Call { site: usize, since: Nanos },
    Region,
    Task,
}

#[derive(Clone, Default)]
struct Thread {
    levels: Vec<Level>,
    since: Nanos,
    in_single: bool,
    holding_since: Nanos,
    holds: bool,
    has_arrived: bool,
    /// In this instance: all but waiting for the team, the part of it in `single`, and that waiting by site.
    busy: Nanos,
    alone: Nanos,
    waited: Vec<(usize, Nanos)>,
}

pub struct Replay<'t, 'a> {
    team: &'t Team<'a>,
    spots: &'t [Spot],
    frame: Frame,
    /// Whether all happens within one region, whose start was not seen.
    enduring: bool,
    /// Whether the events cover too little of their window to stand for it.
    pub is_burst: bool,
    threads: Vec<Thread>,
    /// The site of the open region.
    region: Option<usize>,
    met: Nanos,
    /// The thread that last gave up a lock, and when it had it.
    last_hold: (usize, Span),
    /// By site and property. The last site stands for the code outside regions.
    losses: Vec<[(Sum, Comparison<'a>); 4]>,
    calls: Vec<u64>,
    idle: Nanos,
}

impl<'t, 'a> Replay<'t, 'a> {
    pub fn new(team: &'t Team<'a>, spots: &'t [Spot], frame: Frame, enduring: bool) -> Self {
        let met = frame.span.start;
        Self {
            team,
            spots,
            frame,
            enduring,
            is_burst: false,
            threads: vec![Thread { since: met, holding_since: met, ..Thread::default() }; team.threads.len()],
            region: None,
            met,
            last_hold: Default::default(),
            losses: (0..=spots.len()).map(|_| Default::default()).collect(),
            calls: vec![0; spots.len() + 1],
            idle: 0,
        }
    }

    fn construct(&self, site: usize) -> Construct {
        self.spots[site].map_or(Construct::Other, |spot| spot.0)
    }

    pub fn step(&mut self, thread: usize, now: Nanos, step: OpenMpStep) {
        self.catch_up(thread, now);
        match step {
            OpenMpStep::Call(site) => self.call(thread, site.into(), now),
            OpenMpStep::Return(result) => {
                let is_call = |level: &mut Level| matches!(level, Level::Call { .. });
                if let Some(Level::Call { site, since }) = self.threads[thread].levels.pop_if(is_call) {
                    self.leave(thread, site, Span::new(since, now), result);
                }
            }
            OpenMpStep::BeginRegion => self.threads[thread].levels.push(Level::Region),
            OpenMpStep::BeginTask => self.threads[thread].levels.push(Level::Task),
            OpenMpStep::End => {
                let own = &mut self.threads[thread];
                own.in_single &= own.levels.pop() != Some(Level::Region);
            }
        }
    }

    fn call(&mut self, thread: usize, site: usize, now: Nanos) {
        self.calls[site] += 1;
        let construct = self.construct(site);
        if construct == Construct::Parallel && thread == PRIMARY && self.region.is_none() {
            self.end_serial(now);
            self.region = Some(site);
        }
        let own = &mut self.threads[thread];
        own.levels.push(Level::Call { site, since: now });
        own.has_arrived |= construct == Construct::Barrier;
        own.in_single &= !matches!(construct, Construct::Barrier | Construct::SingleEnd | Construct::Loop);
        if construct == Construct::Release {
            own.holds = false;
            self.last_hold = (thread, Span::new(own.holding_since, now));
        }
    }

    fn leave(&mut self, thread: usize, site: usize, call: Span, result: bool) {
        match self.construct(site) {
            Construct::Parallel if thread == PRIMARY && self.threads[thread].levels.is_empty() => {
                self.settle(call.end, false);
                self.region = None;
            }
            // The first to leave a barrier shows that all have come.
            Construct::Barrier if self.threads[thread].has_arrived => {
                self.settle(call.end, true);
                self.threads.iter_mut().for_each(|thread| thread.has_arrived = false);
            }
            Construct::Taskwait if call.end - self.met >= LONG_INSTANCE => self.settle(call.end, false),
            Construct::Single => self.threads[thread].in_single = result,
            construct if construct.excludes() && (self.enduring || self.region.is_some()) => {
                let (holder, hold) = self.hold_before(thread, call);
                (self.threads[thread].holding_since, self.threads[thread].holds) = (call.end, true);
                let property = match construct {
                    _ if holder == thread || hold.end < call.start => Overhead,
                    Construct::Ordered => Serial,
                    _ => Contention,
                };
                self.lose(site, property, call, call.length());
                let held = samples_in(&self.team.threads[holder].samples, hold.within(call));
                self.losses[site][property as usize].1.late.extend(held.filter(|_| property != Overhead));
            }
            _ => {}
        }
    }

    /// Who had the lock that a call has taken, and when. A release is noted when it is over, so one
    /// that wakes the waiting thread may be yet to come.
    fn hold_before(&self, taker: usize, call: Span) -> (usize, Span) {
        let is_unexplained =
            call.length() >= LONG_WAIT && (self.last_hold.0 == taker || self.last_hold.1.end < call.start);
        let holders = self.threads.iter().enumerate().filter(|&(index, other)| index != taker && other.holds);
        let holder = is_unexplained.then(|| holders.max_by_key(|(_, other)| other.holding_since)).flatten();
        holder.map_or(self.last_hold, |(index, other)| (index, Span::new(other.holding_since, call.end)))
    }

    /// Accounts for what a thread has done since its last event.
    fn catch_up(&mut self, thread: usize, now: Nanos) {
        use Construct::{Barrier, Parallel, Reduction, Single, SingleEnd, Taskwait};
        let span = Span::new(std::mem::replace(&mut self.threads[thread].since, now), now);
        if !self.enduring && self.region.is_none() {
            return;
        }
        let level = self.threads[thread].levels.last().copied();
        let waits_at = match level {
            Some(Level::Call { site, .. }) => match self.construct(site) {
                Parallel | Barrier | Reduction | Taskwait | Single | SingleEnd => Some(site),
                construct if construct.excludes() => None,
                _ => {
                    self.lose(site, Overhead, span, span.length());
                    None
                }
            },
            Some(Level::Region | Level::Task) => None,
            None => self.region,
        };
        let own = &mut self.threads[thread];
        match waits_at {
            Some(site) => match own.waited.iter_mut().find(|waited| waited.0 == site) {
                Some(waited) => waited.1 += span.length(),
                None => own.waited.push((site, span.length())),
            },
            None => {
                own.busy += span.length();
                own.alone += if own.in_single && level != Some(Level::Task) { span.length() } else { 0 };
            }
        }
    }

    fn lose(&mut self, site: usize, property: ThreadProperty, span: Span, nanos: Nanos) {
        if nanos > 0 {
            self.idle += nanos;
            self.frame.add(&mut self.losses[site][property as usize].0, span, ratio(nanos, span.length()));
        }
    }

    fn end_serial(&mut self, now: Nanos) {
        let (span, outside) = (Span::new(std::mem::replace(&mut self.met, now), now), self.spots.len());
        self.threads.iter_mut().for_each(|thread| thread.since = now);
        self.lose(outside, Serial, span, span.length() * (self.threads.len() as u64 - 1));
        let code = samples_in(&self.team.threads[PRIMARY].samples, span);
        self.losses[outside][Serial as usize].1.late.extend(code);
    }

    fn settle(&mut self, now: Nanos, at_barrier: bool) {
        let everyone = 0..self.threads.len();
        everyone.clone().for_each(|thread| self.catch_up(thread, now));
        let span = Span::new(std::mem::replace(&mut self.met, now), now);
        let busy = |thread: &usize| self.threads[*thread].busy;
        let (late, early) = (everyone.clone().max_by_key(busy), everyone.clone().min_by_key(busy));
        let (late, early) = (late.unwrap_or(PRIMARY), early.unwrap_or(PRIMARY));
        let most = busy(&late);
        // gcc's `master` calls nothing; it shows as a barrier before which only that thread works.
        let others = everyone.clone().map(|thread| busy(&thread)).sum::<Nanos>() - most;
        let is_master = at_barrier && late == PRIMARY && others < most / 50;
        let alone = if is_master { most } else { self.threads[late].alone };
        let most_overhead = MEETING.0 + MEETING.1 * self.threads.len() as u64;
        let is_stall = self.is_burst && span.length() > self.frame.span.length() / FEWEST_IN_BURST;
        for thread in everyone {
            let own = &mut self.threads[thread];
            let mut waits = std::mem::take(&mut own.waited);
            let waited: Nanos = waits.iter().map(|wait| wait.1).sum();
            if is_stall {
                (own.busy, own.alone) = (0, 0);
                self.idle += waited;
                continue;
            }
            let uneven = waited.min(most - std::mem::take(&mut own.busy));
            let uneven = if uneven < JITTER { 0 } else { uneven };
            let serial = uneven.min(alone.saturating_sub(std::mem::take(&mut own.alone)));
            let overhead = (waited - uneven).min(most_overhead);
            for (site, nanos) in waits.drain(..) {
                for (property, part) in
                    [(Serial, serial), (Imbalance, waited - overhead - serial), (Overhead, overhead)]
                {
                    self.lose(site, property, span, (part as f64 * ratio(nanos, waited)) as Nanos);
                }
                if thread == early && uneven > 0 && 2 * nanos > waited {
                    let property = if 2 * serial > uneven { Serial } else { Imbalance };
                    let comparison = &mut self.losses[site][property as usize].1;
                    Instance { spot: None, span, late, early }.compare(self.team, comparison);
                }
            }
            self.threads[thread].waited = waits;
        }
    }

    /// The losses, and all the time that threads had no work, which includes that due to MPI.
    pub fn finish(mut self) -> (Ledger<'a>, Nanos) {
        let span = self.frame.span;
        if self.enduring || self.region.is_some() {
            self.settle(span.end, false)
        } else {
            self.end_serial(span.end)
        }
        let mut ledger = Ledger::new();
        for (site, losses) in self.losses.into_iter().enumerate() {
            let spot = self.spots.get(site).copied().flatten();
            let callers = if matches!(spot, Some((Construct::Parallel, _))) { 1 } else { self.threads.len() };
            let rate = (self.calls[site] as f64 / callers as f64 / seconds(span.length().max(1))) as u64;
            for (property, (sum, comparison)) in ThreadProperty::ALL.into_iter().zip(losses) {
                let mut time = self.frame.amount(&sum);
                if spot.is_none() {
                    let in_mpi = comparison.excess(|stack| stack.activity == Activity::Mpi);
                    time = time.scaled(1.0 - ratio(in_mpi, comparison.excess(|_| true)));
                }
                ledger.entry((property, spot)).or_default().add(Entry { time, comparison, rate });
            }
        }
        (ledger, self.idle)
    }
}
