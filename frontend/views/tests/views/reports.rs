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
                if ["verdict", "kind", "from", "to"].contains(&key) || key.ends_with("ranks") => {}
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
