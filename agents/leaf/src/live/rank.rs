//! One real rank: switches all its probes, and joins what they saw into an observation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rankscope_analysis::evidence::Coverage;
use rankscope_analysis::merge::Table;
use rankscope_analysis::observation::Observation;
use rankscope_analysis::strategy::{LOCAL_PROBES, LocalProbe, MpiProbe, Probes};
use rankscope_data::{
    Activity, CodeAddress, ModuleId, Nanos, NodeReading, Rank, RankSet, Span, ThreadSamples,
};
use rankscope_link::{Arrival, Link};
use rankscope_process::RankProcess;
use rankscope_stacks::{AddressSpace, Modules, Sampler};
use rankscope_tree::now;

use super::calls::CallProbe;
use super::entry::Entry;
use super::files::FileProbe;
use super::functions::FunctionProbe;
use super::node::NodeProbes;
use super::openmp::OpenMpProbe;
use super::sentence;
use super::stirring::Stirring;

/// All of a rank's threads together are sampled no more often than this.
const MOST_SAMPLES: f64 = 4000.0;
/// The agent runs within the same limits as the job, but is not bound to one rank's cores.
static CORES: LazyLock<u32> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(0, |cores| cores.get() as u32));

pub struct LiveRank {
    pub rank: Rank,
    pub sampler: Option<Sampler>,
    calls: CallProbe,
    /// The probes that are wanted here, of those that need no other rank.
    pub local: Vec<&'static str>,
    openmp: OpenMpProbe,
    functions: FunctionProbe,
    files: FileProbe,
    node: NodeProbes,
    pub pid: u32,
    process: Option<RankProcess>,
    modules: Modules,
    entry: Entry,
    stirring: Stirring,
    notes: BTreeSet<String>,
    window_start: Nanos,
    ended_at: Option<Nanos>,
    threads: BTreeMap<u32, ThreadSamples>,
    /// The cost of sampling before this search.
    earlier_sampling: Nanos,
}

impl LiveRank {
    pub fn open(
        rank: Rank,
        pid: u32,
        process: Option<RankProcess>,
        arrival: Option<Arrival>,
        modules: &Modules,
    ) -> Self {
        let mut this = Self {
            rank,
            sampler: None,
            calls: CallProbe::new(arrival.is_some()),
            local: Vec::new(),
            openmp: OpenMpProbe::default(),
            functions: FunctionProbe::default(),
            files: FileProbe::default(),
            node: NodeProbes::new(pid),
            pid,
            process,
            modules: modules.clone(),
            entry: Entry::new(pid, arrival),
            stirring: Stirring::default(),
            notes: BTreeSet::new(),
            window_start: now(),
            ended_at: None,
            threads: BTreeMap::new(),
            earlier_sampling: 0,
        };
        match Sampler::open(pid, modules) {
            Ok(sampler) => this.sampler = Some(sampler),
            Err(error) if this.is_alive() => {
                this.notes.insert(sentence("It cannot be sampled", &error.to_string(), pid));
            }
            Err(_) => {}
        }
        this
    }

    fn is_alive(&self) -> bool {
        self.process
            .as_ref()
            .map(RankProcess::alive)
            .or(self.entry.link.as_ref().map(Link::alive))
            .unwrap_or(false)
    }

    pub fn mpi_version(&self) -> Option<String> {
        self.entry.link.as_ref()?.mpi_version()
    }

    /// The threads that have been seen to compute.
    pub fn tids(&self) -> impl Iterator<Item = u32> {
        self.threads.keys().copied()
    }

    pub fn call_rate(&self) -> f64 {
        self.calls.expense.call_rate
    }

    pub fn may_enter(&self) -> bool {
        self.ended_at.is_none() && self.entry.is_worth_trying()
    }

    pub fn enter(&mut self) {
        if self.may_enter() && self.entry.enter() {
            self.sampler.iter_mut().for_each(Sampler::notice_new_code);
        }
    }

    /// Patches the slots that the next window needs, without disturbing an open one.
    pub fn get_ready(&mut self, probes: &Probes) {
        self.entry.link.iter_mut().for_each(|link| self.functions.catch_up(link));
        if !(probes.reach(self.rank) && self.calls.is_on_for(probes)) {
            self.switch(probes.mpi.min(MpiProbe::Count), probes);
        }
        if self.local.contains(&"openmp") {
            self.openmp.prepare(self.entry.link.as_mut());
        }
    }

