//! A card for each cause, with its source and the waits that it leads to.

use maud::{Html, html};
use rankscope_report::{Finding, Location, Report, Verdict};

use super::widgets::{bar, omitted};
use crate::excerpt::Excerpt;
use crate::phrase::{self, Blame, Loss, counted, percent};
use crate::plain;

const MOST_LOSSES: usize = 40;
const MOST_WAITS: usize = 12;
const OPEN_WAITS: usize = 2;
const MOST_CALLERS: usize = 24;

pub fn section(report: &Report) -> Option<Html> {
    let losses = phrase::losses(report);
    let (notable, small) = losses.split_at(losses.partition_point(|loss| loss.notable));
    (!losses.is_empty()).then(|| {
        html! {
            @if report.verdict == Verdict::NoProgress { (stall(report)) } @else {
                @for loss in notable { (card(report, loss)) }
                @if !small.is_empty() {
                    details {
                        summary {
                            (counted(small.len() as u64, "smaller loss")) ", "
                            (percent(small.iter().map(|loss| loss.share).sum())) " in all"
                        }
                        @for loss in small.iter().take(MOST_LOSSES) { (card(report, loss)) }
                        (omitted(small.len(), MOST_LOSSES))
                    }
                }
            }
            @if let Some(hint) = phrase::lines_hint(report) { p.aside { (hint) } }
        }
    })
}

fn card(report: &Report, loss: &Loss) -> Html {
    let waits = loss.parts.iter().take(MOST_WAITS).map(|part| wait(report, part.finding, &loss.wait(part)));
    let waits: Vec<_> = waits.collect();
    let (open, folded) = waits.split_at(waits.len().min(OPEN_WAITS));
    let (main, small) = loss.causes.split_at(loss.main_causes().len());
    let cause = |blame: &Blame| {
        let code = code(report, &blame.cause.location, &blame.cause.path, 4);
        html! { .item { p.lead { (loss.explanation(blame)) } (code) } }
    };
    let advice = loss.advice();
    html! {
        article.card.loss {
            .size {
                b { (percent(loss.share)) }
                @if let Some(margin) = loss.margin() { span { "± " (percent(margin)) } }
                (bar(loss.share))
            }
            div {
                h3 { "of the job's time " (loss.predicate()) }
                dl {
                    @if !main.is_empty() {
                        dt { "Cause" }
                        dd {
                            @for blame in main { (cause(blame)) }
                            @if !small.is_empty() {
                                details {
                                    summary { (counted(small.len() as u64, "smaller cause")) }
                                    @for blame in small.iter().take(MOST_WAITS) { (cause(blame)) }
                                    (omitted(small.len(), MOST_WAITS))
                                }
                            }
                            @if let Some(chain) = loss.chain() { p.aside { (chain) } }
                        }
                    }
                    dt { @if loss.finding().causes.is_empty() { "Where" } @else { "Wait" } }
                    dd {
                        @for wait in open { (wait) }
                        @if !folded.is_empty() {
                            details {
                                summary {
                                    (counted((loss.parts.len() - OPEN_WAITS) as u64, "more call site"))
                                }
                                @for wait in folded { (wait) }
                                (omitted(loss.parts.len(), MOST_WAITS))
                            }
                        }
                    }
                    @if let Some(doubt) = loss.doubt() { dt { "Note" } dd { (doubt) } }
                    @if !advice.is_empty() { dt { "Try" } dd { @for line in advice { p { (line) } } } }
                }
            }
        }
    }
}

fn stall(report: &Report) -> Html {
    let (blockers, findings) = (phrase::blockers(report), &report.findings);
    html! {
        article.card {
            dl {
                @for (cause, finding) in blockers.iter().take(MOST_LOSSES) {
                    dt { "Cause" }
                    dd {
                        p.lead { (phrase::cause(cause, finding)) }
                        (code(report, &cause.location, &cause.path, 4))
                    }
                }
                @for finding in findings.iter().take(MOST_LOSSES) {
                    dt { "Wait" } dd { (wait(report, finding, &phrase::wait(finding))) }
                }
                @if let Some(doubt) = phrase::stall_doubt(report) { dt { "Note" } dd { (doubt) } }
                @if let Some(finding) = findings.iter().find(|finding| !finding.advice.is_empty()) {
                    dt { "Try" } dd { (plain(&finding.advice)) }
                }
            }
            (omitted(blockers.len().max(findings.len()), MOST_LOSSES))
        }
    }
}

fn wait(report: &Report, finding: &Finding, sentence: &str) -> Html {
    html! {
        .item {
            p { (sentence) }
            @if !finding.meaning.is_empty() && !finding.causes.is_empty() {
                p.aside { (plain(&finding.meaning)) }
            }
            @for fact in &finding.evidence { p.aside { (plain(fact)) } }
            (code(report, &finding.site.location, &finding.path, 1))
        }
    }
}

fn code(report: &Report, location: &Location, callers: &[Location], context: u32) -> Html {
    let place = phrase::place(report, location);
    html! {
        @if let Some(excerpt) = Excerpt::around(report, location, context) {
            figure.source {
                figcaption { (place) }
                pre tabindex="0" {
                    @for (index, line) in excerpt.lines.iter().enumerate() {
                        span.marked[index == excerpt.marked] data-line=(excerpt.first_line as usize + index) {
                            (line)
                        }
                    }
                }
            }
        } @else if !place.is_empty() { p.place { (place) } }
        @if !callers.is_empty() {
            details.callers {
                summary { "Callers" }
                ol {
                    @for caller in callers.iter().take(MOST_CALLERS) {
                        li {
                            code { (phrase::function(caller)) } " " span.place {
                                (phrase::place(report, caller))
                            }
                        }
                    }
                }
                (omitted(callers.len(), MOST_CALLERS))
            }
        }
    }
}
