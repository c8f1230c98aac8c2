//! The steps of the search, with the hypotheses that held and those that did not.

use maud::{Html, html};
use rankscope_report::Report;

use super::widgets::omitted;
use crate::phrase::{self, percent};

const MOST_STEPS: usize = 100;

pub fn section(report: &Report) -> Option<Html> {
    (!report.search.is_empty()).then(|| {
        html! {
            p.intro {
                "Each step turns probes on and tests hypotheses. Those that hold decide the next step."
            }
            ol.card.steps {
                @for step in report.search.iter().take(MOST_STEPS) {
                    li value=(step.step) {
                        p { (phrase::step(step)) }
                        @for (verdict, holds) in [("holds", true), ("rejected", false)] {
                            @for tested in step.hypotheses.iter().filter(|tested| tested.holds == holds) {
                                span.chip.(verdict) {
                                    (phrase::property(&tested.property)) " " (percent(tested.severity))
                                    ": " (verdict)
                                } " "
                            }
                        }
                    }
                }
            }
            (omitted(report.search.len(), MOST_STEPS))
            h3 { "The measurement" }
            dl.card.facts { @for (name, value) in phrase::setting(report) { dt { (name) } dd { (value) } } }
        }
    })
}
