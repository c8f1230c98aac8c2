//! Holding a report against a program's statement.

use std::collections::BTreeMap;

use rankscope_report::{Cause, Finding, Location, RankSet, Report, Verdict};

use super::Statement;

/// How far a severity may be from the planted one, which is 0 for whatever was not planted.
const TOLERANCE: f64 = 0.02;

impl Statement {
    /// The severity that the report gives to what was planted. For a control: to all that is false.
    pub fn measured(&self, report: &Report) -> f64 {
        let counts =
            |f: &&Finding| if self.properties.is_empty() { self.is_stray(f) } else { self.is_planted(f) };
        report.findings.iter().filter(counts).fold(0.0, |sum, finding| sum + finding.severity)
    }

    /// Each way in which the report is wrong.
    pub fn faults(&self, report: &Report) -> Vec<String> {
        let mut faults = self.stray_findings(report);
        if !self.verdicts().contains(&report.verdict) {
            faults.push(format!("the verdict is {:?}, not one of {:?}", report.verdict, self.verdicts()));
        }
        if !report.coverage.missing_ranks.is_empty() {
            faults.push(format!("ranks {} are missing", report.coverage.missing_ranks));
        }
        if self.properties.is_empty() {
            return faults;
        }
        let findings: Vec<_> = report.findings.iter().filter(|finding| self.is_planted(finding)).collect();
        if findings.is_empty() {
            faults.push(format!("no {} at {}:{:?}", self.properties.join(" or "), self.file, self.lines));
            return faults;
        }
        let measured = self.measured(report);
        if let Some(planted) = self.severity.filter(|planted| (planted - measured).abs() > TOLERANCE) {
            faults.push(format!("the severity is {measured:.3}, not {planted:.3}"));
        }
        let waiting = union(findings.iter().map(|finding| &finding.ranks));
        if let Some(expected) = self.waiting.as_ref().filter(|expected| **expected != waiting) {
            faults.push(format!("the waiting ranks are {waiting:?}, not {expected:?}"));
        }
        faults.extend(self.wrong_causes(&findings));
        faults
    }

    fn verdicts(&self) -> &'static [Verdict] {
        match self.properties.first().map(String::as_str) {
            Some("no-progress") => &[Verdict::NoProgress],
            Some(_) => &[Verdict::LosesTime],
            None if self.also.is_empty() => &[Verdict::Healthy],
            None => &[Verdict::Healthy, Verdict::LosesTime],
        }
    }

    fn stray_findings(&self, report: &Report) -> Vec<String> {
        let mut totals = BTreeMap::<&str, f64>::new();
        for finding in report.findings.iter().filter(|finding| self.is_stray(finding)) {
            *totals.entry(&finding.property).or_default() += finding.severity;
        }
        let strays = totals.into_iter().filter(|(_, severity)| *severity > TOLERANCE);
        strays
            .map(|(property, severity)| format!("{property} of {severity:.3} was not planted there"))
            .collect()
    }

    /// The first cause must be right. Others in the same function may name further culprits.
    fn wrong_causes(&self, findings: &[&Finding]) -> Vec<String> {
        let causes = || findings.iter().flat_map(|finding| &finding.causes);
        let Some(first) = causes().next() else {
            return self
                .culprits
                .iter()
                .map(|ranks| format!("no cause; ranks {ranks} are to blame"))
                .collect();
        };
        let mut faults = Vec::new();
        if let Some(function) = self.cause.as_ref().filter(|function| !self.lies_in(first, function)) {
            faults.push(format!("the cause is {}, not {function}", first.location.function));
        }
        if let Some(kind) = self.kind.filter(|kind| *kind != first.kind) {
            faults.push(format!("the cause's kind is {:?}, not {kind:?}", first.kind));
        }
        let alike = causes().filter(|cause| cause.location.function == first.location.function);
        let culprits = union(alike.filter(|cause| cause.kind == first.kind).map(|cause| &cause.ranks));
        if let Some(expected) = self.culprits.as_ref().filter(|expected| **expected != culprits) {
            faults.push(format!("the culprits are {culprits:?}, not {expected:?}"));
        }
        faults
    }

    fn is_planted(&self, finding: &Finding) -> bool {
        let place = self.own_frame(&finding.site.location, &finding.path);
        self.properties.contains(&finding.property)
            && self.is_in_source(place)
            && place.line.is_some_and(|line| self.lines.contains(&line))
    }

    fn is_stray(&self, finding: &Finding) -> bool {
        !self.is_planted(finding) && !self.also.contains(&finding.property)
    }

    /// A name may come with its module and its parameters.
    fn lies_in(&self, cause: &Cause, function: &str) -> bool {
        let place = self.own_frame(&cause.location, &cause.path);
        let name = place.function.split('(').next().unwrap_or_default();
        self.is_in_source(place) && (name == function || name.ends_with(&format!("::{function}")))
    }

    /// A Python line may stand beside the native frame. In other languages it must be that frame.
    fn own_frame<'a>(&self, innermost: &'a Location, callers: &'a [Location]) -> &'a Location {
        let beside = self.file.ends_with(".py") && !self.is_in_source(innermost);
        callers.iter().find(|caller| beside && self.is_in_source(caller)).unwrap_or(innermost)
    }

    fn is_in_source(&self, place: &Location) -> bool {
        place.file.as_ref().is_some_and(|file| file.rsplit('/').next() == Some(&self.file))
    }
}

fn union<'a>(sets: impl Iterator<Item = &'a RankSet>) -> RankSet {
    sets.flat_map(RankSet::iter).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::paths;

    fn right_answer() -> (Statement, Report) {
        let statement = Statement::read(&paths::planted("waits/late_sender.c"), 4);
        let report = json!({"verdict": "loses-time", "findings": [{
            "property": "late-sender", "severity": 0.26, "ranks": "1,3",
            "site": {"file": "/src/late_sender.c", "line": statement.lines[0]},
            "causes": [{"ranks": "0,2", "function": "refine", "file": "late_sender.c"}],
        }]});
        (statement, serde_json::from_value(report).unwrap())
    }

    #[test]
    fn the_right_answer_passes() {
        let (statement, report) = right_answer();
        assert_eq!(statement.faults(&report), [""; 0]);
    }

    #[test]
    fn each_wrong_detail_fails() {
        let slips: [fn(&mut Report); 9] = [
            |report| report.verdict = Verdict::Healthy,
            |report| report.findings[0].property = "late-receiver".into(),
            |report| report.findings[0].severity = 0.275,
            |report| report.findings[0].ranks.insert(0),
            |report| report.findings[0].site.location.line = Some(1),
            |report| report.findings[0].causes.clear(),
            |report| report.findings[0].causes[0].ranks.insert(1),
            |report| report.findings[0].causes[0].location.function = "unrefine".into(),
            |report| report.findings.push(Finding { severity: 0.03, ..Finding::default() }),
        ];
        for (index, slip) in slips.iter().enumerate() {
            let (statement, mut report) = right_answer();
            slip(&mut report);
            assert!(!statement.faults(&report).is_empty(), "slip {index} passed");
        }
    }

    #[test]
    fn a_control_fails_on_a_wait() {
        let (statement, mut report) = right_answer();
        report.verdict = Verdict::Healthy;
        assert_eq!(statement.fixed().faults(&report).len(), 1);
    }
}
