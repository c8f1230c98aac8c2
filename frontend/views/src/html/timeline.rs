//! The timeline's frame and data; `page/trace.js` reads what [`encode`] writes.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use maud::{Html, html};
use prost::encoding::encode_varint;
use rankscope_report::{RankSet, Report};
use serde_json::json;

use super::widgets::{key, readout};
use crate::phrase::{self, counted, percent, seconds};
use crate::plain;
use crate::trace::{Lanes, Span, critical_path};

/// Each with the key that does the same.
const BUTTONS: [(&str, &str); 4] =
    [("+", "Zoom in"), ("-", "Zoom out"), ("0", "Whole window"), ("l", "Longest wait")];
const HELP: &str =
    "Drag or use the arrow keys to pan; Ctrl and the wheel, + or - to zoom; N for the next wait.";

pub fn section(report: &Report) -> Option<Html> {
    let timeline = report.trace.as_ref().filter(|timeline| !timeline.ranks.is_empty())?;
    let all = Lanes::of(timeline);
    let path = critical_path(&all, timeline.nanos);
    let sites = timeline.sites.iter().map(|site| {
        let place = phrase::place(report, &site.location);
        json!({ "call": plain(&site.call), "text": format!("{} {place}", phrase::caller(site)).trim_end() })
    });
    let names = json!({
        "nanos": timeline.nanos.max(1),
        "iteration": report.iteration_seconds.unwrap_or_default() * 1e9,
        "sites": sites.collect_vec(),
        "properties": timeline.properties.iter().map(|name| phrase::property(name)).collect_vec(),
    });
    let calls: usize = all.lanes.iter().map(|lane| lane.calls.len()).sum();
    let traced: RankSet = all.lanes.iter().map(|lane| lane.rank).collect();
    Some(html! {
        p.intro {
            (counted(calls as u64, "call")) " of " (phrase::ranks(&traced))
            " in " (seconds(timeline.nanos as f64 / 1e9))
            ". " (critical_ranks(&all, &path, timeline.nanos))
        }
        figure.card.timeline data-names=(names.to_string()) {
            .choices role="group" {
                @for (key, name) in BUTTONS {
                    button type="button" data-key=(key) aria-keyshortcuts=(key) { (name) }
                }
                span.aside.status {}
            }
            canvas tabindex="0" role="application" aria-label="Timeline of calls" {}
            p.keys {
                (key("work", "outside MPI")) (key("call", "in MPI"))
                (key("waiting", "waiting for another rank"))
                (key("path", "critical path")) (key("message", "message"))
            }
            (readout(HELP))
            script type="application/octet-stream" { (BASE64_STANDARD.encode(encode(&all, &path))) }
        }
    })
}

fn critical_ranks(all: &Lanes, path: &[Span<usize>], nanos: u64) -> String {
    let lengths = path.iter().map(|stretch| (all.lanes[stretch.what].rank, stretch.end - stretch.start));
    let by_rank = lengths.into_grouping_map().sum().into_iter().sorted_by_key(|&(rank, sum)| (!sum, rank));
    let mut shares =
        by_rank.take(3).map(|(rank, sum)| format!("{} on rank {rank}", percent(sum as f64 / nanos as f64)));
    match shares.join(", ") {
        none if none.is_empty() => none,
        list => format!("The critical path, the chain of work that sets the run time, is {list}."),
    }
}

/// Varints: the lanes with their calls and waits, the critical path, and the messages. Each list
/// follows its length, and times are differences, which keeps an event to a few bytes.
fn encode(all: &Lanes, path: &[Span<usize>]) -> Vec<u8> {
    let mut out = Vec::new();
    put(&mut out, [all.lanes.len() as u64]);
    for lane in &all.lanes {
        put(&mut out, [lane.rank.into(), lane.thread.into()]);
        put_spans(&mut out, &lane.calls, |&site| [site.into()]);
        put_spans(&mut out, &lane.waits, |wait| [wait.culprit.into(), wait.property.into()]);
    }
    put_spans(&mut out, path, |&lane| [lane as u64]);
    put(&mut out, [all.messages.len() as u64]);
    let mut previous = 0;
    for message in &all.messages {
        let flight = message.received.saturating_sub(message.sent);
        put(&mut out, [message.received - previous, flight, message.from as u64, message.to as u64]);
        previous = message.received;
    }
    out
}

fn put_spans<T, const N: usize>(out: &mut Vec<u8>, spans: &[Span<T>], fields: impl Fn(&T) -> [u64; N]) {
    put(out, [spans.len() as u64]);
    let mut previous = 0;
    for span in spans {
        put(out, [span.start - previous, span.end - span.start]);
        put(out, fields(&span.what));
        previous = span.end;
    }
}

fn put<const N: usize>(out: &mut Vec<u8>, numbers: [u64; N]) {
    numbers.into_iter().for_each(|number| encode_varint(number, out));
}
