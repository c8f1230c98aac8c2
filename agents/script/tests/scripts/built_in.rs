use std::sync::Arc;

use rankscope_analysis::amount::Share;
use rankscope_analysis::strategy::{Digest, MpiProbe};
use rankscope_data::RankSet;
use rankscope_script::{Strategy, catalog};

use crate::{job, plan};

fn built_in(name: &str) -> Strategy {
    Strategy::compile(Arc::new(catalog::built_in(name).unwrap())).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn each_passes_its_rehearsal() {
    for (name, summary) in catalog::summaries() {
        assert!(!summary.is_empty() && !summary.starts_with('/'), "{name}");
        built_in(name).rehearse().unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn auto_enters_only_a_job_that_loses_time() {
    let probe = |mpi| {
        let job = Digest { elapsed: 1.0, recurs: true, mpi: Share { value: mpi, margin: 0.005 }, ..job() };
        plan(&built_in("auto"), &job).wish.map_or(MpiProbe::Off, |wish| wish.probes.mpi)
    };
    assert_eq!((probe(0.01), probe(0.3)), (MpiProbe::Off, MpiProbe::Count));
}

#[test]
fn mpi_samples_culprits_most_densely() {
    let steps = [("count".to_owned(), 0.02), ("events".to_owned(), 0.5)].into();
    let plan = plan(&built_in("mpi"), &Digest { steps, elapsed: 0.52, culprits: RankSet::one(3), ..job() });
    assert_eq!(plan.wish.unwrap().name.0, "cause");
    assert!(plan.ranks[&3].density > plan.ranks[&4].density);
}
