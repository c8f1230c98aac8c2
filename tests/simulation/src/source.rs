//! Measures simulated ranks as the real probes would: by samples, and by a bounded number of
//! events that lacks the calls that began before the window.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rankscope_analysis::evidence::{Cost, Coverage};
use rankscope_analysis::merge::{Most, Table};
use rankscope_analysis::observation::Observation;
use rankscope_analysis::protocol::{JobFacts, Window};
use rankscope_analysis::strategy::{MpiProbe, Probes, RankWish};
use rankscope_data::{
    Activity, CodeAddress, Nanos, NodeReading, Rank, RankSet, SECOND, Sample, Site, Span, Stack, Symbol,
    ThreadSamples, ThreadState, Totals, Trace, stable_hash,
};
use rankscope_leaf::Source;

use crate::job::{self, FUNCTIONS, Job};

/// Timelines are formulas of the time, and reach back before the clock's own start.
const EPOCH: Nanos = 1000 * SECOND;
/// As in the real leaf.
const MOST_EVENTS: usize = 120_000;
const SAMPLE_COST: Nanos = 30_000;

pub struct Simulated {
    job: Job,
    ranks: RankSet,
    ranks_per_host: u32,
    world: Arc<RankSet>,
    sites: Vec<Site>,
    in_mpi: Vec<Arc<Stack>>,
    at_work: BTreeMap<&'static str, Arc<Stack>>,
    window: Window,
    densities: BTreeMap<Rank, f64>,
    /// Of the closed windows, and with the open one.
    totals: [BTreeMap<(Rank, u32), Totals>; 2],
    entered: bool,
}

impl Simulated {
    pub fn new(job: Job, ranks: RankSet, ranks_per_host: u32) -> Self {
        let sites = job::sites();
        let stack = |activity, callee, frame| {
            Arc::new(Stack { activity, callee, frames: vec![frame, job::address("main", 1)], region: None })
        };
        Self {
            in_mpi: sites
                .iter()
                .map(|site| stack(Activity::Mpi, Some(site.call.clone()), site.address))
                .collect(),
            at_work: FUNCTIONS.map(|name| (name, stack(Activity::User, None, job::address(name, 1)))).into(),
            job,
            ranks,
            ranks_per_host,
            world: Arc::new(RankSet::world(job.size)),
            sites,
            window: Window::default(),
            densities: BTreeMap::new(),
            totals: Default::default(),
            entered: false,
        }
    }

    fn samples(&self, rank: Rank, run: &Trace) -> Vec<Sample> {
        let hertz = self.window.hertz * self.densities.get(&rank).unwrap_or(&1.0);
        let count = (hertz * rankscope_data::seconds(run.span.length())).ceil().max(1.0) as u64;
        let edge = |index: u64| run.span.start + run.span.length() * index / count;
        let sample = |index: u64| {
            let span = Span::new(edge(index), edge(index + 1));
            let at = span.start + stable_hash(&(rank, span.start)) % span.length().max(1);
            let before = &run.calls[..run.calls.partition_point(|call| call.span.start <= at)];
            let stack = match before.last().filter(|call| at < call.span.end) {
                Some(call) => &self.in_mpi[call.site as usize],
                None => &self.at_work[self.job.work_at(rank, at)],
            };
            Sample { span: shifted(span), at: at - EPOCH, state: ThreadState::Running, stack: stack.clone() }
        };
        (0..count).map(sample).collect()
    }

    fn observe_rank(&mut self, rank: Rank, span: Span) -> Observation {
        let run =
            self.job.run(rank, Span::new(span.start + EPOCH, span.end + EPOCH), &self.sites, &self.world);
        let threads = vec![ThreadSamples {
            tid: 1,
            main: true,
            spot_checked: false,
            samples: self.samples(rank, &run),
        }];
        let probe = self.window.probes.mpi;
        let trace = as_probed(run, self.window.probe_until.map_or(span.end, |until| until.min(span.end)));
        for call in trace.calls.iter().filter(|_| probe != MpiProbe::Off) {
            self.totals[1].add((rank, call.site), Totals { count: 1, bytes: 0, nanos: call.inside });
        }
        let totals = self.totals[1].range((rank, 0)..=(rank, u32::MAX));
        Observation {
            rank,
            host: u64::from(rank / self.ranks_per_host),
            node: NodeReading {
                host_name: format!("node{}", rank / self.ranks_per_host).into(),
                ..NodeReading::default()
            },
            span,
            threads,
            totals: totals.map(|(key, totals)| (self.sites[key.1 as usize].clone(), *totals)).collect(),
            trace: (probe == MpiProbe::Events).then_some(trace),
            probed: probe != MpiProbe::Off,
            // Simulated probes cost the job nothing.
            cost: Cost {
                counting: Some(Most(0)),
                tracing: Some(Most(0)),
                per_sample: Most(SAMPLE_COST),
                ..Cost::default()
            },
            ..Observation::default()
        }
    }
}

