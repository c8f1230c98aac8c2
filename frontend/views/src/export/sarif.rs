//! SARIF 2.1.0: a result at each finding's site, with its causes as related locations.

use itertools::Itertools;
use rankscope_report::{Finding, Location, Report, Verdict};
use serde_json::{Value, json};

use crate::{phrase, plain, uri};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// The base of paths below the job's working directory.
const JOB: &str = "JOBDIR";
const WARNING_SEVERITY: f64 = 0.05;

pub fn log(report: &Report) -> Vec<u8> {
    let rules = report.findings.iter().unique_by(|finding| &finding.property).map(|finding| {
        let name = phrase::property(&finding.property);
        let meaning = if finding.meaning.is_empty() { &name } else { &finding.meaning };
        json!({ "id": plain(&finding.property), "shortDescription": message(meaning) })
    });
    let driver =
        json!({ "name": "rankscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec() });
    let notes = std::iter::once(phrase::verdict(report)).chain(phrase::caveats(report));
    let mut run = json!({
        "tool": { "driver": driver },
        "invocations": [{
            "executionSuccessful": !matches!(report.verdict, Verdict::TooShort | Verdict::NotMeasurable),
            "toolExecutionNotifications":
                notes.map(|note| json!({ "level": "note", "message": message(&note) })).collect_vec(),
        }],
        "results": report.findings.iter().map(|finding| result(report, finding)).collect_vec(),
    });
    if report.job.directory.starts_with('/') {
        let folder = format!("{}/", report.job.directory.trim_end_matches('/'));
        run["originalUriBaseIds"] = json!({ JOB: artifact(&folder) });
    }
    let log = json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] });
    format!("{log:#}\n").into_bytes()
}

fn result(report: &Report, finding: &Finding) -> Value {
    let causes = finding.causes.iter().map(|cause| phrase::cause(cause, finding)).collect_vec();
    let mut sentences =
        vec![format!("{} of the job's time: {}.", phrase::percent(finding.severity), phrase::wait(finding))];
    sentences.extend(causes.first().map(|cause| format!("Cause: {cause}.")));
    sentences.extend(finding.evidence.iter().cloned());
    sentences.extend(
        (!finding.advice.is_empty()).then(|| format!("Try: {}.", finding.advice.trim_end_matches('.'))),
    );
    let related = finding.causes.iter().zip(&causes).enumerate().map(|(id, (cause, sentence))| {
        let mut related = location(report, &cause.location);
        related["id"] = id.into();
        related["message"] = message(&format!("Cause of {}: {sentence}.", phrase::percent(cause.share)));
        related
    });
    json!({
        "ruleId": plain(&finding.property),
        "level": if finding.severity >= WARNING_SEVERITY { "warning" } else { "note" },
        "rank": (finding.severity * 100.0).clamp(0.0, 100.0),
        "message": message(&sentences.join(" ")),
        "locations": [location(report, &finding.site.location)],
        "relatedLocations": related.collect_vec(),
        "properties": {
            "severity": finding.severity, "interval": finding.interval, "confidence": finding.confidence,
            "ranks": finding.ranks,
        },
    })
}

fn location(report: &Report, place: &Location) -> Value {
    let function = json!({ "fullyQualifiedName": phrase::function(place), "kind": "function" });
    let mut location = json!({ "logicalLocations": [function] });
    let file = place.file.as_deref().map_or(place.module.as_str(), |file| phrase::relative(report, file));
    if !file.is_empty() {
        location["physicalLocation"] = json!({ "artifactLocation": artifact(file) });
        if let Some(line @ 1..) = place.line {
            location["physicalLocation"]["region"] = json!({ "startLine": line });
        }
    }
    location
}

fn artifact(path: &str) -> Value {
    match path.starts_with('/') {
        true => json!({ "uri": uri::of(path.as_ref()) }),
        false => json!({ "uri": uri::encoded(path.as_ref()), "uriBaseId": JOB }),
    }
}

/// In a message, braces would be placeholders and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": plain(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
