//! Each export as an independent reader sees it, with plain names and with hostile ones.

use std::fs;

use rankscope_report::{Report, TimelineCall};
use rankscope_views::{Error, Format, export, plain};
use serde_json::{Value, json};

use crate::readers::{exported, node, python, run};
use crate::reports::{HOSTILE, hostile, solver, traced};

fn assert_near(read: &Value, expected: f64) {
    assert!(read.as_f64().is_some_and(|read| (read - expected).abs() < 1e-6), "{read} is not {expected}");
}

fn assert_has_hostile_name(read: &Value) {
    let quoted = json!(plain(HOSTILE)).to_string();
    assert!(read.to_string().contains(quoted.trim_matches('"')), "{read}");
}

/// With a second thread on rank 1, whose calls overlap those of the first.
fn threaded() -> Report {
    let mut report = traced(5);
    report.trace.as_mut().unwrap().ranks[1].calls.push(TimelineCall(1_000_000, 25_000_000, 1, 1));
    report
}

fn nanos_in_calls(report: &Report) -> u64 {
    report
        .trace
        .iter()
        .flat_map(|trace| &trace.ranks)
        .flat_map(|rank| &rank.calls)
        .map(|call| call.1 - call.0)
        .sum()
}

#[test]
fn cube_holds_the_samples_calls_and_losses() {
    let read = python("cube", &exported(&solver(), Format::Cube));
    let totals = [
        ("time", 12.4),
        ("visits", 481_501.0),
        ("bytes", 6_315_393.0),
        ("call_time", 3.94),
        ("lost_wait_at_nxn", 22.5),
        ("lost_late_sender", 8.0),
        ("caused", 30.5),
    ];
    totals.into_iter().for_each(|(metric, total)| assert_near(&read["totals"][metric], total));
    assert_near(&read["values"]["time/main/refine/rank 2"], 1.9);
    assert_near(&read["values"]["visits/halo/MPI_Recv/sum over ranks"], 301.0);
    assert_has_hostile_name(&python("cube", &exported(&hostile(&solver()), Format::Cube)));
}

#[test]
fn sarif_holds_each_finding_at_its_line() {
    let read = python("sarif", &exported(&solver(), Format::Sarif));
    let results = read.as_array().unwrap().iter();
    let results: Value =
        results.map(|at| json!([at["Code"], at["Location"], at["Severity"], at["rank"]])).collect();
    let expected = json!([
        ["wait-at-nxn", "solver.c", "warning", 22.5],
        ["late-sender", "halo.c", "warning", 8.0],
        ["small-messages", "libghost.so", "note", 2.0]
    ]);
    assert_eq!((results, &read[0]["Line"]), (expected, &json!(88)));
    assert!(read[0]["Description"].as_str().unwrap().contains("rank 2 spends 3.2x as long"));
    let read = python("sarif", &exported(&hostile(&solver()), Format::Sarif));
    assert_has_hostile_name(&read[0]["Description"]);
    assert!(read[0]["Location"].as_str().unwrap().starts_with("solver.c"));
}

#[test]
fn psc_holds_each_finding_with_its_ranks() {
    let read = python("psc", &exported(&solver(), Format::Psc));
    let name = "wait at NxN in MPI_Allreduce, called from main";
    assert_eq!(read[0], json!({"name": name, "severity": 22.5, "line": 88, "ranks": [0, 1, 3]}));
    assert_eq!(
        [&read[1]["severity"], &read[2]["severity"], &read[3]],
        [&json!(8.0), &json!(2.0), &Value::Null]
    );
    assert_has_hostile_name(&python("psc", &exported(&hostile(&solver()), Format::Psc)));
}

#[test]
fn pprof_holds_the_samples_by_rank() {
    let top = |report: &Report, focus| {
        run("go", &["tool", "pprof", "-top", "-unit=ms", focus], [&exported(report, Format::Pprof).path])
    };
    let read = top(&solver(), "-tagfocus=rank=^2$");
    assert!(read.contains("accounting for 3100ms, 25.00% of 12400ms total"), "{read}");
    assert!(
        read.lines().any(|line| line.trim_start().starts_with("1900ms") && line.ends_with(" refine")),
        "{read}"
    );
    let read = top(&hostile(&solver()), "-symbolize=none");
    assert!(read.contains(&format!("{}refine", plain(HOSTILE))), "{read}");
}

#[test]
fn otf2_holds_the_calls_and_messages() {
    let report = threaded();
    let archive = exported(&report, Format::Otf2);
    let read = run("otf2-print", &["--warnings-as-errors"], [archive.path.join("traces.otf2")]);
    let times = |kind| {
        let events = read.lines().filter(move |line| line.starts_with(kind));
        events.map(|line| line.split_whitespace().nth(2).unwrap().parse::<u64>().unwrap())
    };
    assert_eq!(times("LEAVE").sum::<u64>() - times("ENTER").sum::<u64>(), nanos_in_calls(&report));
    assert_eq!(["ENTER", "MPI_SEND", "MPI_RECV"].map(|kind| times(kind).count()), [61, 20, 20]);
    let first_rank = read.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>());
    let order: Vec<_> =
        first_rank.filter(|words| words.get(1) == Some(&"0")).map(|words| words[0]).take(6).collect();
    assert_eq!(order, ["ENTER", "MPI_SEND", "LEAVE", "ENTER", "MPI_RECV", "LEAVE"]);

    let archive = exported(&hostile(&report), Format::Otf2);
    assert!(run("otf2-print", &["-G"], [archive.path.join("traces.otf2")]).contains(&*plain(HOSTILE)));
}

#[test]
fn nodejs_perfetto_holds_the_calls_waits_and_messages() {
    let report = threaded();
    let exports = [&report, &hostile(&report)].map(|report| exported(report, Format::Perfetto));
    let read = node("tests/readers/trace_events.js", &exports);
    let waits = report.trace.iter().flat_map(|trace| &trace.ranks).flat_map(|rank| &rank.waits);
    assert_near(&read[0]["micros"]["call"], nanos_in_calls(&report) as f64 / 1e3);
    assert_near(&read[0]["micros"]["wait"], waits.map(|wait| wait.1 - wait.0).sum::<u64>() as f64 / 1e3);
    assert_eq!(read[0]["processes"], json!(["rank 0", "rank 1", "rank 2", "rank 3"]));
    assert_eq!(read[0]["flows"], 20);
    assert_has_hostile_name(&read[1]["names"]);
}

#[test]
fn missing_data_is_explained_and_nothing_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept");
    fs::write(&path, "earlier").unwrap();
    let cases = [
        (Format::Otf2, "--trace"),
        (Format::Perfetto, "--trace"),
        (Format::Pprof, "strategy"),
        (Format::Cube, "attach"),
    ];
    for (format, way_out) in cases {
        let error = export(&Report::new(), format, Some(&path), false).unwrap_err().to_string();
        assert!(error.contains(way_out), "{error}");
    }
    for taken in [&path, folder.path()] {
        assert!(matches!(export(&traced(1), Format::Otf2, Some(taken), false), Err(Error::Exists(_))));
    }
    assert!(matches!(export(&traced(1), Format::Otf2, None, false), Err(Error::NeedsOutput(_))));
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_report_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["report.json", "page.html"].map(|name| folder.path().join(name));
    solver().write(&file).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    for path in [&file, &link] {
        assert!(matches!(export(&solver(), Format::Html, Some(path), false), Err(Error::IsReport(_))));
    }
    assert_eq!(Report::read(&file).unwrap(), solver());
}
