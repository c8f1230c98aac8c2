//! Made-up reports.

use rankscope_report::*;
use serde_json::{Value, json};

/// Markup, quotes, a terminal escape and a direction override.
pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>\"'&]]><!--\u{1b}[2J\u{202e}\0";

pub fn of(json: Value) -> Report {
    serde_json::from_value(json).unwrap()
}

/// Four ranks, of which rank 2 works longer in `refine`.
pub fn solver() -> Report {
    Report::parse(include_bytes!("solver.json")).unwrap()
}

/// The report with [`HOSTILE`] in front of every name, path, sentence and source line.
pub fn hostile(report: &Report) -> Report {
    fn spoil(key: &str, value: &mut Value) {
        match value {
            Value::String(_)
                if ["verdict", "kind", "change", "cache_evidence", "from", "to"].contains(&key)
                    || key.ends_with("ranks") => {}
            Value::String(text) => text.insert_str(0, HOSTILE),
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(key, item)),
            Value::Object(_) if key == "ranks" => {}
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| spoil(key, field)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(report).unwrap();
    spoil("", &mut json);
    let mut report = of(json);
    report.sources =
        report.sources.into_iter().map(|(file, text)| (format!("{HOSTILE}{file}"), text)).collect();
    report
}

/// [`solver`] with a timeline.
pub fn traced(iterations: u64) -> Report {
    let report = solver();
    Report { trace: Some(crate::simulated::ring(&report, 4, iterations)), ..report }
}

/// A link with 22 sizes beside 0, and one collective at two of them.
pub fn network() -> Report {
    let points = std::iter::once(0).chain((1..=22).map(|power| 1u64 << power)).map(|bytes| {
        let gap = if bytes > 4096 { 2e-6 } else { 1e-7 } + bytes as f64 * 1e-10;
        json!({"bytes": bytes, "gap_s": gap, "one_way_s": gap + 4e-7, "send_overhead_s": gap * 0.6,
               "receive_overhead_s": gap * 0.8})
    });
    let broadcast = |bytes, time: f64| {
        json!({"operation": "broadcast", "ranks": 2, "hosts": 1, "bytes": bytes, "measured_s": time,
               "measured_error_s": 0, "predicted_s": time * 0.8})
    };
    of(json!({"format": 1, "job": {"ranks": 2, "program": "rankscope-net"}, "complete": true, "network": {
        "same_host": true, "latency_s": 4e-7, "points": points.collect::<Vec<_>>(),
        "switches": [{"before_bytes": 4096, "bytes": 8192}],
        "collectives": [broadcast(8, 6e-7), broadcast(1 << 20, 1e-4)], "notes": [HOSTILE]}}))
}

/// Strong scaling on 1 to 16 ranks, with a gain from the cache, models and a failed run.
pub fn study() -> Report {
    let points = [1, 2, 4, 8, 16].map(|ranks| {
        let p = f64::from(ranks);
        let (seconds, lost) = (16.0 / p + 0.1 * (p - 1.0), 1.0 - 16.0 / (16.0 + 0.1 * p * (p - 1.0)));
        let loss = |kind, function, part: f64| {
            json!({"kind": kind, "function": function, "share": part * lost,
                   "interval": [part * lost - 0.01, part * lost + 0.01]})
        };
        json!({"ranks": ranks, "threads": 1, "oversubscribed": ranks == 16, "seconds": seconds,
               "interval": [seconds * 0.98, seconds * 1.02], "repeats": [seconds], "speedup": 16.0 / seconds,
               "efficiency": 1.0 - lost,
               "losses": [loss("load-imbalance", "refine", 0.8), loss("communication", "halo", 0.4),
                          loss("cache-space", "solve", -0.2)],
               "functions": [{"function": "solve", "seconds": [16.0 / p]},
                             {"function": "Mesh::operator->", "seconds": [0.1 * (p - 1.0)]}],
               "what_if": [{"change": "no-imbalance", "label": "no imbalance", "seconds": seconds * 0.8,
                            "interval": [seconds * 0.78, seconds * 0.82]}]})
    });
    let predictions = json!([{"count": 32, "seconds": 3.6, "interval": [3.3, 4.1], "efficiency": 0.14}]);
    let terms =
        json!([{"coefficient": 16, "power": -1}, {"coefficient": -0.1}, {"coefficient": 0.1, "power": 1}]);
    of(json!({"format": 1, "job": {"program": "solver"}, "complete": true, "scaling": {
        "points": points, "notes": ["The processor has no counters."],
        "growing": [{"property": "wait-at-nxn", "site": {"call": "MPI_Allreduce", "function": "main"},
                     "cause": "refine", "severities": [0, 0.01, 0.06, 0.2, 0.48], "advice": "spread the work"}],
        "models": [{"parameter": "ranks", "counts": [1, 2, 4, 8],
                    "whole": {"terms": terms, "error": 0.02, "predictions": predictions},
                    "functions": [{"function": "refine", "terms": terms, "predictions": predictions}],
                    "limit": {"threshold": 0.5, "count": 13, "interval": [12, 14], "horizon": 256}}],
        "failures": [{"ranks": 3, "command": "mpirun -n 3 solver", "reason": "exited with status 1",
                      "output": "the mesh\ncannot be cut in 3"}]}}))
}
