//! The findings about cores, files and memory, and the hot loops.

use std::process::Command;
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::Process as Proc;
use rankscope_report::{Finding, Verdict};
use rankscope_tests::{Case, Launch, Measured, OpenMp, Process, Program, wait_until};

fn steady_work(ranks: u32, threads: u32) -> Launch {
    let program = Program::new("node/steady_work.c").openmp(OpenMp::Gnu);
    program.launch(ranks).env("OMP_NUM_THREADS", threads.to_string())
}

fn measure(launch: &Launch, options: &[&str]) -> Measured {
    let job = launch.start();
    let measured = job.attach(options);
    job.finish();
    measured
}

fn cores_of(pid: i32) -> Vec<usize> {
    let mask = sched_getaffinity(Pid::from_raw(pid)).unwrap_or_default();
    (0..CpuSet::count()).filter(|&core| mask.is_set(core).unwrap()).collect()
}

/// The report must have these findings in this order, each within 3 points, and no other of 3 points.
#[track_caller]
fn expect<'a>(measured: &'a Measured, planted: &[(&str, f64)]) -> &'a Finding {
    let findings = measured.report.findings.iter().filter(|finding| finding.severity >= 0.03);
    let found: Vec<_> = findings.map(|finding| (finding.property.as_str(), finding.severity)).collect();
    print!("planted {planted:?}, measured {found:.3?} ");
    let agree = |(found, planted): (&(&str, f64), &(&str, f64))| {
        found.0 == planted.0 && (found.1 - planted.1).abs() <= 0.03
    };
    assert!(found.len() == planted.len() && found.iter().zip(planted).all(agree), "{measured}");
    &measured.report.findings[0]
}

/// The ranks in which the search log shows a probe.
fn probed(measured: &Measured, probe: &str) -> Option<String> {
    measured.report.search.last()?.ranks.get(probe).map(ToString::to_string)
}

#[test]
fn two_threads_on_one_core_are_bad_binding_until_the_advice_is_followed() {
    let measured = measure(&steady_work(1, 2).before_program(&["--bind-to", "hwthread"]), &[]);
    let advice: Vec<_> = expect(&measured, &[("bad-binding", 0.5)]).advice.split('`').collect();
    assert!(measured.report.coverage.entered_ranks.is_empty(), "{measured}");

    let flags: Vec<_> = advice[1].strip_prefix("mpirun ").unwrap().split(' ').collect();
    let variables = advice[3].split(' ').map(|setting| setting.split_once('=').unwrap());
    let advised = variables.fold(steady_work(1, 2), |launch, (name, value)| launch.env(name, value));
    let measured = measure(&advised.before_program(&flags), &[]);
    assert!(measured.report.findings.iter().all(|finding| finding.property != "bad-binding"), "{measured}");
}

#[test]
fn a_stranger_on_a_ranks_core_is_interference_and_no_code_is_blamed() {
    let job = steady_work(2, 1).before_program(&["--bind-to", "hwthread"]).start();
    let core = cores_of(job.rank_pids()[1])[0].to_string();
    let stranger = Process::spawn(Command::new("taskset").args(["-c", &core, "sha256sum", "/dev/zero"]));
    let measured = job.attach(&[]);
    drop(stranger);
    job.finish();

    let finding = expect(&measured, &[("interference", 0.5)]);
    assert!(finding.evidence[0].contains("sha256sum"), "{measured}");
    assert!(measured.report.findings.iter().all(|finding| finding.causes.is_empty()), "{measured}");
    assert_eq!((finding.ranks.to_string(), probed(&measured, "node")), ("1".into(), Some("1".into())));
}

#[test]
fn the_agent_keeps_off_the_core_of_the_rank_that_is_waited_for() {
    let job =
        Program::new("waits/late_sender.c").launch(2).before_program(&["--bind-to", "hwthread"]).start();
    let mut seat = Vec::new();
    let measured = job.attach_watching(&["--duration", "60s"], |frontend| {
        wait_until("the agent has given up a core", || {
            let agents = frontend.descendants().into_iter().filter_map(|pid| Proc::new(pid).ok());
            let threads = agents.filter_map(|agent| agent.tasks().ok()).flatten().flatten();
            seat = threads.map(|thread| cores_of(thread.tid)).min_by_key(Vec::len).unwrap_or_default();
            !seat.is_empty() && seat != cores_of(0)
        });
        kill(Pid::from_raw(frontend.pid()), Signal::SIGINT).unwrap();
    });
    let culprit = measured.report.findings[0].causes[0].ranks.first().unwrap();
    assert!(!seat.contains(&cores_of(job.rank_pids()[culprit as usize])[0]), "{seat:?}\n{measured}");
    job.finish();
}

#[test]
fn twice_as_many_threads_as_cores_are_oversubscription() {
    let launch = steady_work(1, 2 * cores_of(0).len() as u32).before_program(&["--bind-to", "none"]);
    let launch = launch.env("OMP_PLACES", "threads").env("OMP_PROC_BIND", "close");
    expect(&measure(&launch, &[]), &[("oversubscription", 0.5)]);
}

