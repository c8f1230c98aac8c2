//! The planted problems, each in its steady state.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rankscope_data::{
    Call, CodeAddress, Collective, Communicator, Direction, Lifetime, MICROSECOND, MILLISECOND, Message,
    ModuleId, Nanos, Pattern, Rank, RankSet, Site, Span, Trace, stable_hash,
};

/// Every rank's work in one iteration, and the culprit's on top of it.
const COMMON: Nanos = 50 * MILLISECOND;
const EXTRA: Nanos = 25 * MILLISECOND;
const PERIOD: Nanos = COMMON + EXTRA;
/// Ranks are ready up to this much later than their work alone would have it.
const NOISE: Nanos = 200 * MICROSECOND;
const LATENCY: Nanos = 5 * MICROSECOND;
const QUICK_CALL: Nanos = 200;

/// The simulated program's functions. An address is an index into this, and so is a line.
pub const FUNCTIONS: [&str; 4] = ["main", "relax", "refine", "exchange"];
const MODULE: ModuleId = ModuleId(1);
const CALLS: [&str; 6] = ["MPI_Allreduce", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Send", "MPI_Recv"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Problem {
    /// One rank comes late to an allreduce.
    Collective,
    /// One rank delays a 2-D halo exchange, and the delay spreads from neighbour to neighbour.
    Stencil,
    /// One rank serves all others in turn.
    MasterWorker,
    /// The ranks around the culprit come late to an allreduce, since all their code is slower.
    #[value(skip)]
    SlowHosts,
    /// The same ranks come late because they have other work to do.
    #[value(skip)]
    BusyHosts,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub problem: Problem,
    pub size: u32,
}

pub fn address(function: &str, line: u64) -> CodeAddress {
    let index = FUNCTIONS.iter().position(|name| *name == function).unwrap_or(0);
    CodeAddress { module: MODULE, offset: index as u64 * 100 + line }
}

pub fn sites() -> Vec<Site> {
    let site = |(line, call): (u64, &str)| Site { call: call.into(), address: address("exchange", line) };
    (1..).zip(CALLS).map(site).collect()
}

impl Job {
    pub fn culprit(self) -> Rank {
        (u64::from(self.size) * 5 / 7) as Rank
    }

    pub fn late_ranks(self) -> RangeInclusive<Rank> {
        let together = if matches!(self.problem, Problem::SlowHosts | Problem::BusyHosts) { 128 } else { 1 };
        let first = self.culprit() / together * together;
        first..=first + together - 1
    }

    /// The share of all ranks' time that is lost.
    pub fn planted(self) -> f64 {
        let waiting = match self.problem {
            Problem::MasterWorker => 1.0 - COMMON as f64 / self.round() as f64,
            _ => (EXTRA - NOISE / 2) as f64 / PERIOD as f64,
        };
        waiting * (1.0 - self.late_ranks().count() as f64 / f64::from(self.size))
    }

