//! The real ranks of one leaf.

mod calls;
mod entry;
mod expense;
mod files;
mod functions;
mod node;
mod openmp;
mod rank;
mod seat;
mod stirring;

use std::collections::BTreeMap;
use std::time::Duration;

use nix::time::ClockId;
use rankscope_analysis::evidence::Coverage;
use rankscope_analysis::merge::Least;
use rankscope_analysis::observation::Observation;
use rankscope_analysis::protocol::{JobFacts, Window};
use rankscope_analysis::strategy::{Probes, RankWish};
use rankscope_data::{
    CodeAddress, MILLISECOND, Nanos, Rank, RankSet, SECOND, Symbol, ThreadState, seconds, stable_hash,
};
use rankscope_process::Job;
use rankscope_stacks::{Modules, Sampler};
use rankscope_tree::now;

use self::node::CoreProbe;
use self::rank::LiveRank;
use self::seat::Seat;
use crate::{Setup, Source};

/// The calls that all of a leaf's ranks may record in one window, which bounds its memory.
const EVENT_POOL: f64 = 120_000.0;
/// So many events fit a rank's ring with room to spare.
const EVENTS_BETWEEN_POLLS: f64 = 8_000.0;
/// Unwind tables are loaded during the first samples, which is set-up and not overhead.
const WARM_UP: Nanos = 100 * MILLISECOND;
/// The mean time between polls when nothing asks for more, in seconds. It keeps well within the lease.
const LONGEST_PAUSE: f64 = 0.12;
/// How often the local probes without a ring want a look.
const LEISURELY_PAUSE: Nanos = 40 * MILLISECOND;
const ENTERING_AT_ONCE: usize = 16;

pub struct Host {
    name: String,
    job: Option<Job>,
    modules: Modules,
    ranks: Vec<LiveRank>,
    cores: CoreProbe,
    seat: Seat,
    window: Option<Window>,
    /// The agent's CPU time that is set-up, or belongs to an earlier search.
    not_overhead: Nanos,
    warm_at: Option<Nanos>,
    /// How many calls of each rank the budget has paid for in the open window.
    events_paid: u64,
}

pub fn process_cpu() -> Nanos {
    ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map_or(0, |time| Duration::from(time).as_nanos() as Nanos)
}

/// Words a failure without the process's id, so that all ranks with one reason share one note.
fn sentence(what: &str, why: &str, pid: u32) -> String {
    format!("{what}: {}.", why.replace(&format!("process {pid}"), "the rank").trim_end_matches('.'))
}

impl Host {
    pub fn new(setup: Setup) -> Self {
        let job = setup.key.as_ref().and_then(rankscope_process::find);
        let mut found: BTreeMap<Rank, _> = BTreeMap::new();
        found
            .extend(job.iter().flat_map(|job| &job.ranks).map(|process| (process.rank, (process.pid, None))));
        found.extend(setup.arrivals.into_iter().map(|arrival| (arrival.rank, (arrival.pid, Some(arrival)))));
        found.retain(|&rank, _| setup.ranks.as_ref().is_none_or(|mine| mine.contains(rank)));
        let modules = Modules::new();
        let ranks = found.into_iter().map(|(rank, (pid, arrival))| {
            let process = job.iter().flat_map(|job| &job.ranks).find(|process| process.pid == pid);
            LiveRank::open(rank, pid, process.cloned(), arrival, &modules)
        });
        let ranks = ranks.collect();
        let name = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            name,
            job,
            modules,
            ranks,
            cores: CoreProbe::default(),
            seat: Seat::new(),
            window: None,
            not_overhead: 0,
            warm_at: None,
            events_paid: 0,
        }
    }

    fn as_set_up<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = process_cpu();
        let result = work(self);
        self.not_overhead += process_cpu() - before;
        result
    }

    fn call_rate(&self) -> f64 {
        self.ranks.iter().map(|rank| rank.call_rate()).sum()
    }

    /// How long all ranks can go without a poll, unless one has to be looked at.
    fn patience(&self) -> Option<Nanos> {
        self.ranks.iter().try_fold(Nanos::MAX, |least, rank| {
            let for_probes = rank
                .local_probes()
                .try_fold(Nanos::MAX, |_, probe| (!probe.has_ring).then_some(LEISURELY_PAUSE))?;
            Some(least.min(for_probes).min(rank.sampler.as_ref()?.patience()?))
        })
    }

    fn switch_cores(&mut self) {
        let wanted = self.ranks.iter().filter(|rank| rank.local.contains(&"node")).map(|rank| rank.rank);
        let on_host = self.job.iter().flat_map(|job| &job.ranks).map(|process| (process.rank, process.pid));
        self.cores
            .switch(wanted.collect(), on_host.chain(self.ranks.iter().map(|rank| (rank.rank, rank.pid))));
    }

    fn switch_mpi(&mut self, probes: &Probes) {
        self.ranks.iter_mut().for_each(|rank| rank.switch(probes.mpi, probes));
    }
}