#[test]
fn the_node_strategy_finds_nothing_in_a_healthy_job_and_says_if_counters_are_missing() {
    let measured = measure(&steady_work(1, 1), &["--strategy", "node"]);
    let report = &measured.report;
    assert_eq!(report.verdict, Verdict::Healthy, "{measured}");
    assert_eq!(["node", "io", "faults"].map(|probe| probed(&measured, probe)), [None, None, None]);
    let has_counters = std::path::Path::new("/sys/bus/event_source/devices/cpu/events/instructions").exists();
    let says_none = report.coverage.notes.iter().any(|note| note.contains("no hardware counters"));
    assert_eq!(says_none, !has_counters, "{measured}");
}

/// Checks the program and its control.
fn check(source: &str) -> Measured {
    Case::new(source, 2).fixed().check();
    Case::new(source, 2).check()
}

fn says(measured: &Measured, words: &str) -> bool {
    measured.report.findings[0].evidence.iter().any(|fact| fact.contains(words))
}

#[test]
fn io_wait_has_the_size_of_its_calls() {
    let measured = check("node/io_wait.c");
    assert!(says(&measured, "field.*") && says(&measured, "A call moves 256 KiB"), "{measured}");
}

#[test]
fn io_wait_in_mpi_has_its_file() {
    let measured = check("node/mpi_io.c");
    assert!(says(&measured, "field.all"), "{measured}");
}

#[test]
fn small_io_has_the_size_of_its_calls() {
    let measured = check("node/small_io.c");
    assert!(says(&measured, "field.*") && says(&measured, "A call moves 8 B"), "{measured}");
    // The calls are too many to count them all.
    assert!(measured.report.coverage.notes.iter().any(|note| note.contains("too frequent")), "{measured}");
}

#[test]
fn files_and_sizes_are_found_from_outside_too() {
    let measured =
        measure(&Program::new("node/small_io.c").launch(2), &["--strategy", "node", "--duration", "1.2s"]);
    assert!(says(&measured, "field.1") && says(&measured, "A system call moves 8 B"), "{measured}");
    assert!(
        measured.report.coverage.entered_ranks.is_empty() && measured.report.files.is_empty(),
        "{measured}"
    );
}

#[test]
fn hot_loops_have_their_lines_their_inlined_frames_and_their_spread() {
    let program = Program::new("node/loops.c");
    let measured =
        measure(&program.launch(2), &["--strategy", "look", "--budget", "10%", "--duration", "2s"]);
    let source = std::fs::read_to_string(program.source()).unwrap();
    let marks =
        source.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once("// loop: ")?.1)));
    let loops = &measured.report.profile.loops;
    for (line, mark) in marks {
        let hot =
            loops.iter().find(|hot| hot.location.line == Some(line)).unwrap_or_else(|| panic!("{loops:#?}"));
        let frames: Vec<_> =
            [&hot.location].into_iter().chain(&hot.inlined_into).map(|frame| &*frame.function).collect();
        let shares = mark.strip_prefix(&frames.join(" in ")).unwrap_or_else(|| panic!("{hot:#?}"));
        let mut pairs = shares.split_whitespace().zip(hot.spread);
        assert!(
            pairs.all(|(planted, found)| (planted.parse::<f64>().unwrap() - found).abs() <= 0.03),
            "{hot:#?}"
        );
    }
    assert!(measured.output.stdout.contains("inlined in main"), "{measured}");
}

#[test]
fn serial_io_takes_the_waits_and_is_probed_in_the_writer_alone() {
    let measured = check("node/serial_io.c");
    assert!(says(&measured, "field.0") && says(&measured, "wait-at-barrier"), "{measured}");
    assert_eq!(
        [probed(&measured, "io"), probed(&measured, "io-calls")],
        [Some("0".into()), Some("0".into())]
    );
}

#[test]
fn paging_is_at_the_line_that_touches_the_pages() {
    // System time comes in the kernel's ticks, of which a unit is then a whole number.
    let case = || Case::new("node/paging.c", 2).unit(Duration::from_millis(12));
    case().fixed().check();
    case().check();
}

#[test]
fn a_leak_is_memory_growth_at_its_rate() {
    let launch = Program::new("node/leak.c").launch(2);
    let control = measure(&launch.clone().env("PLANTED_FIXED", "1"), &[]);
    assert_eq!(control.report.verdict, Verdict::Healthy, "{control}");

    let measured = measure(&launch, &[]);
    let growth = measured.report.findings.iter().find(|finding| finding.property == "memory-growth");
    let growth = growth.unwrap_or_else(|| panic!("{measured}"));
    let rate = growth.evidence[0].split_once("grown by ").and_then(|(_, rest)| rest.split_once(" MiB"));
    let is_right = rate.is_some_and(|(mib, _)| (mib.parse::<f64>().unwrap() - 6.25).abs() < 0.6);
    assert!(is_right && growth.ranks.to_string() == "1", "{measured}");
}

#[test]
fn problems_in_mpi_openmp_and_io_come_in_order_and_are_counted_once() {
    let launch = Program::new("node/three_problems.c").openmp(OpenMp::Gnu).launch(2).sleeping();
    let launch =
        launch.env("OMP_NUM_THREADS", "2").env("OMP_WAIT_POLICY", "passive").env("PLANTED_UNIT_MS", "15");
    let measured = measure(&launch, &[]);
    expect(&measured, &[("wait-at-barrier", 0.3), ("omp-imbalance", 0.15), ("io-wait", 0.1)]);
    assert!(measured.output.elapsed <= Duration::from_secs(8), "{measured}");
}
