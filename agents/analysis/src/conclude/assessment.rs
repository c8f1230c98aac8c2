//! What each analysis contributes to a report, and how the contributions are joined.

use rankscope_report::{Finding, Hypothesis};

use crate::property::{HOLDS, LISTED};

/// One top-level hypothesis and its refinements. No two assessments may count the same time.
#[derive(Debug, Default)]
pub struct Assessment {
    /// The top-level hypothesis, and its share of the job's time.
    pub name: &'static str,
    pub severity: f64,
    /// The finer properties that were looked for.
    pub tested: Vec<&'static str>,
    /// Every finding, however small, most severe first.
    pub findings: Vec<Finding>,
}

impl Assessment {
    fn holds(&self) -> bool {
        self.severity >= HOLDS
    }

    /// For the search log.
    pub fn hypotheses(&self) -> impl Iterator<Item = Hypothesis> {
        let top = Hypothesis { property: self.name.to_owned(), severity: self.severity, holds: self.holds() };
        let finer = self.tested.iter().map(|&property| {
            let of_property = self.findings.iter().filter(|finding| finding.property == property);
            let severity = of_property.fold(0.0, |sum, finding| sum + finding.severity);
            Hypothesis { property: property.to_owned(), severity, holds: self.holds() && severity >= LISTED }
        });
        [top].into_iter().chain(finer)
    }
}

/// The findings that a report lists, most severe first. A hypothesis that holds has at least one.
pub fn listed(assessments: Vec<Assessment>) -> Vec<Finding> {
    let holding = assessments.into_iter().filter(Assessment::holds);
    let ranked = holding.flat_map(|assessment| assessment.findings.into_iter().enumerate());
    let mut findings: Vec<Finding> = ranked
        .filter(|(place, finding)| *place == 0 || finding.severity >= LISTED)
        .map(|(_, finding)| finding)
        .collect();
    findings.sort_by(|a, b| b.severity.total_cmp(&a.severity));
    findings
}
