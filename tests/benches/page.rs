//! The HTML report of a job of 131,072 ranks, and of a timeline with a million calls.

#[path = "../../frontend/views/tests/views/simulated.rs"]
mod simulated;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use rankscope_report::Report;
use rankscope_tests::{Row, Table, paths};
use serde_json::Value;

const MOST_MIB: f64 = 5.0;
const MOST_WRITING_S: f64 = 1.0;
const MOST_LOADING_MS: f64 = 2000.0;
/// A frame that takes longer has missed more than one refresh at 60 Hz.
const MOST_FRAME_MS: f64 = 34.0;

fn main() -> ExitCode {
    let solver = Report::parse(include_bytes!("../../frontend/views/tests/views/solver.json")).unwrap();
    let mut traced = solver.clone();
    traced.job.ranks = 64;
    traced.trace = Some(simulated::ring(&solver, 64, 5209));

    let folder = tempfile::tempdir().unwrap();
    let (large, mebibytes, writing) = convert(&simulated::enlarged(solver), &folder.path().join("ranks"));
    let (timeline, ..) = convert(&traced, &folder.path().join("calls"));
    let script = paths::root().join("frontend/views/tests/readers/time_page.js");
    let output = Command::new("node").args([script, large, timeline]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let timed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let number = |value: &Value| value.as_f64().unwrap();

    let mut table = Table::default();
    let row = |what: &str, value, unit| Row::new(format!("The page of 131,072 ranks: {what}"), value, unit);
    table.add(row("size", mebibytes, "MiB").at_most(MOST_MIB));
    table.add(row("written in", writing, "s").at_most(MOST_WRITING_S));
    let usable = row("usable after", number(&timed[0]["usable_ms"]), "ms").at_most(MOST_LOADING_MS);
    table.add(usable.beside("with a million calls", number(&timed[1]["usable_ms"])));
    for pan in timed[1]["pans"].as_array().unwrap() {
        let what = format!("Panning a million calls at {}x: a frame, percentile 95", pan["zoom"]);
        let row = Row::new(what, number(&pan["p95_ms"]), "ms").at_most(MOST_FRAME_MS);
        table.add(row.beside("median", number(&pan["median_ms"])));
    }
    table.finish()
}

/// The page, its size in MiB, and the seconds that the command took to read the report and write it.
fn convert(report: &Report, stem: &Path) -> (PathBuf, f64, f64) {
    let [file, page] = ["json", "html"].map(|extension| stem.with_extension(extension));
    report.write(&file).unwrap();
    let start = Instant::now();
    let status =
        Command::new(paths::rankscope()).arg("report").arg(&file).arg("--output").arg(&page).status();
    let seconds = start.elapsed().as_secs_f64();
    assert!(status.unwrap().success());
    let [from, to] = [&file, &page].map(|path| path.metadata().unwrap().len() as f64 / f64::from(1 << 20));
    let name = stem.file_name().unwrap().display();
    eprintln!("{name}: a report of {from:.1} MiB became a page of {to:.2} MiB in {seconds:.2} s");
    (page, to, seconds)
}
