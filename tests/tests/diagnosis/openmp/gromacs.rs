//! Threaded GROMACS, held against `perf report` and against its own log.

use std::collections::BTreeMap;

use rankscope_tests::{Folder, Launch, Mpi, Output, Process, Turn, User};

use crate::applications::water;

fn perf_shares(folder: &Folder, sort: &str) -> BTreeMap<String, f64> {
    let arguments = ["report", "-i", "perf.data", "--stdio", "-q", "--sort", sort];
    let report = Output::of(folder.command("perf").args(arguments)).succeeded().stdout;
    let row = |line: &str| {
        let (share, name) = line.split_once('%')?;
        Some((name.trim().trim_start_matches("[.] ").to_owned(), share.trim().parse::<f64>().ok()? / 100.0))
    };
    report.lines().filter_map(row).collect()
}

#[track_caller]
fn agree(what: &str, ours: f64, theirs: f64) {
    print!("\n  {what}: {:.1}% against {:.1}% ", 100.0 * ours, 100.0 * theirs);
    assert!((ours - theirs).abs() <= 0.03);
}

fn agrees_with_perf_and_its_log() {
    let _turn = Turn::take();
    let inputs = Folder::new(User::Current);
    let launch = Launch::installed(Mpi::OpenMpi, 1, "gmx").without_launcher().input(&water(&inputs));
    let launch = launch.args(&["mdrun", "-deffnm", "water", "-ntmpi", "1", "-ntomp", "2", "-notunepme"]);
    let job = launch.ready_line("starting mdrun").start();
    let record = [
        "record",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock",
        "-F",
        "500",
        "-p",
        &job.pid().to_string(),
        "sleep",
        "6",
    ];
    let perf = Process::spawn(job.folder().command("perf").args(record));
    let report = job.attach(&["--strategy", "look", "--duration", "6s"]).report;
    perf.wait().succeeded();
    let (_, folder) = job.wait_and_keep_files();

    let hypotheses = &report.search.last().unwrap().hypotheses;
    let lost = hypotheses.iter().find(|hypothesis| hypothesis.property == "omp-time").unwrap().severity;
    let runtime = perf_shares(&folder, "dso").into_iter().find(|(name, _)| name.starts_with("libgomp"));
    agree("all that threads lose, and perf's time in libgomp", lost, runtime.unwrap().1);

    // perf does not join the samples of a function that has no symbol.
    let mut symbols: Vec<_> =
        perf_shares(&folder, "sym").into_iter().filter(|(name, _)| !name.starts_with("0x")).collect();
    symbols.sort_by(|a, b| b.1.total_cmp(&a.1));
    let functions = &report.profile.functions;
    for (name, share) in &symbols[..2] {
        agree(name, functions.iter().find(|hot| hot.location.function == *name).expect(name).share, *share);
    }

    // The log has no figure for imbalance between threads, but its timers include that waiting.
    let kernels = functions.iter().filter(|hot| hot.location.function.starts_with("nbnxm_kernel"));
    let waits =
        report.findings.iter().filter(|finding| finding.site.location.function.contains("NonbondedKernel"));
    let force = kernels.map(|hot| hot.share).chain(waits.map(|finding| finding.severity)).sum();
    let log = folder.read("water.log");
    let row = log.lines().rfind(|line| line.starts_with(" Force  ")).expect(&log);
    let logged: f64 = row.split_whitespace().last().unwrap().parse().unwrap();
    agree("the force kernels with their waits, and the log's Force", force, logged / 100.0);
}

cases! {
    quick {}
    full {
        threaded: agrees_with_perf_and_its_log();
    }
}
