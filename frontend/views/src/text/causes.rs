//! The heart of the terminal report: what is lost, to what, and what to try.

use std::collections::HashSet;

use rankscope_report::{Finding, Location, Report};

use super::screen::{BAD, Screen, UNSURE};
use super::snippet::{place, snippet};
use crate::phrase::{self, Loss, counted, percent};

const MOST_WAITS: usize = 3;
const MOST_STALLED: usize = 8;

pub fn losses(screen: &mut Screen, report: &Report) {
    let verbose = screen.style.verbose;
    let (shown, rest): (Vec<_>, Vec<_>) =
        phrase::losses(report).into_iter().partition(|loss| loss.notable || verbose);
    let mut writer = Writer { screen, report, quoted: HashSet::new(), said: HashSet::new() };
    shown.iter().for_each(|loss| writer.loss(loss));
    if !rest.is_empty() {
        let share = percent(rest.iter().map(|loss| loss.share).sum());
        let losses = counted(rest.len() as u64, "smaller loss");
        screen.gap();
        screen.paragraph(&format!(
            "Not shown: {losses}, {share} in all. `rankscope report --verbose` lists all."
        ));
    }
}

/// A hung job: the culprits or the deadlock's members first, then those who wait.
pub fn stall(screen: &mut Screen, report: &Report) {
    let most = screen.at_most(MOST_STALLED);
    let mut writer = Writer { screen, report, quoted: HashSet::new(), said: HashSet::new() };
    let findings = &report.findings;
    for fact in findings.iter().take(most).flat_map(|finding| &finding.evidence) {
        if writer.said.insert(fact.clone()) {
            writer.screen.paragraph(fact);
        }
    }
    let causes = phrase::blockers(report);
    for (cause, finding) in causes.iter().take(most) {
        writer.screen.entry("cause", &phrase::cause(cause, finding));
        writer.code(&cause.location, &cause.path, 2);
    }
    writer.omitted(causes.len().saturating_sub(most), "more cause");
    findings.iter().take(most).for_each(|finding| writer.wait("wait", &phrase::wait(finding), finding));
    writer.omitted(findings.len().saturating_sub(most), "more call site");
    phrase::stall_doubt(report).iter().for_each(|doubt| writer.screen.entry("note", doubt));
    if let Some(finding) = findings.iter().find(|finding| !finding.advice.is_empty()) {
        writer.screen.entry("try", &finding.advice);
    }
}

/// Remembers what is on the screen, so that nothing is explained twice.
struct Writer<'a> {
    screen: &'a mut Screen,
    report: &'a Report,
    quoted: HashSet<Location>,
    said: HashSet<String>,
}

impl Writer<'_> {
    fn loss(&mut self, loss: &Loss) {
        let margin = loss.margin().map(|margin| format!(" (+-{})", percent(margin))).unwrap_or_default();
        self.screen.heading(&(loss.title() + &margin), if loss.share >= 0.05 { BAD } else { UNSURE });
        let causes = if self.screen.style.verbose { &loss.causes } else { loss.main_causes() };
        for blame in causes {
            self.screen.entry("cause", &loss.explanation(blame));
            self.code(&blame.cause.location, &blame.cause.path, 2);
        }
        self.omitted(loss.causes.len() - causes.len(), "smaller cause");
        loss.chain().iter().for_each(|chain| self.screen.aside(chain));
        if causes.is_empty() {
            self.said.insert(loss.finding().meaning.clone());
        }

        let (shown, rest) = loss.parts.split_at(loss.parts.len().min(self.screen.at_most(MOST_WAITS)));
        let label = if loss.finding().causes.is_empty() { "where" } else { "wait" };
        shown.iter().for_each(|part| self.wait(label, &loss.wait(part), part.finding));
        self.omitted(rest.len(), "more call site");

        loss.doubt().iter().for_each(|doubt| self.screen.entry("note", doubt));
        for (index, advice) in loss.advice().iter().enumerate() {
            self.screen.entry(if index == 0 { "try" } else { "" }, advice);
        }
    }

    fn wait(&mut self, label: &str, sentence: &str, finding: &Finding) {
        self.screen.entry(label, sentence);
        if !finding.meaning.is_empty() && self.said.insert(finding.meaning.clone()) {
            self.screen.aside(&format!("that is, {}", finding.meaning));
        }
        self.code(&finding.site.location, &finding.path, 0);
        for fact in &finding.evidence {
            if self.said.insert(fact.clone()) {
                self.screen.entry("", fact);
            }
        }
    }

    fn code(&mut self, location: &Location, callers: &[Location], context: u32) {
        if !self.quoted.insert(location.clone()) {
            return place(self.screen, self.report, location);
        }
        snippet(self.screen, self.report, location, context);
        for caller in callers.iter().take(self.screen.at_most(0)) {
            let (function, place) = (phrase::function(caller), phrase::place(self.report, caller));
            self.screen.aside(&format!("called from {function}  {place}"));
        }
    }

    fn omitted(&mut self, number: usize, noun: &str) {
        if number > 0 {
            self.screen.aside(&format!("and {}", counted(number as u64, noun)));
        }
    }
}
