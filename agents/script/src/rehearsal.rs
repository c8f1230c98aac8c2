//! Tries a strategy on made-up jobs, so that most of its errors show before a real one is touched.

use std::sync::Arc;

use rankscope_analysis::amount::Share;
use rankscope_analysis::strategy::{Digest, RankDigest};
use rankscope_data::{Activity, RankSet, seconds};
use rankscope_report::Verdict;

use crate::{ScriptError, Strategy};

const RANKS: u32 = 4;
const STEPS: usize = 8;

impl Strategy {
    pub fn rehearse(&self) -> Result<(), ScriptError> {
        self.rehearse_with(0.01, Verdict::Healthy, RankSet::default())?;
        self.rehearse_with(0.4, Verdict::LosesTime, RankSet::one(0))
    }

    fn rehearse_with(&self, mpi: f64, verdict: Verdict, culprits: RankSet) -> Result<(), ScriptError> {
        let shares = [(Activity::Mpi, mpi), (Activity::User, 1.0 - mpi)];
        let digest = |rank| RankDigest { rank, shares: shares.into() };
        let mut job = Digest { ranks: RANKS, uses_mpi: true, ..Digest::default() };
        for _ in 0..STEPS {
            let plan = self.plan(&Arc::new(job.clone()), &RankSet::world(RANKS), digest)?;
            let Some(wish) = plan.wish else { break };
            *job.steps.entry(wish.name.0).or_default() += seconds(wish.nanos.0);
            job.elapsed += seconds(wish.nanos.0);
            job.mpi = Share { value: mpi, margin: mpi / 20.0 };
            (job.worst, job.recurs, job.verdict, job.culprits) = (job.mpi, true, verdict, culprits.clone());
        }
        Ok(())
    }
}
