//! The HTML report of a job of 131,072 ranks, and of a timeline with a million calls.

#[path = "../../frontend/views/tests/views/simulated.rs"]
mod simulated;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use rankscope_report::Report;
use rankscope_tests::paths;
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

    let loading = number(&timed[0]["usable_ms"]);
    println!("usable after {loading:.0} ms (ranks) and {:.0} ms (calls)", number(&timed[1]["usable_ms"]));
    let mut met = mebibytes <= MOST_MIB && writing <= MOST_WRITING_S && loading <= MOST_LOADING_MS;
    for pan in timed[1]["pans"].as_array().unwrap() {
        let (median, slow) = (number(&pan["median_ms"]), number(&pan["p95_ms"]));
        println!("panning at {}x: median frame {median:.1} ms, 95th percentile {slow:.1} ms", pan["zoom"]);
        met &= slow <= MOST_FRAME_MS;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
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
    println!("{name}: a report of {from:.1} MiB became a page of {to:.2} MiB in {seconds:.2} s");
    (page, to, seconds)
}