fn shifted(span: Span) -> Span {
    Span::new(span.start.saturating_sub(EPOCH), span.end.saturating_sub(EPOCH))
}

/// Keeps the calls that a probe would have seen, and the operations that those posted.
fn as_probed(mut trace: Trace, until: Nanos) -> Trace {
    trace.span = shifted(trace.span).within(Span::new(0, until));
    trace.calls.iter_mut().for_each(|call| call.span = shifted(call.span));
    let first = trace.calls.partition_point(|call| call.span.start < trace.span.start);
    if let Some(unrecorded) = trace.calls.get(first + MOST_EVENTS) {
        trace.span.end = trace.span.end.min(unrecorded.span.start);
    }
    let end = trace.calls.partition_point(|call| call.span.start < trace.span.end).max(first);
    trace.calls.truncate(end);
    trace.calls.drain(..first);
    let renumber = |call: u32| (first..end).contains(&(call as usize)).then(|| call - first as u32);
    let keep = |lifetime: &mut rankscope_data::Lifetime| {
        lifetime.completed = lifetime.completed.and_then(renumber);
        renumber(lifetime.posted).map(|posted| lifetime.posted = posted).is_some()
    };
    trace.messages.retain_mut(|message| keep(&mut message.lifetime));
    trace.collectives.retain_mut(|collective| keep(&mut collective.lifetime));
    trace
}

impl Source for Simulated {
    fn ranks(&self) -> RankSet {
        self.ranks.clone()
    }

    fn describe(&self) -> Option<JobFacts> {
        let lowest_rank = self.ranks.first()?;
        let job = rankscope_report::Job {
            ranks: self.job.size,
            program: format!("simulated {:?}", self.job.problem),
            mpi: "simulated MPI".to_owned(),
            ..Default::default()
        };
        let hosts = BTreeMap::from([(format!("node{}", lowest_rank / self.ranks_per_host), self.ranks())]);
        Some(JobFacts { lowest_rank, job, hosts })
    }

    fn reset(&mut self) {
        self.totals = Default::default();
    }

    fn prepare(&mut self, probes: &Probes, _: &BTreeMap<Rank, RankWish>) {
        self.entered |= probes.mpi != MpiProbe::Off;
    }

    fn begin(&mut self, window: &Window, wishes: &BTreeMap<Rank, RankWish>) {
        if window.number != self.window.number {
            self.totals[0] = self.totals[1].clone();
        }
        self.window = window.clone();
        self.densities = wishes.iter().map(|(&rank, wish)| (rank, wish.density)).collect();
    }

    fn rest(&mut self) {}

    fn poll(&mut self) -> Duration {
        Duration::from_secs(3600)
    }

    fn observe(&mut self, end: Nanos) -> Vec<Observation> {
        self.totals[1] = self.totals[0].clone();
        let span = Span::new(self.window.start, end);
        self.ranks().iter().map(|rank| self.observe_rank(rank, span)).collect()
    }

    fn coverage(&self) -> Coverage {
        Coverage {
            entered: if self.entered { self.ranks() } else { RankSet::default() },
            ..Coverage::default()
        }
    }

    fn resolve(&mut self, addresses: &[CodeAddress]) -> Vec<Vec<Symbol>> {
        let symbol = |address: &CodeAddress| Symbol {
            function: FUNCTIONS[address.offset as usize / 100].to_owned(),
            file: Some("simulated.c".to_owned()),
            line: Some(address.offset as u32),
            module: "simulated".to_owned(),
            ..Symbol::default()
        };
        addresses.iter().map(|address| vec![symbol(address)]).collect()
    }

    fn snapshot(&mut self) -> Vec<(Rank, ThreadState, Vec<CodeAddress>)> {
        let seen = self.observe(rankscope_tree::now()).into_iter();
        seen.filter_map(|seen| {
            Some((seen.rank, ThreadState::Running, seen.samples().last()?.stack.frames.clone()))
        })
        .collect()
    }
}
