//! Scripts, run without a job.

mod built_in;
mod mistakes;
mod properties;
mod steering;

use std::sync::Arc;

use rankscope_analysis::strategy::{Digest, RankDigest};
use rankscope_data::{Activity, RankSet};
use rankscope_script::{Plan, Script, ScriptError, Strategy, catalog};

fn compile(text: &str, settings: &[(&str, &str)]) -> Result<Strategy, ScriptError> {
    let settings = settings.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    Strategy::compile(Arc::new(Script { settings, ..catalog::from_bytes("mine.rhai", text.as_bytes())? }))
}

fn job() -> Digest {
    Digest { ranks: 8, uses_mpi: true, ..Digest::default() }
}

/// Rank `r` spends `r` percent of its time in I/O.
fn plan_for(strategy: &Strategy, job: &Digest, ranks: &RankSet) -> Result<Plan, ScriptError> {
    let digest = |rank| RankDigest { rank, shares: [(Activity::Io, f64::from(rank) / 100.0)].into() };
    strategy.plan(&Arc::new(job.clone()), ranks, digest)
}

fn plan(strategy: &Strategy, job: &Digest) -> Plan {
    plan_for(strategy, job, &RankSet::world(job.ranks)).unwrap_or_else(|error| panic!("{error}"))
}
