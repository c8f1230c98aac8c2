//! One search: step after step, until the strategy, the user or the job ends it.

use std::sync::Arc;
use std::time::Duration;

use rankscope_analysis::budget::{Account, Allowance};
use rankscope_analysis::conclude::{self, Context};
use rankscope_analysis::evidence::Evidence;
use rankscope_analysis::protocol::{self, Order, Reply, Window};
use rankscope_analysis::strategy::{Digest, MpiProbe, Wish};
use rankscope_data::{MILLISECOND, Nanos, RankSet, seconds};
use rankscope_link::Gate;
use rankscope_logp::Model;
use rankscope_report::{Agents, Report, Step, Verdict};
use rankscope_script::Strategy;
use rankscope_tree::now;

use crate::{Session, Settings, Traffic, sources};

/// How often a step is analysed again because agents were lost while it was.
const MOST_TRIES: usize = 3;
/// A step this long can afford a whole report.
const LONG_STEP: Nanos = 4000 * MILLISECOND;
/// Beyond this, a long search's log joins steps of one kind.
const MOST_STEPS: usize = 100;

/// Whoever follows a search.
pub trait Observer {
    fn step_begins(&mut self, _step: &Step) {}

    /// The budget keeps the MPI probe on for only this much of the step.
    fn burst_begins(&mut self, _seconds: f64) {}

    /// What is known after a step.
    fn provisional(&mut self, _report: &Report) {}

    fn step_took(&mut self, _traffic: Traffic) {}

    /// Asked after each pause and step. The search then ends at once, with what it has.
    fn interrupted(&mut self) -> bool;

    /// Asked likewise, for a job whose end the observer sees first.
    fn job_ended(&mut self) -> bool {
        false
    }

    /// How long the search sleeps at a time. Each waking may take a core from a rank.
    fn pause(&self) -> Duration {
        Duration::from_millis(125)
    }
}

pub struct Search<'a> {
    session: &'a mut Session,
    settings: &'a Settings,
    strategy: Strategy,
    network: Option<Model>,
    report: Report,
    digest: Digest,
    window: Window,
    /// As of the last step.
    evidence: Evidence,
    /// The frontend's and the relays' CPU time for each rank, so far and in the last step.
    shared: (Nanos, Nanos),
    /// The time measured so far, without set-up, as of `counted_until`.
    elapsed: Nanos,
    counted_until: Nanos,
    cpu_at_start: Nanos,
    partly_counted: bool,
    /// Holds the ranks at their start until the first window is open.
    gate: Option<Gate>,
}

#[derive(PartialEq)]
enum Ending {
    Finished,
    CutShort,
}

impl<'a> Search<'a> {
    pub fn new(session: &'a mut Session, settings: &'a Settings) -> anyhow::Result<Self> {
        let strategy = settings.strategy.compile()?;
        let shape = session.tree.shape();
        let report = Report {
            job: session.job.clone(),
            strategy: strategy.script().name.clone(),
            agents: Agents { count: shape.agents, depth: shape.depth },
            ..Report::new()
        };
        let digest = Digest {
            held: strategy.manner().fills_duration && settings.duration.is_some(),
            enter: settings.trace,
            ..Digest::of(&report.job)
        };
        Ok(Self {
            network: settings.network_model()?,
            session,
            settings,
            strategy,
            report,
            digest,
            window: Window::default(),
            evidence: Evidence::default(),
            shared: (0, 0),
            elapsed: 0,
            counted_until: 0,
            cpu_at_start: 0,
            partly_counted: false,
            gate: None,
        })
    }

    /// For a job that was started with the probe in it: the search lasts as long as the job.
    pub fn for_whole_run(mut self, gate: Option<Gate>) -> Self {
        (self.digest.held, self.digest.enter) = (true, true);
        Self { gate, ..self }
    }

    /// Leaves every probe off.
    pub fn run(mut self, observer: &mut dyn Observer) -> anyhow::Result<Report> {
        self.session
            .ask(Order::Search { size: self.report.job.ranks, script: self.strategy.script().clone() })?;
        self.cpu_at_start = self.shared_cpu();
        let ending = self.steps(observer);
        self.session.ask(Order::Rest)?;
        self.report.complete = ending? == Ending::Finished;
        self.add_stacks();
        if self.settings.trace {
            let timelines = self.session.ask(Order::Timeline)?.timelines;
            self.report.trace = conclude::timeline(&timelines, &self.session.names);
        }
        Ok(self.report)
    }

