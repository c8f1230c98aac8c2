//! Scripted strategies on real jobs, and the examples of docs/scripting.md.

use std::path::Path;
use std::time::{Duration, Instant};

use rankscope_report::{CallTotals, Finding, Report, Verdict};
use rankscope_tests::{Folder, Job, Output, Process, Program, User};

fn example(name: &str) -> String {
    format!("{}/../docs/scripts/{name}.rhai", env!("CARGO_MANIFEST_DIR"))
}

fn rankscope(folder: &Folder, arguments: &[&str]) -> Output {
    Output::of(folder.rankscope().args(arguments))
}

fn late_sender() -> Job {
    Program::new("waits/late_sender.c").launch(2).start()
}

fn signatures() -> Job {
    Program::new("scripts/signatures.cpp").flags(&["-fPIC", "-fno-builtin"]).launch(2).start()
}

#[track_caller]
fn finding<'a>(report: &'a Report, property: &str, severity: f64) -> &'a Finding {
    let found = report.findings.iter().find(|finding| finding.property == property);
    let found = found.unwrap_or_else(|| panic!("no {property} in {:#?}", report.findings));
    let [low, high] = found.interval;
    assert!(low < found.severity && found.severity < high, "{found:#?}");
    assert!((found.severity - severity).abs() < 0.05, "{found:#?}");
    found
}

#[test]
fn a_printed_strategy_gives_the_built_in_result() {
    let job = late_sender();
    let printed = rankscope(job.folder(), &["strategies", "mpi"]).succeeded().stdout;
    job.folder().write("mine.rhai", format!("\u{feff}{}", printed.replace('\n', "\r\n")));
    let results = ["mpi", "mine.rhai"].map(|strategy| {
        let report = job.attach(&["--strategy", strategy]).report;
        let found = finding(&report, "late-sender", 0.25).clone();
        let steps: Vec<_> = report.search.iter().take(3).map(|step| step.name.clone()).collect();
        (found.site, found.ranks, found.causes[0].location.function.clone(), steps)
    });
    job.finish();
    assert_eq!(results[0], results[1]);
}

#[test]
fn examples_find_the_uneven_function_and_keep_to_one_family() {
    let job = late_sender();
    let uneven = job.attach(&["--strategy", &example("uneven-functions")]);
    let family = job.attach(&["--strategy", &example("one-family"), "--set", "most_seconds=3"]);
    job.finish();

    assert_eq!(finding(&uneven.report, "uneven-function", 0.25).site.location.function, "refine");
    assert!(uneven.report.coverage.entered_ranks.is_empty(), "{uneven}");
    finding(&family.report, "late-sender", 0.25);
    assert_eq!(family.report.search.last().unwrap().probes, ["sampling", "mpi-events:point-to-point"]);
}

#[test]
fn examples_find_library_calls_and_idle_ranks() {
    let job = signatures();
    let options = ["--strategy", &example("library-calls"), "--set", "functions=cbrt, clock_nanosleep"];
    let library = job.attach(&[&options[..], &["--set", "usual_seconds=1.5", "--budget", "100%"]].concat());
    let idle = job.attach(&["--strategy", &example("idle-ranks"), "--set", "limit=15%"]);
    job.finish();

    assert_eq!(finding(&library.report, "library-time", 0.25).site.call, "clock_nanosleep");
    let tiny = library.report.findings.iter().filter(|finding| finding.site.call == "cbrt");
    assert!(tiny.map(|finding| &finding.property).eq(["tiny-calls"]), "{library}");
    // Waiting for a core adds to the planted quarter.
    assert!(idle.report.time.off_cpu > 0.22, "{idle}");
    assert_eq!(finding(&idle.report, "idle-ranks", idle.report.time.off_cpu).ranks.to_string(), "0-1");
}

#[test]
fn functions_of_any_signature_are_counted_without_harm() {
    let job = signatures();
    let script = r#"
        const names = ["snprintf", "powl", "ldiv", "qsort", "_setjmp", "longjmp", "__cxa_throw", "clock_nanosleep",
            "atof", "stdout", "absent"];
        fn next(job) { if job.elapsed < 2 { step("all", 1).functions(names).only([1]) } else { stop() } }"#;
    job.folder().write("all.rhai", script);
    let measured = job.attach(&["--strategy", "all.rhai", "--budget", "100%"]);
    job.finish();

    let report = &measured.report;
    let from = |call: &str, caller: &str| -> Vec<&CallTotals> {
        let here = |totals: &&CallTotals| {
            totals.site.call == call && totals.site.location.function.starts_with(caller)
        };
        report.calls.iter().filter(here).collect()
    };
    let sleeps = from("clock_nanosleep", "rest")[0];
    assert!(sleeps.count > 20 && sleeps.ranks.to_string() == "1", "{measured}");
    assert!((sleeps.seconds / sleeps.count as f64 / 0.01 - 1.0).abs() < 0.15, "{measured}");
    for (call, caller, sites) in [
        ("snprintf", "pass_arguments", 1),
        ("powl", "pass_arguments", 1),
        ("ldiv", "pass_arguments", 1),
        ("qsort", "leave_early", 2),
        ("_setjmp", "leave_early", 1),
        ("longjmp", "jumping", 1),
        ("__cxa_throw", "throwing", 1),
    ] {
        let once_an_iteration =
            from(call, caller).into_iter().filter(|totals| totals.count.abs_diff(sleeps.count) <= 1);
        assert_eq!(once_an_iteration.count(), sites, "{call}: {:#?}", report.calls);
    }
    let notes = report.coverage.notes.join("\n");
    for words in ["address of atof", "address of stdout", "Nothing calls absent"] {
        assert!(notes.contains(words), "{notes}");
    }
    assert_eq!(report.coverage.entered_ranks.to_string(), "1");
}

