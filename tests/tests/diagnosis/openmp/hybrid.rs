//! MPI ranks with threads, and teams far larger than the machine. Work is a sleep here.

use rankscope_tests::{Launch, OpenMp, Program, Statement, User, paths};

fn asleep(source: &str, runtime: OpenMp, ranks: u32, threads: u32) -> Launch {
    let launch = Program::new(source).openmp(runtime).launch(ranks).sleeping();
    launch.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive")
}

fn a_rank_is_late_because_of_a_thread(runtime: OpenMp) {
    let job = asleep("openmp/hybrid.c", runtime, 2, 2).start();
    let measured = job.attach(&[]);
    job.finish();
    let report = &measured.report;
    let faults = Statement::read(&paths::planted("openmp/hybrid.c"), 2).faults(report);
    assert!(faults.is_empty(), "{faults:?}\n{measured}");

    let [wait, threads, ..] = &report.findings[..] else { panic!("{measured}") };
    print!(
        "planted 25.0% and 12.5%, measured {:.1}% and {:.1}% ",
        100.0 * wait.severity,
        100.0 * threads.severity
    );
    assert!(threads.property == "omp-imbalance" && (threads.severity - 0.125).abs() <= 0.03, "{measured}");
    assert!(
        threads.ranks.to_string() == "1" && threads.causes[0].location.function == "refine",
        "{measured}"
    );
    assert!(wait.evidence.iter().any(|fact| fact.contains("omp-imbalance")), "{measured}");

    let efficiency = report.efficiency.as_ref().unwrap();
    let product = efficiency.load_balance * efficiency.communication * efficiency.openmp.unwrap().parallel;
    assert!((product - efficiency.parallel).abs() < 1e-6 && (product - 0.625).abs() < 0.04, "{efficiency:?}");

    let probed: Vec<_> = report.search.iter().filter_map(|step| step.ranks.get("openmp")).collect();
    assert!(!probed.is_empty() && probed.iter().all(|ranks| ranks.to_string() == "1"), "{measured}");
}

/// With the usual limits of 1,024 descriptors and 8 MiB of locked memory.
fn a_team_of_256_stays_within_the_budget() {
    let launch = asleep("openmp/serial.c", OpenMp::Gnu, 1, 256).without_launcher().user(User::Unprivileged);
    let launch = launch.env("PLANTED_UNIT_MS", "100").iterations(20);
    let folder = launch.prepare();
    let _turn = rankscope_tests::Turn::take();
    let measured = rankscope_tests::Measured::by(&folder, "run", |rankscope| {
        let mut limited = folder.command("prlimit");
        limited
            .args(["--nofile=1024", "--memlock=8388608"])
            .arg(rankscope.get_program())
            .args(rankscope.get_args());
        launch.spawn_with_environment(limited.arg("--").args(launch.command_line(&folder)), &folder).wait()
    });
    let report = &measured.report;
    let serial = &report.findings[0];
    print!("overhead {:.2}%, serial {:.1}% ", 100.0 * report.coverage.overhead, 100.0 * serial.severity);
    assert!(report.job.threads == 256 && report.coverage.overhead <= 0.01, "{measured}");
    assert!(report.coverage.notes.is_empty(), "{measured}");
    assert!(serial.property == "omp-serial" && (serial.severity - 0.498).abs() <= 0.03, "{measured}");
}

cases! {
    quick {
        late_thread_gnu: a_rank_is_late_because_of_a_thread(OpenMp::Gnu);
    }
    full {
        team_of_256: a_team_of_256_stays_within_the_budget();
        late_thread_llvm: a_rank_is_late_because_of_a_thread(OpenMp::Llvm);
    }
}