impl Source for Host {
    fn ranks(&self) -> RankSet {
        self.ranks.iter().map(|rank| rank.rank).collect()
    }

    fn describe(&self) -> Option<JobFacts> {
        let lowest = self.ranks.first()?;
        let mut job =
            self.job.clone().map_or_else(rankscope_report::Job::default, |job| rankscope_report::Job {
                ranks: job.size,
                command: job.command,
                program: job.program,
                mpi: job.mpi,
                directory: job.directory,
                environment: job.environment,
                ..rankscope_report::Job::default()
            });
        if job.mpi.is_empty() {
            job.mpi = lowest.mpi_version().unwrap_or_default();
        }
        Some(JobFacts {
            lowest_rank: lowest.rank,
            job,
            hosts: BTreeMap::from([(self.name.clone(), self.ranks())]),
        })
    }

    fn reset(&mut self) {
        if self.window.take().is_some() {
            self.ranks.iter_mut().for_each(LiveRank::reset);
        }
        self.not_overhead = process_cpu();
    }

    fn spare(&mut self, culprits: &RankSet) {
        self.seat
            .avoid(self.ranks.iter().filter(|rank| culprits.contains(rank.rank)).flat_map(LiveRank::tids));
    }

    fn prepare(&mut self, probes: &Probes, wishes: &BTreeMap<Rank, RankWish>) {
        for rank in &mut self.ranks {
            rank.local = wishes.get(&rank.rank).map(|wish| wish.probes.clone()).unwrap_or_default();
        }
        let is_wanted =
            |rank: &LiveRank| probes.reach(rank.rank) || rank.local_probes().any(|probe| probe.enters);
        if self.ranks.iter().any(|rank| is_wanted(rank) && rank.may_enter()) {
            self.as_set_up(|host| {
                let each = host.ranks.len().div_ceil(ENTERING_AT_ONCE);
                std::thread::scope(|scope| {
                    for ranks in host.ranks.chunks_mut(each) {
                        scope.spawn(|| {
                            ranks.iter_mut().filter(|rank| is_wanted(rank)).for_each(LiveRank::enter)
                        });
                    }
                });
            });
        }
        self.ranks.iter_mut().for_each(|rank| rank.get_ready(probes));
        let deadline = now() + SECOND;
        while !self.ranks.iter().all(LiveRank::is_ready) && now() < deadline {
            std::thread::sleep(Duration::from_micros(300));
        }
    }

    fn begin(&mut self, window: &Window, wishes: &BTreeMap<Rank, RankWish>) {
        if self.window.is_none() {
            self.warm_at = Some(window.start + WARM_UP);
        }
        let (all_calls, count) = (self.call_rate().max(1.0), self.ranks.len() as f64);
        for rank in &mut self.ranks {
            rank.sample_at(window.hertz * wishes.get(&rank.rank).map_or(1.0, |wish| wish.density));
        }
        let is_new = self.window.as_ref().is_none_or(|open| open.number != window.number);
        self.events_paid = window.events.saturating_add(if is_new { 0 } else { self.events_paid });
        std::thread::sleep(Duration::from_nanos(window.start.saturating_sub(now()).min(SECOND)));
        for rank in &mut self.ranks {
            let share = rank.call_rate() / all_calls + 1.0 / count;
            let limit = (EVENT_POOL * share).min(self.events_paid as f64) as usize;
            if is_new {
                rank.open_window(&window.probes, limit);
            } else {
                rank.limit_events(limit);
            }
        }
        self.ranks.iter_mut().for_each(|rank| rank.switch_local(is_new, window.hertz, window.events));
        self.switch_cores();
        self.window = Some(window.clone());
    }