    fn limit(&self) -> Nanos {
        self.settings
            .duration
            .map_or(Nanos::MAX, |duration| duration.as_nanos().try_into().unwrap_or(Nanos::MAX))
    }

    fn steps(&mut self, observer: &mut dyn Observer) -> anyhow::Result<Ending> {
        let limit = self.limit();
        while let Some(mut wish) = self.session.ask(Order::Propose(Arc::new(self.digest.clone())))?.wish {
            wish.nanos.0 = wish.nanos.0.min(limit - self.elapsed);
            wish.probes.exact = self.settings.budget >= 1.0;
            let end = self.begin(&wish, observer)?;
            let mut stop = None;
            while stop.is_none() && now() < end {
                std::thread::sleep(Duration::from_nanos(end.saturating_sub(now())).min(observer.pause()));
                let ended = observer.job_ended() || self.session.has_ended_here();
                stop = if observer.interrupted() {
                    Some(Ending::CutShort)
                } else {
                    ended.then_some(Ending::Finished)
                };
            }
            let Some(ended) = self.review(&wish)? else { return Ok(Ending::CutShort) };
            observer.provisional(&self.report);
            observer.step_took(std::mem::take(&mut self.session.traffic));
            let out_of_time = self.elapsed + 10 * MILLISECOND >= limit;
            let stop = stop.or((ended || out_of_time).then_some(Ending::Finished));
            if let Some(ending) = stop.or(observer.interrupted().then_some(Ending::CutShort)) {
                return Ok(ending);
            }
        }
        Ok(Ending::Finished)
    }

    /// Opens or prolongs a window, and says when to review it.
    fn begin(&mut self, wish: &Wish, observer: &mut dyn Observer) -> anyhow::Result<Nanos> {
        if !wish.probes.functions.is_subset(&self.window.probes.functions) {
            self.evidence.cost.functions = None;
        }
        let steps = self.report.search.last().map_or(0, |step| step.step);
        let account = Account {
            budget: self.settings.budget,
            evidence: &self.evidence,
            steps,
            elapsed: self.elapsed,
            left: self.limit().saturating_sub(self.elapsed),
            shared_per_step: self.shared.1,
            ranks_per_agent: u64::from(self.report.job.ranks / self.report.agents.count.max(1)),
        };
        let Allowance { length, probe_for, hertz, events } = account.allow(wish);
        tracing::debug!(length, probe_for, hertz, spent = self.evidence.cost.spent.0, "allowed");
        let step = wish.as_step(steps + 1);
        observer.step_begins(&step);
        probe_for.into_iter().for_each(|length| observer.burst_begins(seconds(length)));
        self.report.search.push(step);

        self.elapsed += if self.counted_until > 0 { now() - self.counted_until } else { 0 };
        self.session.ask(Order::Prepare(wish.probes.clone()))?;
        // The order must reach the deepest leaf before the window opens.
        let start = now() + Nanos::from(self.report.agents.depth) * MILLISECOND;
        let extends = wish.extend && self.digest.extendable && wish.probes == self.window.probes;
        self.window = Window {
            number: self.window.number + u32::from(!extends),
            start: if extends { self.window.start } else { start },
            probes: wish.probes.clone(),
            probe_until: probe_for.map(|length| start + length),
            hertz,
            events,
            keep_timeline: self.settings.trace,
        };
        self.partly_counted |= probe_for.is_some();
        self.session.ask(Order::Begin(self.window.clone()))?;
        self.gate = None;
        self.counted_until = start;
        Ok(start + length)
    }

