//! Tables of hot functions and loops, and of calls.

use maud::{Html, html};
use rankscope_report::{Location, Report};

use super::widgets::{gauge, omitted};
use crate::phrase::{self, bytes, count, percent, seconds};
use crate::plain;

const MOST_ROWS: usize = 200;

pub fn section(report: &Report) -> Option<Html> {
    let (functions, calls) = (&report.profile.functions, &report.calls);
    (!functions.is_empty() || !calls.is_empty() || !report.files.is_empty()).then(|| {
        html! {
            @if !functions.is_empty() {
                h3 { "Where the program computes" }
                .card.rows tabindex="0" { table {
                    thead {
                        tr {
                            th { "Function" } th { "Time" } th.number { "Per rank" }
                            th.number { "Busiest rank" }
                        }
                    }
                    @for hot in functions.iter().take(MOST_ROWS) {
                        tr {
                            td { (code(report, &hot.location)) }
                            td { (gauge(hot.share)) }
                            td.number { (percent(hot.spread[0])) " to " (percent(hot.spread[1])) }
                            td.number { (hot.busiest_rank) }
                        }
                    }
                } }
                (omitted(functions.len(), MOST_ROWS))
            }
            (loops(report))
            (files(report))
            @if !calls.is_empty() {
                h3 { "Calls while the probe was on, summed over ranks" }
                .card.rows tabindex="0" { table {
                    thead { tr {
                        th { "Call" } th { "From" } th.number { "Time" } th.number { "Calls" }
                        th.number { "Data" }
                        th { "By" }
                    } }
                    @for totals in calls.iter().take(MOST_ROWS) {
                        tr {
                            td { code { (plain(&totals.site.call)) } }
                            td { (code(report, &totals.site.location)) }
                            td.number { (seconds(totals.seconds)) }
                            td.number { (count(totals.count)) }
                            td.number { (bytes(totals.bytes)) }
                            td { (phrase::ranks(&totals.ranks)) }
                        }
                    }
                } }
                (omitted(calls.len(), MOST_ROWS))
            }
        }
    })
}

fn loops(report: &Report) -> Html {
    let loops = &report.profile.loops;
    html! {
        @if !loops.is_empty() {
            h3 { "Its hottest loops" }
            .card.rows tabindex="0" { table {
                thead { tr {
                    th { "Loop" } th { "Time" } th { "Hottest line" } th.number { "Per rank" }
                    th.number { "Busiest rank" }
                } }
                @for hot in loops.iter().take(MOST_ROWS) {
                    tr {
                        td {
                            (code(report, &hot.location))
                            @for caller in &hot.inlined_into { br; "inlined in " (code(report, caller)) }
                        }
                        td { (gauge(hot.share)) }
                        td { (code(report, &hot.hottest)) }
                        td.number { (percent(hot.spread[0])) " to " (percent(hot.spread[1])) }
                        td.number { (hot.busiest_rank) }
                    }
                }
            } }
            (omitted(loops.len(), MOST_ROWS))
        }
    }
}

fn files(report: &Report) -> Html {
    html! {
        @if !report.files.is_empty() {
            h3 { "File calls while the probe was on, summed over ranks" }
            .card.rows tabindex="0" { table {
                thead { tr {
                    th { "Call" } th { "From" } th { "File" } th.number { "Time" } th.number { "Calls" }
                    th.number { "Data" } th { "By" }
                } }
                @for totals in report.files.iter().take(MOST_ROWS) {
                    tr {
                        td { code { (plain(&totals.site.call)) } }
                        td { (code(report, &totals.site.location)) }
                        td { code { (plain(&totals.path)) } }
                        td.number { (seconds(totals.seconds)) }
                        td.number { (count(totals.count)) }
                        td.number { (bytes(totals.bytes)) }
                        td { (phrase::ranks(&totals.ranks)) }
                    }
                }
            } }
            (omitted(report.files.len(), MOST_ROWS))
        }
    }
}

fn code(report: &Report, location: &Location) -> Html {
    html! { code { (phrase::function(location)) } " " span.place { (phrase::place(report, location)) } }
}
