//! Studies of made-up runs, whose answers are known exactly.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_report::ledger::{Blame, Ledger, Rates, Wait, Work};
use rankscope_report::network::LogGp;
use rankscope_report::scaling::LossKind::{self, *};
use rankscope_report::scaling::{CacheEvidence, Change, Scaling, ScalingPoint};
use rankscope_report::{CallTotals, Finding, Job, Location, Report, Site};
use rankscope_scaling::{Networks, Questions, Refusal, Run, check_one_program, network_of, study};

fn path(names: &str) -> Vec<String> {
    names.split(" < ").chain(["main"]).map(str::to_owned).collect()
}

fn site(call: &str) -> Site {
    Site { call: call.into(), location: Location { function: "step".into(), ..Location::default() } }
}

/// The seconds are those of all ranks together. A wait is `property call cause`, then `turns` if so.
fn run(ranks: u32, work: &[(&str, f64)], waits: &[(&str, f64)]) -> Run {
    let cost: f64 = work.iter().chain(waits).map(|entry| entry.1).sum();
    let work = work.iter().map(|(names, seconds)| Work {
        path: path(names),
        share: seconds / cost,
        ..Work::default()
    });
    let waits = waits.iter().map(|(text, seconds)| {
        let words: Vec<_> = text.split(' ').collect();
        let blame = |cause: &&str| Blame {
            path: path(cause),
            share: 0.9,
            in_turns: words.len() > 3,
            ..Blame::default()
        };
        let causes = words.get(2).map(blame).into_iter().collect();
        Wait { property: words[0].into(), site: site(words[1]), share: seconds / cost, margin: 0.0, causes }
    });
    let ledger = Ledger {
        run_seconds: Some(cost / f64::from(ranks)),
        cores: 4,
        work: work.collect(),
        waits: waits.collect(),
        ..Ledger::default()
    };
    let job = Job { ranks, threads: 1, hosts: 1, program: "solver".into(), ..Job::default() };
    Run {
        name: format!("r{ranks}"),
        report: Report { job, ledger: Some(ledger), ..Report::new() },
        threads: None,
        size: None,
    }
}

fn ledger(run: &mut Run) -> &mut Ledger {
    run.report.ledger.as_mut().unwrap()
}

fn sized(size: u64, run: Run) -> Run {
    Run { size: Some(size), ..run }
}

fn strong(runs: &[Run]) -> Scaling {
    study(runs, &Questions::default()).unwrap()
}

