//! A report's findings, placed on the lines of the local sources.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankscope_report::{Cause, Finding, Location, Report};
use rankscope_views::{phrase, plain, uri};
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::drift;

/// The protocol's `DiagnosticSeverity`.
const WARNING: u32 = 2;
const INFORMATION: u32 = 3;
/// From this share of the job's time, a mark is a warning.
const LARGE_SHARE: f64 = 0.05;
const CHANGED: &str = " (source changed since it was measured)";

/// A finding: where the time is lost, and where that is caused.
pub struct Marked {
    pub wait: Mark,
    pub causes: Vec<Mark>,
}

/// What is said about one wait or one cause.
pub struct Mark {
    property: String,
    /// Of the job's time.
    share: f64,
    /// A few words, for a code lens.
    label: String,
    sentence: String,
    details: Vec<String>,
    reported_place: String,
    /// Absent if the line is unknown, or its file is not here.
    pub spot: Option<Spot>,
}

/// A line of a local file.
pub struct Spot {
    pub path: PathBuf,
    pub line: usize,
    /// Such as `src/mesh.c:41`.
    name: String,
    /// In UTF-16 code units, without the indentation.
    columns: [usize; 2],
    changed: bool,
}

pub fn place(report: &Report, checkout: &Checkout) -> Vec<Marked> {
    let mark = |finding| Marked {
        wait: Mark::wait(finding, report, checkout),
        causes: finding.causes.iter().map(|cause| Mark::cause(cause, finding, report, checkout)).collect(),
    };
    report.findings.iter().map(mark).collect()
}

impl Marked {
    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        [&self.wait].into_iter().chain(&self.causes)
    }

    /// The wait links to its causes, and each cause to the wait.
    pub fn diagnostics(&self) -> impl Iterator<Item = (PathBuf, Value)> {
        let causes = self.causes.iter().map(|cause| cause.diagnostic(std::slice::from_ref(&self.wait)));
        [self.wait.diagnostic(&self.causes)].into_iter().chain(causes).flatten()
    }

    /// The whole finding, whichever of its lines is asked about.
    pub fn explanation(&self) -> String {
        let paragraph = |mark: &Mark| {
            let place = (!mark.place().is_empty()).then(|| format!("At {}.", mark.place()));
            [mark.message()].into_iter().chain(place).chain(mark.details.iter().cloned()).join("\n")
        };
        self.marks().map(paragraph).join("\n\n")
    }

    /// For a tree of findings.
    pub fn node(&self) -> Value {
        let mut node = self.wait.node();
        node["causes"] = self.causes.iter().map(Mark::node).collect();
        node
    }
}

impl Mark {
    fn wait(finding: &Finding, report: &Report, checkout: &Checkout) -> Self {
        let (share, [low, high]) = (phrase::percent(finding.severity), finding.interval.map(phrase::percent));
        let meaning = (!finding.meaning.is_empty()).then(|| format!("This is {}.", finding.meaning));
        let interval = (low != high).then(|| format!("The 95% interval is {low} to {high}."));
        let advice = finding.advice.trim_end_matches('.');
        let advice = (!advice.is_empty()).then(|| format!("Try: {advice}."));
        let details = meaning.iter().chain(&interval).chain(&finding.evidence).chain(&advice);
        Self {
            property: plain(&finding.property).into_owned(),
            share: finding.severity,
            label: format!("{share} {}", phrase::property(&finding.property)),
            sentence: format!("{share} of the job's time: {}", phrase::wait(finding)),
            details: details.map(|detail| plain(detail).into_owned()).collect(),
            reported_place: phrase::place(report, &finding.site.location),
            spot: Spot::find(&finding.site.location, report, checkout),
        }
    }

    fn cause(cause: &Cause, finding: &Finding, report: &Report, checkout: &Checkout) -> Self {
        let share = finding.severity * cause.share;
        let label = format!("Causes {} {}", phrase::percent(share), phrase::property(&finding.property));
        let saving =
            |gain| format!("Spreading this evenly would save {} of the run time.", phrase::percent(gain));
        Self {
            property: plain(&finding.property).into_owned(),
            share,
            sentence: format!("{label}: {}", phrase::cause(cause, finding)),
            label,
            details: cause.gain.map(saving).into_iter().collect(),
            reported_place: phrase::place(report, &cause.location),
            spot: Spot::find(&cause.location, report, checkout),
        }
    }

    pub fn spot_in(&self, path: &Path) -> Option<&Spot> {
        self.spot.as_ref().filter(|spot| spot.path == path)
    }

    pub fn lens(&self, path: &Path) -> Option<Value> {
        let title = format!("{}{}", self.label, self.caveat());
        Some(json!({ "range": self.spot_in(path)?.range(), "command": { "title": title, "command": "" } }))
    }

    fn place(&self) -> &str {
        self.spot.as_ref().map_or(&self.reported_place, |spot| &spot.name)
    }

    fn is_stale(&self) -> bool {
        self.spot.as_ref().is_some_and(|spot| spot.changed)
    }

    fn caveat(&self) -> &'static str {
        if self.is_stale() { CHANGED } else { "" }
    }

    fn message(&self) -> String {
        format!("{}{}", self.sentence, self.caveat())
    }

    fn diagnostic(&self, related: &[Self]) -> Option<(PathBuf, Value)> {
        let spot = self.spot.as_ref()?;
        let related = related.iter().filter_map(|other| {
            Some(json!({ "location": other.spot.as_ref()?.location(), "message": other.message() }))
        });
        let diagnostic = json!({
            "range": spot.range(),
            "severity": if self.share >= LARGE_SHARE && !self.is_stale() { WARNING } else { INFORMATION },
            "source": "rankscope",
            "code": self.property,
            "message": self.message(),
            "relatedInformation": related.collect_vec(),
        });
        Some((spot.path.clone(), diagnostic))
    }

    fn node(&self) -> Value {
        json!({
            "label": self.label, "message": self.message(), "property": self.property, "share": self.share,
            "place": self.place(), "changed": self.is_stale(), "location": self.spot.as_ref().map(Spot::location),
        })
    }
}

impl Spot {
    fn find(location: &Location, report: &Report, checkout: &Checkout) -> Option<Self> {
        let (file, number) = (location.file.as_ref()?, location.line.filter(|&number| number > 0)?);
        let path = checkout.find(Path::new(file))?;
        let text = checkout.text(&path)?;
        let lines = text.lines().collect_vec();
        let drift = drift::follow(report.sources.get(file), number, &lines);
        let line = lines.get(drift.index).map_or("", |line| line.trim_end());
        let end = line.encode_utf16().count();
        let columns = [end - line.trim_start().encode_utf16().count(), end];
        let name = format!("{}:{}", plain(&checkout.relative(&path).to_string_lossy()), drift.index + 1);
        Some(Self { path, line: drift.index, name, columns, changed: drift.changed })
    }

    fn range(&self) -> Value {
        let [start, end] = self.columns.map(|column| json!({ "line": self.line, "character": column }));
        json!({ "start": start, "end": end })
    }

    fn location(&self) -> Value {
        json!({ "uri": uri::of(&self.path), "range": self.range() })
    }
}
