//! The job and its ranks, as a strategy is told of them.

use std::sync::Arc;

use rankscope_analysis::strategy::{Digest, RankDigest};
use rankscope_data::{Activity, RankSet};
use rankscope_report::Verdict;
use rhai::Engine;

use super::fields;

pub type Job = Arc<Digest>;

pub fn register(engine: &mut Engine) {
    fields!(engine, "Job", job: Job {
        ranks,
        all_ranks = RankSet::world(job.ranks),
        uses_mpi,
        held,
        enter,
        shut_out,
        elapsed,
        window,
        window_iterations,
        iterations,
        extendable,
        mpi,
        openmp,
        queued = job.node.suspects.queued,
        in_files = job.node.suspects.in_files,
        paging = job.node.suspects.paging,
        growing = job.node.growing,
        stalled = job.node.stalled,
        recurs,
        quiet,
        verdict = verdict(job.verdict),
        worst,
        confidence,
        culprits,
        calls = job.tables.get("calls"),
        functions = job.tables.get("functions"),
        findings = job.tables.get("findings"),
    });
    engine.register_fn("holds", |job: &mut Job, property: &str| job.holding.contains(property));
    engine.register_fn("spent", |job: &mut Job, step: &str| job.steps.get(step).copied().unwrap_or(0.0));

    fields!(engine, "Rank", rank: RankDigest {
        id = rank.rank,
        user = rank.share(Activity::User),
        mpi = rank.share(Activity::Mpi),
        openmp = rank.share(Activity::OpenMp),
        io = rank.share(Activity::Io),
    });
}

fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Healthy => "healthy",
        Verdict::LosesTime => "loses-time",
        Verdict::NoProgress => "no-progress",
        Verdict::TooShort => "too-short",
        Verdict::NotMeasurable => "not-measurable",
        Verdict::NotSearched => "not-searched",
    }
}
