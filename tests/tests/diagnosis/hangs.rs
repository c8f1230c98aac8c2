//! Jobs that make no progress, and one that only seems so.

use std::time::Duration;

use rankscope_report::{CauseKind, Report, Verdict};
use rankscope_tests::{Case, Statement, Turn, wait_until};

fn deadlock_met_by_attach() {
    let case = Case::new("hangs/deadlock.c", 8);
    let measured = case.launch().start().attach(&[]);
    let faults = case.statement().faults(&measured.report);
    assert!(faults.is_empty(), "{faults:#?}\n{measured}");
}

/// Here the probe sees the calls begin. The job never ends, and so neither does `rankscope run`.
fn deadlock_watched_from_the_start() {
    let case = Case::new("hangs/deadlock.c", 4);
    let launch = case.launch();
    let (_turn, folder) = (Turn::take(), launch.prepare());
    let mut run = folder.rankscope();
    run.args(["run", "--strategy", "trace", "--duration", "3s", "--output", "report.json", "--"]);
    let mut run = launch.spawn_with_environment(run.args(launch.command_line(&folder)), &folder);
    run.wait_for_line("ready");

    let read = || Report::read(&folder.path().join("report.json"));
    wait_until("the report is final", || {
        read().is_ok_and(|r| r.complete || r.verdict == Verdict::NoProgress)
    });
    let report = read().unwrap();
    let faults = Statement { kind: Some(CauseKind::Deadlock), ..case.statement() }.faults(&report);
    assert!(faults.is_empty(), "{faults:#?}\n{:#?}", report.findings);
}

/// The tool may go on looking for an iteration, so it gets a limit.
fn long_phase_is_no_hang(ranks: u32) {
    let job = Case::new("controls/long_phase.c", ranks).launch().start();
    let measured = job.attach(&["--duration", "3s"]);
    job.finish();
    assert!(matches!(measured.report.verdict, Verdict::Healthy | Verdict::TooShort), "{measured}");
    assert_eq!(measured.report.findings, [], "{measured}");
}

cases! {
    quick {
        stuck_rank_2: Case::new("hangs/stuck_rank.c", 2).check();
        stuck_rank_64: Case::new("hangs/stuck_rank.c", 64).check();
        deadlock_8: deadlock_met_by_attach();
        deadlock_cycle_4: deadlock_watched_from_the_start();
        long_phase_2: long_phase_is_no_hang(2);
    }
    full {
        stuck_rank_64_in_2_s: Case::new("hangs/stuck_rank.c", 64).within(Duration::from_secs(2)).check();
        long_phase_8: long_phase_is_no_hang(8);
    }
}