#[track_caller]
fn assert_losses(point: &ScalingPoint, expected: &[(LossKind, &str, f64)]) {
    let found =
        point.losses.iter().map(|loss| (loss.kind, loss.function.as_str(), (loss.share * 1e3).round() / 1e3));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

fn what_if(point: &ScalingPoint, change: Change) -> f64 {
    (point.what_if.iter().find(|answer| answer.change == change).unwrap().seconds * 1e3).round() / 1e3
}

#[test]
fn each_kind_goes_to_the_code_that_causes_it() {
    let waits = [
        ("wait-at-nxn MPI_Allreduce refine", 6.0),
        ("late-sender MPI_Recv log turns", 2.0),
        ("wait-at-barrier MPI_Barrier log turns", 2.0),
        ("large-messages MPI_Sendrecv", 1.0),
    ];
    let base = run(1, &[("refine", 5.0), ("log", 1.0), ("table", 1.0)], &[]);
    let study = strong(&[run(4, &[("refine", 5.0), ("log", 1.0), ("table", 3.0)], &waits), base]);
    let point = &study.points[1];
    assert_losses(&study.points[0], &[]);
    assert_losses(
        point,
        &[
            (LoadImbalance, "refine", 0.3),
            (Synchronization, "log", 0.2),
            (ExtraWork, "table", 0.1),
            (Communication, "step", 0.05),
        ],
    );
    assert_eq!(
        [Change::NoImbalance, Change::FreeSynchronization].map(|change| what_if(point, change)),
        [3.5, 4.0]
    );
}

#[test]
fn imbalance_that_moves_is_imbalance_unless_a_barrier_is_called_for_each_ranks_turn() {
    for (calls, kind) in [(40, LoadImbalance), (160, Synchronization)] {
        let mut runs = [
            run(1, &[("log", 1.0)], &[]),
            run(4, &[("log", 1.0)], &[("wait-at-barrier MPI_Barrier log turns", 3.0)]),
        ];
        for (run, count) in runs.iter_mut().zip([10, calls]) {
            run.report.calls = vec![CallTotals { site: site("MPI_Barrier"), count, ..CallTotals::default() }];
        }
        assert_losses(&strong(&runs).points[1], &[(kind, "log", 0.75)]);
    }
}

#[test]
fn a_helpers_time_is_its_callers() {
    for (names, owner) in [
        ("now < spinFor_ms < table", "table"),
        ("work < table", "table"),
        ("dgemm < table", "dgemm"),
        ("spin_flip < table", "spin_flip"),
        ("busy_wait", "busy_wait"),
    ] {
        let runs = [(1, 1.0), (2, 3.0)].map(|(ranks, seconds)| {
            run(ranks, &[(names, seconds), ("work < relax", 0.5), ("dgemm < relax", 0.5)], &[])
        });
        assert_losses(&strong(&runs).points[1], &[(ExtraWork, owner, 0.5)]);
    }
}

#[test]
fn a_weak_study_expects_the_same_time() {
    let runs = [sized(10, run(1, &[("relax", 1.0)], &[])), sized(40, run(4, &[("relax", 5.0)], &[]))];
    let study = study(&runs, &Questions { weak: true, ..Questions::default() }).unwrap();
    assert_losses(&study.points[1], &[(ExtraWork, "relax", 0.2)]);
    assert_eq!(study.points[1].speedup, 3.2);
}

#[test]
fn the_rounding_of_a_weak_studys_sizes_is_no_loss() {
    let runs = [sized(10, run(1, &[("relax", 1.0)], &[])), sized(13, run(2, &[("relax", 2.197)], &[]))];
    let study = study(&runs, &Questions { weak: true, dimensions: 3.0, ..Questions::default() }).unwrap();
    assert!((study.points[1].efficiency - 1.0).abs() < 1e-9, "{study:#?}");
}

#[test]
fn smaller_sizes_tell_cache_space_from_replicated_work() {
    let study = strong(&[
        sized(100, run(1, &[("walk", 9.0), ("table", 1.0)], &[])),
        sized(100, run(2, &[("walk", 3.0), ("table", 2.0)], &[])),
        sized(50, run(1, &[("walk", 1.5), ("table", 1.0)], &[])),
    ]);
    assert_eq!((study.cache_evidence, study.points[1].efficiency), (CacheEvidence::Time, 2.0));
    assert_losses(&study.points[1], &[(CacheSpace, "walk", -1.2), (ExtraWork, "table", 0.2)]);
    assert_eq!(what_if(&study.points[0], Change::OtherCache), 4.0);
}

#[test]
fn counters_tell_misses_from_more_instructions() {
    // A miss costs 100 cycles, and two ranks do 1.5 times the instructions.
    let runs = [(1, 2.0, 0.01), (2, 4.5, 0.02)].map(|(ranks, seconds, misses_per_instruction)| {
        let mut run = run(ranks, &[("walk", seconds)], &[]);
        let rates =
            Rates { cycles_per_instruction: 1.0 + 100.0 * misses_per_instruction, misses_per_instruction };
        ledger(&mut run).counters.insert("walk".into(), rates);
        run
    });
    let study = strong(&runs);
    assert_eq!(study.cache_evidence, CacheEvidence::Counters);
    assert_losses(&study.points[1], &[(CacheSpace, "walk", 0.444), (ExtraWork, "walk", 0.111)]);
}

#[test]
fn sleep_gains_nothing_from_a_cache_and_needs_no_core() {
    for (asleep, kind) in [(0.0, CacheSpace), (0.9, ExtraWork)] {
        let mut runs = [run(1, &[("walk", 2.0)], &[]), run(8, &[("walk", 1.0)], &[])];
        runs.iter_mut().for_each(|run| {
            ledger(run).work[0] = Work { asleep, queued: 0.08, ..ledger(run).work[0].clone() }
        });
        let point = &strong(&runs).points[1];
        assert_eq!((point.losses[0].kind, point.oversubscribed), (kind, asleep == 0.0));
    }
}

#[test]
fn another_network_changes_the_time_of_communication() {
    let mut run = run(2, &[("relax", 8.0)], &[("small-messages MPI_Send", 2.0)]);
    run.report.calls = vec![CallTotals {
        site: site("MPI_Send"),
        count: 1_000_000,
        seconds: 2.0,
        share: 0.2,
        ..CallTotals::default()
    }];
    let network = |latency_s| network_of(LogGp { latency_s, ..LogGp::default() });
    for (real, seconds) in [(None, 6.0), (network(1e-6), 8.0)] {
        let networks = Some(Networks { real, other: network(4e-6).unwrap(), label: String::new() });
        let study = study(&[run.clone()], &Questions { networks, ..Questions::default() }).unwrap();
        assert_eq!(what_if(&study.points[0], Change::OtherNetwork), seconds);
    }
}

#[test]
fn only_findings_that_grow_are_listed() {
    let runs = [(2, 0.1), (4, 0.3)].map(|(ranks, severity)| {
        let mut run = run(ranks, &[("relax", 1.0)], &[]);
        let finding =
            |property: &str, severity| Finding { property: property.into(), severity, ..Finding::default() };
        run.report.findings = vec![finding("late-sender", severity), finding("io-wait", 0.2)];
        run
    });
    let growing = strong(&runs).growing;
    assert!(
        growing
            .iter()
            .map(|found| (&*found.property, &found.severities[..]))
            .eq([("late-sender", &[0.1, 0.3][..])])
    );
}

#[test]
fn runs_that_were_not_seen_whole_are_compared_by_their_iterations_or_refused() {
    let mut runs = [run(1, &[("relax", 1.0)], &[]), run(2, &[("relax", 1.0)], &[])];
    ledger(&mut runs[0]).run_seconds = None;
    runs[0].report.iteration_seconds = Some(0.03);
    assert!(matches!(study(&runs, &Questions::default()), Err(Refusal::NoCommonTime { .. })));
    runs[1].report.iteration_seconds = Some(0.02);
    assert_losses(&strong(&runs).points[1], &[(ExtraWork, "relax", 0.25)]);
}

#[test]
fn programs_of_one_name_must_share_a_function() {
    let runs = [run(1, &[("relax", 1.0)], &[]), run(2, &[("sort", 1.0)], &[])];
    assert!(matches!(check_one_program(&runs), Err(Refusal::DifferentPrograms(..))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn losses_add_up_to_the_measured_loss_in_any_order_of_runs(
        drawn in prop::collection::vec((1..5_u32, 1..3_u64, prop::array::uniform4(0.001..9.0)), 1..12),
        weak: bool,
    ) {
        let mut runs: Vec<_> = drawn.iter().map(|&(ranks, size, [one, two, late, sent])| {
            let waits = [("late-sender MPI_Recv relax", late), ("mpi-time MPI_Send", sent)];
            sized(size, run(ranks, &[("relax", one), ("table", two)], &waits))
        }).collect();
        let questions = Questions { weak, ..Questions::default() };
        let forwards = study(&runs, &questions).unwrap();
        runs.reverse();
        for (point, again) in forwards.points.iter().zip(study(&runs, &questions).unwrap().points) {
            let lost: f64 = point.losses.iter().map(|loss| loss.share).sum();
            prop_assert!((lost + point.efficiency - 1.0).abs() < 1e-6);
            prop_assert!((point.efficiency - again.efficiency).abs() < 1e-9);
            prop_assert!(point.losses.iter().all(|loss| (loss.interval[0]..=loss.interval[1]).contains(&loss.share)));
            if forwards.points[0].ranks == 1 {
                prop_assert!((point.efficiency - point.speedup / f64::from(point.ranks)).abs() < 1e-9);
            }
        }
    }
}
