//! Moves waits to the finding that explains them, so that no time is counted twice.

use rankscope_report::{Cause, Finding};

use crate::amount::Share;
use crate::conclude::assessment::Assessment;
use crate::property::Property;

/// With this much explained, the other causes are taken for the noise of sampling.
const NEARLY_ALL: f64 = 0.8;

/// Which waits a finding explains.
pub struct Symptoms<'a> {
    pub explains: &'a dyn Fn(&Cause) -> bool,
    /// The part of a wait that it explains besides those causes.
    pub besides: &'a dyn Fn(&Finding) -> f64,
}

impl Symptoms<'_> {
    fn part(&self, wait: &Finding) -> f64 {
        let causes = wait.causes.iter().filter(|cause| (self.explains)(cause));
        let part = causes.fold((self.besides)(wait), |sum, cause| sum + cause.share);
        if part >= NEARLY_ALL { 1.0 } else { part }
    }

    /// Their share of the job's time, with the finding's own.
    pub fn with(&self, own: Share, waits: &[Assessment]) -> Share {
        waits.iter().flat_map(|assessment| &assessment.findings).fold(own, |sum, wait| Share {
            value: sum.value + self.part(wait) * wait.severity,
            margin: sum.margin.hypot(self.part(wait) * margin(wait)),
        })
    }

    /// Removes them, and says which they were.
    pub fn take(&self, waits: &mut [Assessment]) -> Option<String> {
        let mut taken = Vec::new();
        for assessment in waits {
            for wait in &mut assessment.findings {
                let part = self.part(wait);
                if part > 0.0 {
                    taken.push((part * wait.severity, describe(wait)));
                    assessment.severity = (assessment.severity - part * wait.severity).max(0.0);
                    self.shrink(wait, 1.0 - part);
                }
            }
            assessment.findings.retain(|wait| wait.severity > 0.0);
            assessment.findings.sort_by(|a, b| b.severity.total_cmp(&a.severity));
        }
        let all: f64 = taken.iter().map(|wait| wait.0).sum();
        let (_, largest) = taken.iter().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| all >= 0.005)?;
        Some(format!(
            "Waits that follow from this are {:.0}% of the job's time, most of all {largest}.",
            100.0 * all
        ))
    }

    fn shrink(&self, wait: &mut Finding, left: f64) {
        let property = Property::ALL.iter().find(|property| property.name() == wait.property);
        if let Some(property) = property.filter(|_| wait.causes.first().is_some_and(self.explains)) {
            wait.advice = property.advice().to_owned();
        }
        wait.severity *= left;
        wait.interval = wait.interval.map(|end| end * left);
        wait.causes.retain(|cause| !(self.explains)(cause));
        wait.causes.iter_mut().for_each(|cause| cause.share = (cause.share / left).min(1.0));
    }
}

pub fn margin(finding: &Finding) -> f64 {
    (finding.interval[1] - finding.interval[0]) / 2.0
}

fn describe(wait: &Finding) -> String {
    let place = &wait.site.location;
    let line = place.line.map(|line| format!(", line {line}")).unwrap_or_default();
    format!("{} in {}{line}", wait.property, place.function)
}