#[test]
fn a_hot_function_is_counted_only_while_the_budget_allows() {
    let job = signatures();
    job.folder().write("hot.rhai", r#"fn next(job) { step("hot", 60).functions("cbrt") }"#);
    let measured = job.attach(&["--strategy", "hot.rhai", "--duration", "3s", "--budget", "3%"]);
    job.finish();
    assert!(measured.report.calls[0].count > 100_000, "{measured}");
    assert!(measured.report.coverage.overhead <= 0.03, "{measured}");
}

#[test]
fn a_script_that_runs_wild_in_the_agents_is_stopped_with_the_probes_off() {
    let job = late_sender();
    for (wild, reason) in [("loop {}", "operations"), ("let all = [1]; loop { all += all; }", "memory")] {
        // No rehearsal has two ranks.
        let script = format!(
            "fn next(job) {{\n  if job.ranks == 2 && job.elapsed > 0.0 {{ {wild} }}\n  step(\"first\", 0.1).events()\n}}"
        );
        job.folder().write("wild.rhai", script);
        let mut command = job.folder().rankscope();
        command.args(["attach", &job.pid().to_string(), "--strategy", "wild.rhai", "--output", "wild.json"]);
        let process = Process::spawn(&mut command);
        rankscope_tests::wait_until("the first step ends", || job.folder().path().join("wild.json").exists());
        let began = Instant::now();
        let output = process.wait();
        assert!(began.elapsed() < Duration::from_secs(2), "{output}");
        assert_eq!(output.status.code(), Some(2), "{output}");
        assert!(output.stderr.contains("wild.rhai:") && output.stderr.contains(reason), "{output}");
        for pid in job.rank_pids() {
            assert_eq!(patched_families(pid), 0);
        }
        std::fs::remove_file(job.folder().path().join("wild.json")).unwrap();
    }
    job.finish();
}

/// Reads the probe's memory without connecting to it, which would switch it off.
fn patched_families(pid: i32) -> u32 {
    let is_shared = |path: &Path| {
        path.read_link().is_ok_and(|to| to.to_string_lossy().contains(rankscope_contract::MEMORY_NAME))
    };
    let descriptors =
        std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().map(|entry| entry.unwrap().path());
    let memory =
        std::fs::read(descriptors.into_iter().find(|path| is_shared(path)).expect("the probe is loaded"))
            .unwrap();
    let at = std::mem::offset_of!(rankscope_contract::Header, families);
    u32::from_ne_bytes(*memory[at..].first_chunk().unwrap())
}

#[test]
fn a_faulty_script_is_refused_before_the_job_is_started() {
    let folder = Folder::new(User::Current);
    folder.write(
        "typo.rhai",
        "fn next(job) {\n    if job.elapsed > 500.0 { stpo() } else { step(\"a\", 1) }\n}\n",
    );
    for (options, complaint) in [
        (&["--strategy", "typo.rhai"][..], "typo.rhai:2:30: there is no function `stpo`"),
        (&["--strategy", "mip"], "the built-in strategies are auto"),
        (&["--strategy", "look", "--set", "speed=1"], "the settings are usual_seconds"),
    ] {
        let output = rankscope(&folder, &[&["run"], options, &["--", "touch", "started"]].concat());
        assert!(output.status.code() == Some(2) && output.stderr.contains(complaint), "{output}");
        assert!(!folder.path().join("started").exists());
    }
}

#[test]
fn a_replay_finds_what_the_report_has_and_names_what_it_lacks() {
    let job = late_sender();
    let saved = job.attach(&["--strategy", "look", "--duration", "3s"]).report;
    job.finish();
    let folder = Folder::new(User::Current);
    saved.write(&folder.path().join("saved.json")).unwrap();
    let replay = |script: &str| {
        rankscope(&folder, &["replay", "saved.json", "--strategy", script, "--output", "new.json"])
            .succeeded()
            .stdout
    };

    assert!(replay(&example("uneven-functions")).contains("has every probe"));
    let report = Report::read(&folder.path().join("new.json")).unwrap();
    assert_eq!(report.verdict, Verdict::LosesTime);
    assert_eq!(finding(&report, "uneven-function", 0.25).site.location.function, "refine");

    let text = replay(&example("library-calls"));
    assert!(text.contains("lacks these measurements") && text.contains("\n  function:dgemm_\n"), "{text}");
}
