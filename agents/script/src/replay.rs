//! Runs a strategy against a saved report. After its first step the script is told all that the
//! report knows, while the clock advances as it wishes.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_analysis::amount::{Share, ratio};
use rankscope_analysis::merge::{Table, merged};
use rankscope_analysis::strategy::{Digest, MpiProbe, RankDigest, Wish};
use rankscope_data::{Activity, Rank, RankSet, seconds};
use rankscope_report::{Report, Step, Verdict};

use crate::api::subjects::severity;
use crate::{ScriptError, Strategy};

/// A script that has not stopped by then is taken to go on for ever.
const MOST_STEPS: usize = 100;

pub struct Replay {
    /// Each step that the script asked for, after what it printed meanwhile.
    pub steps: Vec<(Vec<String>, Step)>,
    pub last_printed: Vec<String>,
    pub stopped: bool,
    /// The probes that it asked for, and the ranks of which the report lacks them.
    pub lacking: BTreeMap<String, RankSet>,
    /// The saved report, with the script's findings.
    pub report: Report,
}

impl Strategy {
    pub fn replay(&self, saved: Report) -> Result<Replay, ScriptError> {
        self.replay_steps(saved, MOST_STEPS)
    }

    pub(crate) fn replay_steps(&self, mut saved: Report, most: usize) -> Result<Replay, ScriptError> {
        saved.strategy = self.script().name.clone();
        if self.manner().totals_only && !matches!(saved.verdict, Verdict::TooShort | Verdict::NotMeasurable) {
            (saved.verdict, saved.findings) = (Verdict::NotSearched, Vec::new());
        }
        let mut job = Digest::of(&saved.job);
        let mut replay = Replay {
            steps: Vec::new(),
            last_printed: Vec::new(),
            stopped: false,
            lacking: BTreeMap::new(),
            report: saved.clone(),
        };
        // The ranks of one block have the same figures, so its first stands for it.
        let blocks: BTreeMap<Rank, _> =
            saved.profile.ranks.iter().filter_map(|block| Some((block.ranks.first()?, block))).collect();
        let asked = blocks.keys().copied().chain([0]).collect();
        let whole_blocks = |firsts: &RankSet| {
            merged(
                firsts
                    .iter()
                    .map(|rank| blocks.get(&rank).map_or(RankSet::one(rank), |block| block.ranks.clone())),
            )
        };
        while replay.steps.len() < most {
            let begun = job.elapsed > 0.0;
            let digest = |rank| {
                let time = blocks.get(&rank).filter(|_| begun).map(|block| block.time).unwrap_or_default();
                let shares = [
                    (Activity::User, time.user),
                    (Activity::Mpi, time.mpi),
                    (Activity::OpenMp, time.openmp),
                    (Activity::Io, time.io),
                ];
                RankDigest { rank, shares: shares.into() }
            };
            let plan = self.plan(&Arc::new(job.clone()), &asked, digest)?;
            replay.last_printed.extend(plan.printed);
            let Some(mut wish) = plan.wish else {
                replay.stopped = true;
                break;
            };
            wish.local
                .values_mut()
                .chain(&mut wish.probes.only)
                .for_each(|ranks| *ranks = whole_blocks(ranks));
            let step = Step { seconds: seconds(wish.nanos.0), ..wish.as_step(replay.steps.len() as u32 + 1) };
            for probe in &step.probes {
                let wanted = step.ranks.get(probe).cloned().unwrap_or_else(|| RankSet::world(job.ranks));
                replay.lacking.add(probe.clone(), wanted.without(&measured(&saved, probe)));
            }
            replay.steps.push((std::mem::take(&mut replay.last_printed), step));
            advance(&mut job, &wish, &saved);
            replay.report = saved.clone();
            replay.last_printed = self.assess(&mut replay.report, &mut job)?;
        }
        replay.lacking.retain(|_, ranks| !ranks.is_empty());
        Ok(replay)
    }
}

/// The ranks in which a probe, or one that measures more, was on.
fn measured(report: &Report, wanted: &str) -> RankSet {
    let probes = report.search.iter().flat_map(|step| &step.ranks);
    merged(probes.filter(|(probe, _)| includes(probe, wanted)).map(|(_, ranks)| ranks.clone()))
}

/// An MPI probe's name ends in its call family if it did not take them all.
fn includes(probe: &str, wanted: &str) -> bool {
    let as_count = MpiProbe::Events
        .name()
        .zip(MpiProbe::Count.name())
        .map(|(events, count)| probe.replace(events, count));
    let covers =
        |probe: &str| wanted.strip_prefix(probe).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
    covers(probe) || as_count.is_some_and(|probe| covers(&probe))
}

fn advance(job: &mut Digest, wish: &Wish, report: &Report) {
    let length = seconds(wish.nanos.0);
    let events = wish.probes.mpi == MpiProbe::Events;
    *job.steps.entry(wish.name.0.clone()).or_default() += length;
    job.elapsed += length;
    job.window = length + if wish.extend && job.extendable { job.window } else { 0.0 };
    job.extendable = events;
    let iterations =
        |span: f64| report.iteration_seconds.filter(|_| events).map_or(0, |period| (span / period) as u32);
    job.window_iterations = iterations(job.window);
    job.iterations = job.iterations.saturating_add(iterations(length));

    let margins = report
        .profile
        .ranks
        .iter()
        .map(|block| block.margins.mpi * ratio(block.ranks.len(), job.ranks.into()));
    job.mpi = Share { value: report.time.mpi, margin: margins.fold(0.0, |sum, margin| sum + margin) };
    job.recurs = report.time.mpi > 0.0 && report.verdict != Verdict::NoProgress;
    job.quiet = if report.verdict == Verdict::NoProgress { job.elapsed } else { 0.0 };
    job.verdict = report.verdict;
    job.worst = report.findings.first().map_or(job.mpi, severity);
    job.confidence = report.findings.first().map_or(0.0, |worst| worst.confidence);
    job.culprits =
        merged(report.findings.iter().flat_map(|finding| &finding.causes).map(|cause| cause.ranks.clone()));
}
