//! Made-up reports.

use rankscope_report::*;
use serde_json::Value;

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