    /// Brings the report up to date. Says whether the job has ended, or `None` if every agent is lost.
    fn review(&mut self, wish: &Wish) -> anyhow::Result<Option<bool>> {
        let measured_until = now();
        let Reply { evidence, events_end, .. } = self.gather(measured_until)?;
        let mut evidence = *evidence.unwrap_or_default();
        let length =
            measured_until.saturating_sub(std::mem::replace(&mut self.counted_until, measured_until));
        self.elapsed += length;
        if evidence.ranks.is_empty() {
            self.report.coverage.missing_ranks = RankSet::world(self.report.job.ranks);
            self.report.coverage.notes.extend(self.session.tree.notes());
            self.report.verdict =
                if self.report.seconds > 0.0 { self.report.verdict } else { Verdict::NotMeasurable };
            return Ok(None);
        }
        // The last word on a hung job that was killed is the hang.
        let hung = self.report.verdict == Verdict::NoProgress && self.digest.confidence >= 0.5;
        let progress = &evidence.progress;
        if hung && !progress.ended.is_empty() && progress.last_call == self.evidence.progress.last_call {
            self.log_step(&evidence, length);
            return Ok(Some(progress.ended == evidence.ranks));
        }
        let holders = evidence
            .addresses()
            .filter_map(|address| Some((address, evidence.modules.get(&address.module)?.0)));
        self.session.resolve(holders)?;
        evidence.settle_bursts();
        let shared = self.shared_cpu().saturating_sub(self.cpu_at_start) / evidence.ranks.len();
        self.shared = (shared, shared.saturating_sub(self.shared.0));
        evidence.cost.spent.0 += shared;

        let window = measured_until.saturating_sub(self.window.start);
        let whole = events_end.is_some_and(|end| end.0 + window / 20 >= measured_until);
        self.digest.extendable = whole && self.window.probe_until.is_none();
        (self.digest.window, self.digest.elapsed) = (seconds(window), seconds(self.elapsed));
        *self.digest.steps.entry(wish.name.0.clone()).or_default() += seconds(length.max(1));
        self.report.seconds = seconds(self.elapsed);
        self.log_step(&evidence, length);
        Context::new(&evidence, &self.session.names, self.network.as_ref(), self.report.job.ranks)
            .conclude(&mut self.report, &mut self.digest);
        self.annotate();
        self.strategy.assess(&mut self.report, &mut self.digest)?;
        sources::keep(&mut self.report);
        self.evidence = evidence;
        if length > LONG_STEP {
            self.add_stacks();
        }
        Ok(Some(self.evidence.progress.ended == self.evidence.ranks))
    }

    fn gather(&mut self, end: Nanos) -> anyhow::Result<Reply> {
        let (session, size) = (&mut *self.session, self.report.job.ranks);
        if self.report.agents.count == 1 {
            return session.ask(Order::Review { end, size });
        }
        let mut tries = 0;
        loop {
            let reply = protocol::review(end, size, |request| {
                let starts_afresh = matches!(request.order, Order::Survey(_));
                let reply = session.ask(request);
                session.disturbed &= !starts_afresh;
                reply
            })?;
            tries += 1;
            if !session.disturbed || tries == MOST_TRIES {
                return Ok(reply);
            }
        }
    }

    fn add_stacks(&mut self) {
        let context = Context::new(&self.evidence, &self.session.names, None, self.report.job.ranks);
        context.add_stacks(&mut self.report.profile);
        self.report.ledger = Some(context.ledger());
    }

    /// The CPU time of the frontend and the relays.
    fn shared_cpu(&self) -> Nanos {
        rankscope_leaf::process_cpu() + self.session.tree.cpu()
    }

    fn log_step(&mut self, evidence: &Evidence, length: Nanos) {
        let steps = &mut self.report.search;
        let long = steps.len() > MOST_STEPS;
        let Some(mut step) = steps.pop() else { return };
        let where_on =
            |probe: &String| if probe == "sampling" { &evidence.ranks } else { &evidence.coverage.entered };
        for probe in &step.probes {
            step.ranks.entry(probe.clone()).or_insert_with(|| where_on(probe).clone());
        }
        step.seconds = seconds(length) + steps.pop_if(|_| long).map_or(0.0, |earlier| earlier.seconds);
        steps.push(step);
    }

    /// Adds what only the frontend knows.
    fn annotate(&mut self) {
        let report = &mut self.report;
        report.coverage.notes.extend(self.session.tree.notes());
        if self.partly_counted && self.strategy.manner().wants_every_call {
            let note = "The budget kept the probe off for part of the time, so the totals are partial; --budget 100% counts every call.";
            report.coverage.notes.push(note.to_owned());
        }
        let counted = self.window.probes.mpi != MpiProbe::Off && !report.coverage.entered_ranks.is_empty();
        let silent = self.digest.uses_mpi && report.time.mpi == 0.0 && report.calls.is_empty();
        if silent && report.verdict == Verdict::Healthy {
            let note = "No MPI call was seen. If the job has longer phases than that, attach again later.";
            report.coverage.notes.push(note.to_owned());
        }
        if self.strategy.manner().totals_only && (counted || report.verdict != Verdict::TooShort) {
            report.verdict = Verdict::NotSearched;
            report.findings.clear();
        }
    }
}
