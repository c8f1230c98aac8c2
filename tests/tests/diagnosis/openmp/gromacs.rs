//! Threaded GROMACS, held against its own accounts and against `perf report`.

use std::collections::BTreeMap;

use rankscope_report::Report;
use rankscope_tests::{Folder, Launch, Mpi, Output, Turn, User};

use crate::applications::water;

/// The rows of the log's table of cycles in which one thread works alone. GROMACS has no timer for
/// waiting between threads, so the whole of that is compared with perf's time in the runtime.
const SERIAL_ROWS: [&str; 2] = ["Rest", "Write traj."];

fn perf_shares(folder: &Folder, sort: &str) -> BTreeMap<String, f64> {
    let arguments = ["report", "--stdio", "-q", "--no-children", "-t", "|", "--sort", sort];
    let report = Output::of(folder.command("perf").args(arguments)).succeeded().stdout;
    let row = |line: &str| {
        let (share, name) = line.split_once("%|")?;
        Some((name.trim().trim_start_matches("[.] ").to_owned(), share.trim().parse::<f64>().ok()? / 100.0))
    };
    let mut shares = BTreeMap::new();
    report.lines().filter_map(row).for_each(|(name, share)| *shares.entry(name).or_default() += share);
    shares
}

fn lost_to(report: &Report, property: &str) -> f64 {
    let hypotheses = &report.search.last().unwrap().hypotheses;
    hypotheses.iter().find(|hypothesis| hypothesis.property == property).unwrap().severity
}

fn agrees_with_perf_and_its_log() {
    let _turn = Turn::take();
    let inputs = Folder::new(User::Current);
    let launch = Launch::installed(Mpi::OpenMpi, 1, "gmx").without_launcher().input(&water(&inputs));
    let launch = launch.args(&["mdrun", "-deffnm", "water", "-ntmpi", "1", "-ntomp", "2", "-notunepme"]);
    let mut job = launch.ready_line("starting mdrun").spawn();
    job.launcher().wait_for_line("starting mdrun");
    let measured = job.attach(&["--strategy", "look", "--duration", "5s"]);
    let record = ["record", "-e", "cpu-clock:u", "-F", "1000", "-p", &job.pid().to_string(), "sleep", "3"];
    Output::of(job.folder().command("perf").args(record)).succeeded();
    let (_, folder) = job.wait_and_keep_files();
    let report = &measured.report;

    let in_runtime =
        perf_shares(&folder, "dso").into_iter().find(|(name, _)| name.starts_with("libgomp")).unwrap().1;
    let lost = lost_to(report, "omp-time");
    print!("\n  threads lose {:.1}%, perf has {:.1}% in libgomp", 100.0 * lost, 100.0 * in_runtime);
    assert!((lost - in_runtime).abs() <= 0.03, "{measured}");

    let log = folder.read("water.log");
    let percent = |line: &str| line.split_whitespace().last().unwrap().parse::<f64>().unwrap();
    let alone: f64 = log
        .lines()
        .filter(|line| SERIAL_ROWS.iter().any(|row| line.trim().starts_with(row)))
        .map(percent)
        .sum();
    print!(
        "\n  omp-serial {:.1}%, at least {:.1}% by the log",
        100.0 * lost_to(report, "omp-serial"),
        alone / 2.0
    );
    assert!(lost_to(report, "omp-serial") >= alone / 200.0 - 0.01, "{log}");
}

cases! {
    quick {}
    full {
        threaded: agrees_with_perf_and_its_log();
    }
}
