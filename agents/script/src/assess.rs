//! Tests a script's properties. That is done on the whole job's report, at the root, so that no
//! threshold sees a part of the job, and so that a saved report serves as well as a live one.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_analysis::amount::{Share, ratio};
use rankscope_analysis::property::LISTED;
use rankscope_analysis::strategy::Digest;
use rankscope_data::RankSet;
use rankscope_report::{Finding, Hypothesis, Report, Site, Verdict};
use rhai::{Dynamic, FnPtr};

use crate::api::Value;
use crate::api::property::{self, Property};
use crate::api::subjects::{self, KINDS, Kind, Subject};
use crate::sandbox::{Outcome, RUN};
use crate::{ScriptError, Strategy};

/// How many calls, functions and findings `next` is told of.
const MOST_TOLD: usize = 16;
/// How many of them a property is tested on.
const MOST_TESTED: usize = 1024;

impl Strategy {
    /// Adds the script's findings to a report, and tells the digest of them. Returns what the script printed.
    pub fn assess(&self, report: &mut Report, job: &mut Digest) -> Result<Vec<String>, ScriptError> {
        let hypotheses = report.search.last().into_iter().flat_map(|step| &step.hypotheses);
        let holding = hypotheses.filter(|tested| tested.holds).map(|tested| &tested.property);
        job.holding = holding.cloned().collect();
        let mut printed = Vec::new();
        let measured =
            !matches!(report.verdict, Verdict::TooShort | Verdict::NotMeasurable | Verdict::NoProgress);
        if self.properties > 0 && measured {
            printed = self.run(|| {
                RUN.with_borrow_mut(|run| run.frozen = true);
                self.test_all(report, job)?;
                Ok(RUN.with_borrow_mut(|run| std::mem::take(&mut run.printed)))
            })?;
        }
        let wanted = KINDS.iter().filter(|(name, kind)| *kind != Kind::Ranks && self.fields.contains(*name));
        let table = |kind: Kind| kind.subjects(report).take(MOST_TOLD).map(|subject| subject.facts).collect();
        job.tables = wanted.map(|&(name, kind)| (name.to_owned(), table(kind))).collect();
        Ok(printed)
    }

    fn test_all(&self, report: &mut Report, job: &mut Digest) -> Outcome<()> {
        let properties = property::all();
        // A saved report may hold what an earlier version of the script found.
        let names: BTreeSet<_> = properties.iter().map(|property| &property.name).collect();
        report.findings.retain(|finding| !names.contains(&finding.property));
        job.holding.retain(|name| !names.contains(name));
        report
            .search
            .iter_mut()
            .rev()
            .take(1)
            .for_each(|step| step.hypotheses.retain(|old| !names.contains(&old.property)));

        for property in &properties {
            if property.refines.as_ref().is_some_and(|parent| !job.holding.contains(parent)) {
                continue;
            }
            let findings = self.test(property, report, &Arc::new(job.clone()))?;
            let severity = findings.iter().fold(0.0, |sum, finding| sum + finding.severity);
            let holds = !findings.is_empty() && severity >= property.threshold;
            if let Some(step) = report.search.last_mut() {
                step.hypotheses.push(Hypothesis { property: property.name.clone(), severity, holds });
            }
            if holds {
                job.holding.insert(property.name.clone());
                list(property, findings, &mut report.findings);
            }
        }
        report.verdict = if report.findings.is_empty() { Verdict::Healthy } else { Verdict::LosesTime };
        job.verdict = report.verdict;
        if let Some(worst) = report.findings.first().filter(|worst| names.contains(&worst.property)) {
            (job.worst, job.confidence) = (subjects::severity(worst), worst.confidence);
        }
        Ok(())
    }

