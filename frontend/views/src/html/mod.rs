//! The report as one page that needs no network. Its style and scripts are in `page/`.
//!
//! A new section is a file with a `section` function, and a line in [`SECTIONS`].

mod causes;
mod efficiency;
mod flame;
mod heat;
mod history;
mod matrix;
mod network;
mod plot;
mod ranks;
mod search;
mod study;
mod timeline;
mod totals;
mod widgets;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Html, html};
use rankscope_report::{Report, Verdict};
use serde_json::{Map, json};

use crate::{phrase, plain};

/// The body of a section, if the report has anything for it.
type Section = fn(&Report) -> Option<Html>;

const SECTIONS: &[(&str, Section)] = &[
    ("History", history::section),
    ("Scaling", study::scaling),
    ("Losses", study::losses),
    ("Models", study::models),
    ("Failures", study::failures),
    ("Causes", causes::section),
    ("Network", network::section),
    ("Timeline", timeline::section),
    ("Efficiency", efficiency::section),
    ("Ranks", ranks::section),
    ("Stacks", flame::section),
    ("Messages", matrix::section),
    ("Totals", totals::section),
    ("Search", search::section),
];

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("page/", $name), include_str!(concat!("../../page/", $name)))),*] };
}

/// An import map lets these import each other without a bundler or a server.
const MODULES: [(&str, &str); 9] = files![
    "main.js",
    "dom.js",
    "units.js",
    "heat.js",
    "flame.js",
    "spans.js",
    "trace.js",
    "painter.js",
    "timeline.js"
];
const STYLES: [(&str, &str); 3] = files!["page.css", "sections.css", "figures.css"];
/// Keeps the page off the network.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src data: 'unsafe-inline'";

pub fn page(report: &Report) -> String {
    let sections = SECTIONS.iter().filter_map(|(title, section)| Some((title, section(report)?)));
    let sections: Vec<_> = sections.collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (plain(&report.job.program)) " · rankscope" }
                link rel="icon" href="data:,";
                @for (_, sheet) in STYLES { style { (Html::from_already_escaped(sheet.into())) } }
                (scripts())
            }
            body {
                nav aria-label="Sections" {
                    a.brand href="#top" { "rankscope" }
                    @for (title, _) in &sections { a href={ "#" (title.to_lowercase()) } { (title) } }
                    button #theme type="button" { "Light / dark" }
                }
                main {
                    (summary(report))
                    @for (title, body) in &sections {
                        section id=(title.to_lowercase()) { h2 { (title) } (body) }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn scripts() -> Html {
    let address = |code| format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(code));
    let imports: Map<_, _> =
        MODULES.iter().map(|&(name, code)| (name.into(), address(code).into())).collect();
    html! {
        script type="importmap" { (Html::from_already_escaped(json!({ "imports": imports }).to_string())) }
        script type="module" src=(address("import 'page/main.js';")) {}
    }
}

fn summary(report: &Report) -> Html {
    let mood = match report.verdict {
        Verdict::Healthy => "good",
        Verdict::LosesTime | Verdict::NoProgress => "bad",
        Verdict::TooShort | Verdict::NotMeasurable | Verdict::NotSearched => "unsure",
    };
    html! {
        header.(mood) {
            p.job { (phrase::job(report)) }
            h1 { (phrase::headline(report)) }
            @if let Some(efficiency) = &report.efficiency { p { (phrase::efficiency(efficiency)) } }
            @if let Some(split) = phrase::time_split(report) { p { (split) } }
            @for caveat in phrase::caveats(report) { p.caveat { (caveat) } }
        }
    }
}