    fn rest(&mut self) {
        self.switch_mpi(&Probes::default());
        for rank in &mut self.ranks {
            rank.sample_at(0.0);
            rank.local.clear();
            rank.switch_local(true, 0.0, 0);
        }
        self.switch_cores();
        if let Some(window) = &mut self.window {
            (window.hertz, window.probe_until) = (0.0, None);
        }
    }

    fn poll(&mut self) -> Duration {
        let window = self.window.as_mut();
        let until = window.and_then(|window| window.probe_until.take_if(|until| *until <= now()));
        if until.is_some() {
            self.switch_mpi(&Probes::default());
        }
        self.ranks.iter_mut().for_each(LiveRank::poll);
        Sampler::end_checks(self.ranks.iter_mut().filter_map(|rank| rank.sampler.as_mut()));
        if self.warm_at.take_if(|at| *at <= now()).is_some() {
            self.not_overhead = process_cpu();
        }

        let Some(window) = &self.window else { return Duration::from_millis(50) };
        // Jitter keeps the looks at blocked threads out of step with the job's iterations.
        let for_looks = (3.0 / window.hertz).clamp(0.008, LONGEST_PAUSE);
        let unattended = self.warm_at.is_none().then(|| self.patience()).flatten().map_or(0.0, seconds);
        let for_samples = unattended.clamp(for_looks, LONGEST_PAUSE) * (0.5 + fastrand::f64());
        let tracing = self.ranks.iter().filter(|rank| rank.is_tracing());
        let for_events = EVENTS_BETWEEN_POLLS / tracing.map(|rank| rank.call_rate()).fold(0.0, f64::max);
        let for_budget = window.probe_until.map_or(f64::MAX, |until| seconds(until.saturating_sub(now())));
        Duration::from_secs_f64(for_samples.min(for_events).min(for_budget))
    }

    fn observe(&mut self, end: Nanos) -> Vec<Observation> {
        let host = stable_hash(&self.name);
        let mut observations: Vec<_> = self.ranks.iter_mut().map(|rank| rank.observe(host, end)).collect();
        self.cores.complete(&self.name, observations.iter_mut().map(|seen| (seen.rank, &mut seen.node)));
        let threads: usize = observations.iter().map(|seen| seen.threads.len().max(1)).sum();
        let agent = if self.warm_at.is_some() { 0 } else { process_cpu().saturating_sub(self.not_overhead) };
        let room = Least((EVENT_POOL / self.call_rate() * SECOND as f64) as Nanos);
        for seen in &mut observations {
            seen.cost.spent.0 += agent / threads as u64;
            seen.cost.room = Some(room);
            seen.cost.per_sample.0 = Sampler::sample_cost();
        }
        observations
    }

    fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        self.ranks.iter().for_each(|rank| rank.cover(&mut coverage));
        coverage
    }

    fn resolve(&mut self, addresses: &[CodeAddress]) -> Vec<Vec<Symbol>> {
        let symbols = self.as_set_up(|host| {
            // Reading a large program's debug information can outlast the probes' lease.
            let modules = host.modules.clone();
            std::thread::scope(|scope| {
                let (sender, resolved) = std::sync::mpsc::channel();
                scope.spawn(move || sender.send(modules.resolve(addresses)));
                loop {
                    match resolved.recv_timeout(Duration::from_millis(20)) {
                        Err(std::sync::mpsc::RecvTimeoutError::Timeout) => {
                            host.ranks.iter_mut().for_each(LiveRank::renew)
                        }
                        finished => break finished.unwrap_or_default(),
                    }
                }
            })
        });
        symbols.into_iter().map(Option::unwrap_or_default).collect()
    }

    fn snapshot(&mut self) -> Vec<(Rank, ThreadState, Vec<CodeAddress>)> {
        let sampled = self.ranks.iter_mut().filter_map(|rank| Some((rank.rank, rank.sampler.as_mut()?)));
        let (ranks, samplers): (Vec<_>, Vec<_>) = sampled.unzip();
        let stacks = ranks.into_iter().zip(Sampler::snapshot_all(samplers));
        stacks
            .flat_map(|(rank, threads)| {
                threads.into_iter().map(move |thread| (rank, thread.state, thread.frames))
            })
            .collect()
    }
}
