//! Jobs that make no progress, and one that only seems so.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rankscope_report::{CauseKind, Report, Verdict};
use rankscope_tests::{Case, Process, Statement, Turn, wait_until};

/// A rank that computes or sleeps may be in a long phase, so `attach` names it and goes on watching.
/// Gives the time until the report file names it.
fn stuck_rank_is_named() -> Duration {
    let case = Case::new("hangs/stuck_rank.c", 64);
    let job = case.launch().start();
    let (path, started) = (job.folder().path().join("report.json"), Instant::now());
    let attach = Process::spawn(job.folder().rankscope().args([
        "attach",
        "-o",
        "report.json",
        &job.pid().to_string(),
    ]));
    wait_until("the report names the stuck rank", || {
        Report::read(&path).is_ok_and(|report| case.statement().faults(&report).is_empty())
    });
    let elapsed = started.elapsed();
    print!("named after {:.1} s ", elapsed.as_secs_f64());
    attach.signal(Signal::SIGINT);
    attach.wait().succeeded();
    job.finish();
    elapsed
}

fn deadlock_met_by_attach(ranks: u32) -> Duration {
    let case = Case::new("hangs/deadlock.c", ranks);
    let measured = case.launch().start().attach(&[]);
    let faults = case.statement().faults(&measured.report);
    assert!(faults.is_empty(), "{faults:#?}\n{measured}");
    print!("attach {:.1} s ", measured.output.elapsed.as_secs_f64());
    measured.output.elapsed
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
        stuck_rank_64: stuck_rank_is_named();
        deadlock_8: deadlock_met_by_attach(8);
        deadlock_cycle_4: deadlock_watched_from_the_start();
        long_phase_2: long_phase_is_no_hang(2);
    }
    full {
        stuck_rank_2: Case::new("hangs/stuck_rank.c", 2).options(&["--duration", "1500ms"]).check();
        stuck_rank_2_without_a_limit: Case::new("hangs/stuck_rank.c", 2).check();
        stuck_rank_64_in_2_s: assert!(stuck_rank_is_named() <= Duration::from_secs(2));
        deadlock_64_in_2_s: assert!(deadlock_met_by_attach(64) <= Duration::from_secs(2));
        long_phase_8: long_phase_is_no_hang(8);
    }
}
