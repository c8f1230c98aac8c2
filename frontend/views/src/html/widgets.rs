//! Small parts that several sections use.

use maud::{Html, html};

use crate::phrase::{count, percent};

/// A bar that is filled to this share.
pub fn bar(share: f64) -> Html {
    html! {
        span.bar aria-hidden="true" {
            i style={ "width:" (format!("{:.1}%", share.clamp(0.0, 1.0) * 100.0)) } {}
        }
    }
}

/// A share as a number beside its bar.
pub fn gauge(share: f64) -> Html {
    html! { span.gauge { b { (percent(share)) } (bar(share)) } }
}

/// Named views of which one shows at a time.
pub fn switcher(views: Vec<(String, Html)>) -> Html {
    html! {
        .switcher {
            @if views.len() > 1 {
                .choices role="group" {
                    @for (index, (name, _)) in views.iter().enumerate() {
                        button type="button" aria-pressed=(index == 0) { (name) }
                    }
                }
            }
            @for (index, (_, view)) in views.iter().enumerate() { .view hidden[index > 0] { (view) } }
        }
    }
}

/// The line under a figure that describes what is pointed at; until then it says how to point.
pub fn readout(help: &str) -> Html {
    html! { p.readout aria-live="polite" { (help) } }
}

/// A colour of the style sheet, and what it stands for.
pub fn key(class: &str, meaning: &str) -> Html {
    html! { span.key { i.(class) {} (meaning) } }
}

/// Owns up to a list that was cut to keep the page small.
pub fn omitted(all: usize, shown: usize) -> Html {
    html! {
        @if all > shown {
            p.aside { (count((all - shown) as u64)) " more are in the report file." }
        }
    }
}

/// Nothing, if it has no rows. The columns after the first `texts` hold numbers.
pub fn table<const N: usize>(
    titles: [&str; N],
    texts: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> Html {
    let mut rows = rows.peekable();
    html! {
        @if rows.peek().is_some() {
            .card.rows tabindex="0" { table {
                thead { tr { @for (column, title) in titles.iter().enumerate() { th.number[column >= texts] { (title) } } } }
                @for row in rows {
                    tr { @for (column, cell) in row.iter().enumerate() { td.number[column >= texts] { (cell) } } }
                }
            } }
        }
    }
}
