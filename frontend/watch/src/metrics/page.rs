//! The metrics, in Prometheus's text format.

use std::collections::BTreeMap;

use rankscope_report::{Finding, Reading, TimeSplit};

use crate::Journal;

pub fn page(journal: &Journal) -> String {
    let (history, reading) = (journal.history(), journal.last_reading());
    let plain = |value: f64| (String::new(), value);
    let open = history.episodes.iter().filter(|episode| episode.ended.is_none());
    [
        family("watched_seconds_total", "How long the job has been watched", [plain(history.seconds)]),
        family("searches_total", "How often the job was searched", [plain(history.searches as f64)]),
        family("overhead_ratio", "The worst rank's slowdown between searches", [plain(history.overhead)]),
        family("time_ratio", "The share of all ranks' time in an activity", reading.iter().flat_map(split)),
        family(
            "calls_per_second",
            "One rank's MPI calls, without polls",
            reading.and_then(|reading| reading.call_rate).map(plain),
        ),
        family(
            "finding_severity_ratio",
            "The share of all ranks' time that a current finding costs",
            open.map(|episode| (place(&episode.finding), episode.finding.severity)),
        ),
    ]
    .concat()
}

/// Samples with the same labels are added up, since a scrape must not repeat a series.
fn family(name: &str, help: &str, samples: impl IntoIterator<Item = (String, f64)>) -> String {
    let mut series = BTreeMap::<String, f64>::new();
    samples.into_iter().for_each(|(labels, value)| *series.entry(labels).or_default() += value);
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let lines: String =
        series.iter().map(|(labels, value)| format!("rankscope_{name}{labels} {value}\n")).collect();
    format!("# HELP rankscope_{name} {help}\n# TYPE rankscope_{name} {kind}\n{lines}")
}

fn split(reading: &Reading) -> [(String, f64); 4] {
    let TimeSplit { user, mpi, openmp, io, .. } = reading.time;
    [("user", user), ("mpi", mpi), ("openmp", openmp), ("io", io)]
        .map(|(activity, share)| (labels(&[("activity", activity)]), share))
}

fn place(Finding { property, site, .. }: &Finding) -> String {
    let line = site.location.line.map(|line| line.to_string()).unwrap_or_default();
    labels(&[
        ("property", property),
        ("call", &site.call),
        ("function", &site.location.function),
        ("line", &line),
    ])
}

fn labels(pairs: &[(&str, &str)]) -> String {
    let escaped = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
    format!("{{{}}}", pairs.join(","))
}