    /// The function that a rank runs at an instant at which it is not in MPI.
    pub fn work_at(self, rank: Rank, instant: Nanos) -> &'static str {
        let extra = self.problem == Problem::MasterWorker || instant % PERIOD < EXTRA;
        let has_more = self.problem != Problem::SlowHosts && self.late_ranks().contains(&rank);
        if has_more && extra { "refine" } else { "relax" }
    }

    /// All calls that overlap the span.
    pub fn run(self, rank: Rank, span: Span, sites: &[Site], world: &Arc<RankSet>) -> Trace {
        let world = Communicator { id: 1, members: world.clone(), position: rank };
        let mut trace = Trace { span, sites: sites.to_vec(), communicators: vec![world], ..Trace::default() };
        match self.problem {
            Problem::Collective | Problem::SlowHosts | Problem::BusyHosts => {
                self.collective(rank, &mut trace)
            }
            Problem::Stencil => self.stencil(rank, &mut trace),
            Problem::MasterWorker => self.master_worker(rank, &mut trace),
        }
        trace
    }

    fn noise(self, rank: Rank, iteration: u64) -> Nanos {
        if rank == self.culprit() { 0 } else { stable_hash(&(rank, iteration)) % NOISE }
    }

    fn collective(self, rank: Rank, trace: &mut Trace) {
        for iteration in trace.span.start / PERIOD..=trace.span.end / PERIOD + 1 {
            let last = iteration * PERIOD;
            let noise = self.noise(rank, iteration);
            let early = if self.late_ranks().contains(&rank) { noise } else { EXTRA - noise };
            if let Some(call) = add_call(trace, 0, Span::new(last - early, last + LATENCY)) {
                let lifetime = Lifetime { posted: call, completed: Some(call) };
                let pattern = Pattern::AllToAll;
                trace.collectives.push(Collective {
                    pattern,
                    communicator: 0,
                    bytes: 8,
                    neighbours: None,
                    lifetime,
                });
            }
        }
    }

    fn stencil(self, rank: Rank, trace: &mut Trace) {
        let width = self.size.isqrt();
        let place = |rank: Rank| (rank % width, rank / width);
        let distance =
            |a: Rank, b: Rank| u64::from(place(a).0.abs_diff(place(b).0) + place(a).1.abs_diff(place(b).1));
        let around = [rank.checked_sub(width), rank.checked_sub(1), Some(rank + 1), Some(rank + width)];
        let around =
            around.into_iter().flatten().filter(|&peer| peer < self.size && distance(rank, peer) == 1);
        let peers: Vec<Rank> = around.collect();
        // Each step away from the culprit runs one delay ahead of the step before.
        let lead = |rank: Rank| distance(rank, self.culprit()) * (EXTRA - LATENCY);
        let ready =
            |rank: Rank, iteration: u64| iteration * PERIOD - lead(rank) + self.noise(rank, iteration);
        for iteration in (trace.span.start + lead(rank)) / PERIOD - 1..=(trace.span.end + lead(rank)) / PERIOD
        {
            let (mut now, first) = (ready(rank, iteration), trace.messages.len());
            for (site, direction) in [(1, Direction::Receive), (2, Direction::Send)] {
                for &peer in &peers {
                    add_message(trace, site, Span::new(now, now + QUICK_CALL), direction, peer);
                    now += QUICK_CALL;
                }
            }
            let arrived = peers.iter().map(|&peer| ready(peer, iteration)).fold(now, Nanos::max);
            let completed = add_call(trace, 3, Span::new(now, arrived + LATENCY));
            trace.messages[first..].iter_mut().for_each(|message| message.lifetime.completed = completed);
        }
    }

    /// How long the master works for each request.
    fn service(self) -> Nanos {
        (PERIOD / u64::from(self.size - 1)).max(MICROSECOND)
    }

    fn round(self) -> Nanos {
        self.service() * u64::from(self.size - 1)
    }

    fn master_worker(self, rank: Rank, trace: &mut Trace) {
        let (master, service, round, span) = (self.culprit(), self.service(), self.round(), trace.span);
        let quick = |start: Nanos| Span::new(start, start + QUICK_CALL / 4);
        let answered = |turn: u64| (turn + 1) * service - QUICK_CALL;
        let workers = u64::from(self.size - 1);
        if rank == master {
            for turn in span.start / service..=span.end / service {
                let worker = (turn % workers) as Rank;
                let worker = worker + Rank::from(worker >= master);
                add_message(trace, 5, quick(turn * service), Direction::Receive, worker);
                add_message(trace, 4, quick(answered(turn)), Direction::Send, worker);
            }
        } else {
            let place = u64::from(rank - Rank::from(rank > master));
            for iteration in span.start / round - 1..=span.end / round + 1 {
                let answer = answered(iteration * workers + place) + LATENCY;
                let asked = answer - round + COMMON;
                add_message(trace, 4, quick(asked), Direction::Send, master);
                add_message(trace, 5, Span::new(asked + QUICK_CALL, answer), Direction::Receive, master);
            }
        }
    }
}

fn add_call(trace: &mut Trace, site: u32, whole: Span) -> Option<u32> {
    let span = Span::new(whole.start, whole.end.min(trace.span.end));
    (span.within(trace.span).length() > 0).then(|| {
        trace.calls.push(Call { site, tid: 1, span, inside: span.length(), open: span != whole });
        trace.calls.len() as u32 - 1
    })
}

fn add_message(trace: &mut Trace, site: u32, span: Span, direction: Direction, peer: Rank) {
    if let Some(call) = add_call(trace, site, span) {
        let lifetime = Lifetime { posted: call, completed: Some(call) };
        let (peer, tag) = (Some(peer), Some(0));
        trace.messages.push(Message {
            direction,
            peer,
            tag,
            communicator: 0,
            bytes: 128,
            buffer: call,
            lifetime,
        });
    }
}