    /// Most severe first.
    fn test(&self, property: &Property, report: &Report, job: &Arc<Digest>) -> Outcome<Vec<Finding>> {
        let mut found = Vec::new();
        for subject in property.over.subjects(report).take(MOST_TESTED) {
            if self.applies(property, &subject, job)? {
                found.push((self.severity(property, &subject, job)?, subject));
            }
        }
        found.retain(|(severity, _)| severity.value > 0.0);
        found.sort_by(|a, b| b.0.value.total_cmp(&a.0.value));
        if property.over == Kind::Ranks {
            found = joined(found, report.job.ranks).into_iter().collect();
        }
        found.into_iter().map(|(severity, subject)| self.finding(property, severity, subject, job)).collect()
    }

    pub(crate) fn applies(&self, property: &Property, subject: &Subject, job: &Arc<Digest>) -> Outcome<bool> {
        let ask = |when| self.ask(when, subject.facts.value(), job, "true or false");
        property.when.as_ref().map_or(Ok(true), ask)
    }

    pub(crate) fn severity(
        &self,
        property: &Property,
        subject: &Subject,
        job: &Arc<Digest>,
    ) -> Outcome<Share> {
        let Some(severity) = &property.severity else { return Ok(subject.share()) };
        let kind = "a share that is derived from a measured one, which gives it its interval";
        let Share { value, margin } = self.ask(severity, subject.facts.value(), job, kind)?;
        Ok(if (value + margin).is_finite() {
            Share { value: value.min(1.0), margin }
        } else {
            Share::default()
        })
    }

    pub(crate) fn finding(
        &self,
        property: &Property,
        severity: Share,
        subject: Subject,
        job: &Arc<Digest>,
    ) -> Outcome<Finding> {
        let word = |wording: &Dynamic| match wording.read_lock::<FnPtr>() {
            Some(closure) => self.ask(&closure, subject.facts.value(), job, "a string"),
            None => Ok(wording.to_string()),
        };
        Ok(Finding {
            property: property.name.clone(),
            meaning: word(&property.meaning)?,
            advice: word(&property.advice)?,
            severity: severity.value,
            interval: severity.interval(),
            confidence: severity.confidence_above(property.threshold.min(LISTED)),
            ranks: subject.ranks,
            site: subject.site,
            causes: subject.causes,
            ..Finding::default()
        })
    }
}

/// Turns shares of single ranks' time into one of the job's, worded for the worst rank.
fn joined(found: Vec<(Share, Subject)>, size: u32) -> Option<(Share, Subject)> {
    let (mut sum, mut ranks) = (Share::default(), RankSet::default());
    for (own, subject) in &found {
        let weight = ratio(subject.ranks.len(), size.into());
        sum = Share { value: sum.value + weight * own.value, margin: sum.margin + weight * own.margin };
        ranks.add(&subject.ranks);
    }
    found.into_iter().next().map(|(_, worst)| (sum, Subject { ranks, ..worst }))
}

/// A refinement takes its time from the property that it refines, so that none is counted twice.
fn list(property: &Property, findings: Vec<Finding>, listed: &mut Vec<Finding>) {
    let least = property.threshold.min(LISTED);
    let count = findings.iter().take_while(|finding| finding.severity >= least).count().max(1);
    let is_parent = |finding: &Finding| property.refines.as_ref() == Some(&finding.property);
    for finding in findings.into_iter().take(count) {
        let covers = |parent: &Finding| parent.site == finding.site || parent.site == Site::default();
        if let Some(index) = listed.iter().position(|parent| is_parent(parent) && covers(parent)) {
            let parent = &mut listed[index];
            let whole = subjects::severity(parent);
            let rest = Share { value: whole.value - finding.severity, ..whole };
            (parent.severity, parent.interval) = (rest.value, rest.interval());
            parent.confidence = rest.confidence_above(LISTED);
            if rest.value < LISTED {
                listed.remove(index);
            }
        }
        listed.push(finding);
    }
    *listed = listed.drain(..).sorted_by(|a, b| b.severity.total_cmp(&a.severity)).collect();
}