    pub fn local_probes(&self) -> impl Iterator<Item = &'static LocalProbe> {
        LOCAL_PROBES.iter().filter(|probe| self.local.contains(&probe.name))
    }

    /// `events` is how many recorded MPI calls the step could pay for.
    pub fn switch_local(&mut self, is_new_window: bool, hertz: f64, events: u64) {
        if is_new_window {
            self.node.open_window();
        }
        self.node.switch_on(&self.local, self.threads.keys().copied(), self.window_start, &mut self.notes);
        let Some(link) = &mut self.entry.link else { return };
        self.openmp.switch(link, self.local.contains(&"openmp"), is_new_window, hertz);
        self.files.switch(link, self.local.contains(&"io-calls"), events);
    }

    pub fn is_ready(&self) -> bool {
        self.entry.link.as_ref().is_none_or(|link| link.settled() || !link.alive() || self.is_stopped())
    }

    fn is_stopped(&self) -> bool {
        self.sampler.as_ref().is_some_and(Sampler::stopped)
    }

    pub fn is_tracing(&self) -> bool {
        self.calls.now == MpiProbe::Events
    }

    pub fn switch(&mut self, probe: MpiProbe, probes: &Probes) {
        let off = Probes::default();
        let (probe, probes) = if probes.reach(self.rank) { (probe, probes) } else { (MpiProbe::Off, &off) };
        self.entry.order(|link| {
            self.functions.switch(link, &probes.functions);
            self.calls.switch(link, probe, probes)
        });
    }

    pub fn sample_at(&mut self, hertz: f64) {
        let most = MOST_SAMPLES / self.threads.len().max(1) as f64;
        self.sampler.iter_mut().for_each(|sampler| sampler.set_rate(hertz.min(most)));
    }

    pub fn open_window(&mut self, probes: &Probes, event_limit: usize) {
        if self.is_tracing() {
            self.switch(MpiProbe::Count, probes);
        }
        self.limit_events(event_limit);
        self.switch(probes.mpi, probes);
        (self.calls.in_window, self.window_start) = (self.calls.now, now());
        self.threads.values_mut().for_each(|thread| thread.samples.clear());
    }

    pub fn limit_events(&mut self, calls: usize) {
        self.entry.link.iter_mut().for_each(|link| link.set_event_limit(calls));
    }

    pub fn renew(&mut self) {
        self.entry.order(Link::poll);
    }

    pub fn poll(&mut self) {
        self.renew();
        if let Some(link) = &mut self.entry.link {
            self.openmp.poll(link);
            self.files.poll(link);
        }
        self.sampler.iter_mut().for_each(Sampler::poll);
        self.node.poll();
    }

    pub fn reset(&mut self) {
        let totals = self.with_link(|link, locate| link.totals(locate)).unwrap_or_default();
        self.calls.reset(totals);
        self.earlier_sampling = self.sampler.as_ref().map_or(0, Sampler::cost);
        self.functions.reset();
        self.stirring = Stirring::default();
        self.entry.link.iter_mut().for_each(|link| self.files.reset(link));
        (self.openmp, self.node) = (OpenMpProbe::default(), NodeProbes::new(self.pid));
    }

    /// Reads the probe, with a way to name its addresses even if the rank has ended.
    fn with_link<T>(
        &mut self,
        read: impl FnOnce(&mut Link, &mut dyn FnMut(u64) -> CodeAddress) -> T,
    ) -> Option<T> {
        let link = self.entry.link.as_mut()?;
        let saved = self
            .ended_at
            .and_then(|_| link.saved_maps())
            .map(|maps| AddressSpace::from_maps(&maps, &self.modules));
        let mut locate = |address| {
            let sampled = self
                .sampler
                .as_mut()
                .map(|sampler| sampler.locate(address))
                .filter(|found| found.module != ModuleId::UNKNOWN);
            let saved = || saved.as_ref().map(|space| space.locate(address));
            sampled.or_else(saved).unwrap_or(CodeAddress { module: ModuleId::UNKNOWN, offset: 0 })
        };
        Some(read(link, &mut locate))
    }

    pub fn observe(&mut self, host: u64, until: Nanos) -> Observation {
        self.poll();
        self.gather_samples();
        self.entry.notice_late_mpi();
        if self.ended_at.is_none() && !self.is_alive() {
            let last_seen = self
                .threads
                .values()
                .filter_map(|thread| thread.samples.last())
                .map(|sample| sample.span.end);
            self.ended_at = Some(last_seen.max().unwrap_or(self.window_start));
        }
        let traced = self.calls.in_window == MpiProbe::Events;
        let read = self
            .with_link(|link, locate| (link.totals(locate), traced.then(|| link.trace(locate)), link.cost()));
        let (mut totals, trace, mut cost) = read.map_or_else(Default::default, |(all, trace, per_call)| {
            let totals = self.calls.since_reset(all);
            let cost = self.calls.expense.update(&totals, trace.as_ref(), per_call, now());
            (totals, trace, cost)
        });
        if self.functions.was_used()
            && let Some(counts) = self.with_link(|link, locate| link.function_counts(locate))
            && let Some(link) = &self.entry.link
        {
            self.functions.review(link, counts, &mut totals, &mut cost);
        }
        let threads: Vec<_> =
            self.threads.values().filter(|thread| !thread.samples.is_empty()).cloned().collect();
        let sampling = self.sampler.as_ref().map_or(0, Sampler::cost).saturating_sub(self.earlier_sampling);
        cost.spent.0 += sampling / threads.len().max(1) as u64;
        let openmp =
            self.openmp.is_on().then(|| self.with_link(|link, locate| link.openmp_trace(locate))?).flatten();
        cost.spent.0 += self.openmp.spent(openmp.as_ref(), threads.len());
        let file_calls =
            self.files.was_used().then(|| self.with_link(|link, locate| link.file_calls(locate))).flatten();
        let file_calls = file_calls.map(|calls| self.files.review(calls)).unwrap_or_default();
        cost.spent.0 += self.entry.link.as_ref().map_or(0, |link| self.files.spent(link));
        let last_call = trace.iter().filter_map(|trace| trace.calls.last()).map(|call| call.span.end);
        let end = self.ended_at.map_or(until, |ended| last_call.fold(ended, Nanos::max).min(until));
        let [began, finished] = self.entry.link.as_ref().map(Link::run).unwrap_or_default();
        let start = self.window_start.max(began.unwrap_or(0));
        let mut samples = threads.iter().flat_map(|thread| &thread.samples);
        let is_silent = totals.is_empty() && samples.all(|sample| sample.stack.activity != Activity::Mpi);
        Observation {
            unseen_calls: is_silent && self.stirring.shows_calls(self.pid),
            rank: self.rank,
            host,
            span: Span::new(start, end.max(start)),
            began,
            finished,
            cores: *CORES,
            threads,
            trace,
            openmp,
            node: NodeReading {
                file_calls,
                ..self.node.read(|address| Some(self.sampler.as_mut()?.locate(address)))
            },
            totals,
            probed: self.calls.in_window != MpiProbe::Off,
            stopped: self.is_stopped(),
            ended: self.ended_at.is_some(),
            cost,
        }
    }

    fn gather_samples(&mut self) {
        let Some(sampler) = &mut self.sampler else { return };
        for mut new in sampler.take() {
            new.samples.retain(|sample| sample.span.end > self.window_start);
            self.functions.take_in(&new.samples);
            let thread = self.threads.entry(new.tid).or_default();
            thread.samples.append(&mut new.samples);
            (thread.tid, thread.main, thread.spot_checked) = (new.tid, new.main, new.spot_checked);
        }
        self.threads.retain(|_, thread| !thread.samples.is_empty());
        self.notes.extend(sampler.limits());
    }

    pub fn cover(&self, coverage: &mut Coverage) {
        let notes = self.notes.iter().cloned().chain(self.functions.notes()).chain(self.files.notes());
        for note in notes.chain(self.entry.link.iter().flat_map(CallProbe::notes)) {
            coverage.notes.add(note, RankSet::one(self.rank));
        }
        self.entry.cover(self.rank, self.ended_at.is_some(), coverage);
    }
}
