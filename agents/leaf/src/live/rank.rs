//! One real rank: its sampler and, once it has been entered, its probe.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rankscope_analysis::evidence::Coverage;
use rankscope_analysis::merge::Table;
use rankscope_analysis::observation::Observation;
use rankscope_analysis::strategy::{LOCAL_PROBES, MpiProbe, Probes};
use rankscope_data::{
    CodeAddress, Family, ModuleId, Nanos, NodeReading, Rank, RankSet, Site, Span, ThreadSamples, Totals,
};
use rankscope_link::{Arrival, Link, LinkError, Mode};
use rankscope_process::RankProcess;
use rankscope_stacks::{AddressSpace, Modules, Sampler};
use rankscope_tree::now;

use super::expense::{Expense, since};
use super::files::FileProbe;
use super::functions::FunctionProbe;
use super::node::NodeProbes;
use super::openmp::OpenMpProbe;

/// All of a rank's threads together are sampled no more often than this.
const MOST_SAMPLES: f64 = 4000.0;
/// The agent runs within the same limits as the job, but is not bound to one rank's cores.
static CORES: LazyLock<u32> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(0, |cores| cores.get() as u32));

pub struct LiveRank {
    pub rank: Rank,
    pub sampler: Option<Sampler>,
    pub expense: Expense,
    /// The probes that are wanted here, of those that need no other rank.
    pub local: Vec<&'static str>,
    openmp: OpenMpProbe,
    functions: FunctionProbe,
    files: FileProbe,
    node: NodeProbes,
    pub pid: u32,
    process: Option<RankProcess>,
    modules: Modules,
    link: Option<Link>,
    /// Why the rank cannot be entered, and whether to try again.
    refusal: Option<(String, bool)>,
    notes: BTreeSet<String>,
    probe: MpiProbe,
    families: Vec<Family>,
    /// What the MPI probe did in the open window.
    window_probe: MpiProbe,
    window_start: Nanos,
    /// Whether the probe is still in the window that it opened at `MPI_Init`. Keeping that until
    /// the first window of events shows the calls of a job that hangs at once.
    from_start: bool,
    ended_at: Option<Nanos>,
    threads: BTreeMap<u32, ThreadSamples>,
    /// The totals and the cost of sampling before this search.
    earlier: (BTreeMap<Site, Totals>, Nanos),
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
            expense: Expense::default(),
            local: Vec::new(),
            openmp: OpenMpProbe::default(),
            functions: FunctionProbe::default(),
            files: FileProbe::default(),
            node: NodeProbes::new(pid),
            pid,
            process,
            modules: modules.clone(),
            link: None,
            refusal: None,
            notes: BTreeSet::new(),
            probe: MpiProbe::Off,
            families: Vec::new(),
            window_probe: MpiProbe::Off,
            window_start: now(),
            from_start: arrival.is_some(),
            ended_at: None,
            threads: BTreeMap::new(),
            earlier: Default::default(),
        };
        if let Some(arrival) = arrival {
            this.accept(Link::adopt(&arrival));
        }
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
        self.process.as_ref().map(RankProcess::alive).or(self.link.as_ref().map(Link::alive)).unwrap_or(false)
    }

    pub fn mpi_version(&self) -> Option<String> {
        self.link.as_ref()?.mpi_version()
    }

    pub fn may_enter(&self) -> bool {
        self.link.is_none()
            && self.ended_at.is_none()
            && self.refusal.as_ref().is_none_or(|refusal| refusal.1)
    }

    pub fn enter(&mut self) {
        if !self.may_enter() {
            return;
        }
        match Link::connect(self.pid) {
            Err(LinkError::NotLoaded) => match rankscope_inject::load(self.pid, rankscope_link::LIBRARY) {
                Ok(()) => {
                    self.sampler.iter_mut().for_each(Sampler::notice_new_code);
                    self.accept(Link::connect(self.pid));
                }
                Err(error) => self.refuse(&error.to_string(), false),
            },
            outcome => self.accept(outcome),
        }
    }

    fn accept(&mut self, link: Result<Link, LinkError>) {
        match link {
            Ok(link) => (self.link, self.refusal) = (Some(link), None),
            Err(error) => self.refuse(&error.to_string(), matches!(error, LinkError::NotInitialised)),
        }
    }

    fn refuse(&mut self, why: &str, passing: bool) {
        tracing::debug!(rank = self.rank, why, "not entered");
        self.refusal = Some((sentence("The probe could not be used", why, self.pid), passing));
    }

    /// Patches the slots that the next window needs, without disturbing an open one.
    pub fn get_ready(&mut self, probes: &Probes) {
        self.link.iter_mut().for_each(|link| self.functions.catch_up(link));
        let stays = self.probe != MpiProbe::Off
            && probes.reach(self.rank)
            && self.families.iter().eq(&probes.families);
        if !stays {
            self.switch(probes.mpi.min(MpiProbe::Count), probes);
        }
        if self.local.contains(&"openmp") {
            self.openmp.prepare(self.link.as_mut());
        }
    }

    pub fn has_probe_inside(&self) -> bool {
        LOCAL_PROBES.iter().any(|probe| probe.enters && self.local.contains(&probe.name))
    }

    /// `events` is how many recorded MPI calls the step could pay for.
    pub fn switch_local(&mut self, is_new_window: bool, hertz: f64, events: u64) {
        if is_new_window {
            self.node.open_window();
        }
        self.node.switch_on(&self.local, self.threads.keys().copied(), self.window_start, &mut self.notes);
        let Some(link) = &mut self.link else { return };
        self.openmp.switch(link, self.local.contains(&"openmp"), is_new_window, hertz);
        self.files.switch(link, self.local.contains(&"io-calls"), events);
    }

    pub fn is_ready(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.settled() || !link.alive() || self.is_stopped())
    }

    fn is_stopped(&self) -> bool {
        self.sampler.as_ref().is_some_and(Sampler::stopped)
    }

    pub fn is_tracing(&self) -> bool {
        self.probe == MpiProbe::Events
    }

    pub fn switch(&mut self, probe: MpiProbe, probes: &Probes) {
        let Some(link) = &mut self.link else { return };
        let off = Probes::default();
        let (probe, probes) = if probes.reach(self.rank) { (probe, probes) } else { (MpiProbe::Off, &off) };
        self.functions.switch(link, &probes.functions);
        (self.probe, self.families) = (probe, probes.families.iter().copied().collect());
        self.from_start &= link.is_recording() && probe == MpiProbe::Count;
        let mode = match probe {
            MpiProbe::Off => Mode::Off,
            MpiProbe::Count if self.from_start => Mode::Events,
            MpiProbe::Count => Mode::Count,
            MpiProbe::Events => Mode::Events,
        };
        link.set_exact_times(probes.exact);
        let outcome = link.set(mode, &self.families);
        self.expense.switch(probe != MpiProbe::Off, now());
        self.check(outcome);
    }

    fn check(&mut self, outcome: Result<(), LinkError>) {
        match outcome {
            Ok(()) | Err(LinkError::Gone) => {}
            Err(error) => self.refuse(&error.to_string(), false),
        }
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
        (self.window_probe, self.window_start) = (self.probe, now());
        self.threads.values_mut().for_each(|thread| thread.samples.clear());
    }

    pub fn limit_events(&mut self, calls: usize) {
        self.link.iter_mut().for_each(|link| link.set_event_limit(calls));
    }

    pub fn renew(&mut self) {
        let outcome = self.link.as_mut().map_or(Ok(()), Link::poll);
        self.check(outcome);
    }

    pub fn poll(&mut self) {
        self.renew();
        if let Some(link) = &mut self.link {
            self.openmp.poll(link);
            self.files.poll(link);
        }
        self.sampler.iter_mut().for_each(Sampler::poll);
        self.node.poll();
    }

    pub fn reset(&mut self) {
        self.earlier.0.clear();
        let totals = self.with_link(|link, locate| link.totals(locate)).unwrap_or_default();
        self.earlier = (totals.into_iter().collect(), self.sampler.as_ref().map_or(0, Sampler::cost));
        self.expense.reset();
        self.functions.reset();
        self.link.iter_mut().for_each(|link| self.files.reset(link));
        (self.openmp, self.node) = (OpenMpProbe::default(), NodeProbes::new(self.pid));
    }

    /// Reads the probe, with a way to name its addresses even if the rank has ended.
    fn with_link<T>(
        &mut self,
        read: impl FnOnce(&mut Link, &mut dyn FnMut(u64) -> CodeAddress) -> T,
    ) -> Option<T> {
        let link = self.link.as_mut()?;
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
        if self.ended_at.is_none() && !self.is_alive() {
            let last_seen = self
                .threads
                .values()
                .filter_map(|thread| thread.samples.last())
                .map(|sample| sample.span.end);
            self.ended_at = Some(last_seen.max().unwrap_or(self.window_start));
        }
        let traced = self.window_probe == MpiProbe::Events;
        let read = self
            .with_link(|link, locate| (link.totals(locate), traced.then(|| link.trace(locate)), link.cost()));
        let (mut totals, trace, mut cost) = (Vec::new(), None, Default::default());
        let trace = match read {
            Some((all, events, per_call)) => {
                totals = all.into_iter().map(|(site, totals)| self.since_reset(site, totals)).collect();
                cost = self.expense.update(&totals, events.as_ref(), per_call, now());
                events
            }
            None => trace,
        };
        if self.functions.was_used()
            && let Some(counts) = self.with_link(|link, locate| link.function_counts(locate))
            && let Some(link) = &self.link
        {
            self.functions.review(link, counts, &mut totals, &mut cost);
        }
        let threads: Vec<_> =
            self.threads.values().filter(|thread| !thread.samples.is_empty()).cloned().collect();
        let sampling = self.sampler.as_ref().map_or(0, Sampler::cost).saturating_sub(self.earlier.1);
        cost.spent.0 += sampling / threads.len().max(1) as u64;
        let openmp =
            self.openmp.is_on().then(|| self.with_link(|link, locate| link.openmp_trace(locate))?).flatten();
        cost.spent.0 += self.openmp.spent(openmp.as_ref(), threads.len());
        let file_calls =
            self.files.was_used().then(|| self.with_link(|link, locate| link.file_calls(locate))).flatten();
        let file_calls = file_calls.map(|calls| self.files.review(calls)).unwrap_or_default();
        cost.spent.0 += self.link.as_ref().map_or(0, |link| self.files.spent(link));
        let last_call = trace.iter().filter_map(|trace| trace.calls.last()).map(|call| call.span.end);
        let end = self.ended_at.map_or(until, |ended| last_call.fold(ended, Nanos::max).min(until));
        let [began, finished] = self.link.as_ref().map(Link::run).unwrap_or_default();
        let start = self.window_start.max(began.unwrap_or(0));
        Observation {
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
            probed: self.window_probe != MpiProbe::Off,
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
            (thread.tid, thread.main) = (new.tid, new.main);
        }
        self.threads.retain(|_, thread| !thread.samples.is_empty());
        self.notes.extend(sampler.limits());
    }

    fn since_reset(&self, site: Site, totals: Totals) -> (Site, Totals) {
        let earlier = self.earlier.0.get(&site).copied().unwrap_or_default();
        (site, since(earlier, totals))
    }

    pub fn cover(&self, coverage: &mut Coverage) {
        let mut note = |text: String| coverage.notes.add(text, RankSet::one(self.rank));
        self.notes
            .iter()
            .cloned()
            .chain(self.functions.notes())
            .chain(self.files.notes())
            .for_each(&mut note);
        if self.link.as_ref().is_some_and(|link| link.lapses() > 0) {
            note("The agent was held up and the probe turned itself off meanwhile, so the totals lack some calls.".to_owned());
        }
        if self.link.as_ref().is_some_and(|link| link.overflowed() > 0) {
            note(
                "The table of call sites was full, so the totals lack the calls from further sites."
                    .to_owned(),
            );
        }
        if let Some((why, passing)) = self.refusal.as_ref().filter(|_| self.ended_at.is_none()) {
            note(why.clone());
            if !passing {
                coverage.sampled_only.insert(self.rank);
            }
        } else if self.link.is_some() {
            coverage.entered.insert(self.rank);
        }
    }
}

/// Words a failure without the process's id, so that all ranks with one reason share one note.
fn sentence(what: &str, why: &str, pid: u32) -> String {
    format!("{what}: {}.", why.replace(&format!("process {pid}"), "the rank").trim_end_matches('.'))
}
