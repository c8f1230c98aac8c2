//! Measures what a strategy costs 1,024 leaves of 128 ranks each, in one process.

use std::sync::Arc;
use std::time::Instant;

use rankscope_analysis::strategy::{Digest, RankDigest};
use rankscope_data::{Activity, RankSet};
use rankscope_script::{ScriptError, Strategy, catalog};

const LEAVES: u32 = 1024;
const RANKS_PER_LEAF: u32 = 128;
const WITH_CLOSURE: &str = r#"fn next(job) { step("io", 1).probe("io", |rank| rank.io > 0.05) }"#;

fn main() -> Result<(), ScriptError> {
    let job = Arc::new(Digest {
        ranks: LEAVES * RANKS_PER_LEAF,
        uses_mpi: true,
        elapsed: 0.52,
        steps: [("count".to_owned(), 0.02), ("events".to_owned(), 0.5)].into(),
        culprits: RankSet::one(7),
        ..Digest::default()
    });
    let digest = |rank| RankDigest { rank, shares: [(Activity::Io, 0.1), (Activity::User, 0.9)].into() };
    for script in
        [catalog::default(), catalog::from_bytes("a closure", WITH_CLOSURE.as_bytes())?].map(Arc::new)
    {
        let start = Instant::now();
        let strategies: Vec<_> =
            (0..LEAVES).map(|_| Strategy::compile(script.clone())).collect::<Result<_, _>>()?;
        let (compiling, start) = (start.elapsed() / LEAVES, Instant::now());
        for (strategy, first) in strategies.iter().zip((0..).step_by(RANKS_PER_LEAF as usize)) {
            strategy.plan(&job, &RankSet::from(first..=first + RANKS_PER_LEAF - 1), digest)?;
        }
        println!(
            "{}: {compiling:.1?} a leaf to compile, {:.1?} a rank and step",
            script.name,
            start.elapsed() / job.ranks
        );
    }
    Ok(())
}
