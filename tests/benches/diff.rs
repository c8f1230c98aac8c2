//! `rankscope diff` on two reports of a usual size, and on ones of ten times that.

use std::process::ExitCode;
use std::time::Instant;

use rankscope_report::{Finding, HotFunction, Location, Pace, Period, Report, Site, SitePeriod, StackTime};
use rankscope_tests::{Folder, Row, Table, User, median};

fn main() -> ExitCode {
    let (usual, tenfold) = (milliseconds(1), milliseconds(10));
    let mut table = Table::default();
    table.add(
        Row::new("`diff`: 200 functions and sites, 20 findings, 2,000 stacks", usual, "ms").at_most(100.0),
    );
    table.add(Row::new("`diff`: ten times as many", tenfold, "ms").at_most(12.0 * usual));
    table.finish()
}

fn milliseconds(times: u32) -> f64 {
    let folder = Folder::new(User::Current);
    report(times, 1.0).write(&folder.path().join("old.json")).unwrap();
    report(times, 1.5).write(&folder.path().join("new.json")).unwrap();
    median((0..9).map(|_| {
        let start = Instant::now();
        let output = folder.rankscope().args(["diff", "old.json", "new.json"]).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        start.elapsed().as_secs_f64() * 1e3
    }))
}

fn report(times: u32, seconds: f64) -> Report {
    let mut report = Report::parse(include_bytes!("../../frontend/views/tests/views/solver.json")).unwrap();
    let count = 200 * times;
    let place = |index: u32| Location { function: format!("solver::stage_{index}"), ..Location::default() };
    let site = |index| Site { call: "MPI_Send".into(), location: place(index) };
    let share = 1.0 / f64::from(count);
    let (finding, period) = (report.findings[0].clone(), Period { seconds, margin: 0.01, spread: 0.01 });
    report.findings = (0..count / 10).map(|index| Finding { site: site(index), ..finding.clone() }).collect();
    report.profile.frames = (0..count).map(place).collect();
    report.profile.functions = (0..count)
        .map(|index| HotFunction { location: place(index), share, ..HotFunction::default() })
        .collect();
    let frames = |index: u32| (index..index + 8).map(|frame| frame % count).collect();
    report.profile.stacks =
        (0..10 * count).map(|index| StackTime { rank: 0, frames: frames(index), seconds }).collect();
    let sites = (0..count).map(|index| SitePeriod { site: site(index), period }).collect();
    Report { pace: Some(Pace { sites, ..Pace::default() }), ..report }
}
