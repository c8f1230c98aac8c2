//! The timeline as trace-event JSON: a process for each rank, and a track of waits beside each thread.

use std::fmt::{self, Display};
use std::io::Write;

use itertools::Itertools;
use rankscope_report::{Report, Timeline};
use serde_json::json;

use super::IN_MEMORY;
use crate::trace::{Lane, Lanes, Span};
use crate::{phrase, plain};

pub fn events(timeline: &Timeline, report: &Report) -> Vec<u8> {
    let mut out = b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[".to_vec();
    let mut separator = "";
    let mut emit = |event: &dyn Display| {
        write!(out, "{separator}\n{event}").expect(IN_MEMORY);
        separator = ",";
    };
    let all = Lanes::of(timeline);
    // Text is escaped once here, so that an event is only numbers to write.
    let sites = timeline.sites.iter().map(|site| {
        let args =
            json!({ "from": phrase::function(&site.location), "at": phrase::place(report, &site.location) });
        format!(r#""cat":"call","name":{},"args":{args}"#, json!(plain(&site.call)))
    });
    let sites = sites.collect_vec();
    let properties =
        timeline.properties.iter().map(|name| json!(phrase::property(name)).to_string()).collect_vec();

    for (index, lane) in all.lanes.iter().enumerate() {
        let (pid, [calls, waits]) = (process(lane), tracks(&all, index));
        let names = [
            ("process_name", calls, format!("rank {}", lane.rank)),
            ("thread_name", calls, format!("thread {}", lane.thread)),
            ("thread_name", waits, format!("thread {} waits", lane.thread)),
        ];
        for (what, tid, name) in names {
            emit(&json!({ "ph": "M", "name": what, "pid": pid, "tid": tid, "args": { "name": name } }));
        }
        for call in &lane.calls {
            emit(&slice(call, pid, calls, &sites[call.what as usize]));
        }
        for wait in &lane.waits {
            let (name, culprit) = (&properties[wait.what.property as usize], json!(wait.what.culprit));
            let what = format_args!(r#""cat":"wait","name":{name},"args":{{"waits for rank":{culprit}}}"#);
            emit(&slice(wait, pid, waits, what));
        }
    }
    for (id, message) in all.messages.iter().enumerate() {
        let (from, to) = (all.lanes[message.from].rank, all.lanes[message.to].rank);
        let ends =
            [("send", "s", message.from, message.sent), ("receive", "f", message.to, message.received)];
        for (name, phase, index, time) in ends {
            // An arrow is shown only if its end lies within a slice, which excludes the slice's last instant.
            let lane = &all.lanes[index];
            let time =
                lane.call_at(time).map_or(time, |call| time.min(call.end.saturating_sub(1)).max(call.start));
            let (pid, tid, ts) = (process(lane), tracks(&all, index)[0], micros(time));
            let (bytes, tag) = (message.bytes, message.tag);
            let place = format_args!(r#""cat":"message","pid":{pid},"tid":{tid},"ts":{ts}"#);
            let args = format_args!(r#"{{"from":{from},"to":{to},"bytes":{bytes},"tag":{tag}}}"#);
            emit(&format_args!(r#"{{"ph":"I","name":"{name}","args":{args},{place}}}"#));
            emit(&format_args!(r#"{{"ph":"{phase}","name":"message","id":{id},"bp":"e",{place}}}"#));
        }
    }
    out.extend(b"\n]}\n");
    out
}

/// Viewers reserve process 0.
fn process(lane: &Lane) -> u64 {
    u64::from(lane.rank) + 1
}

/// The thread ids for a lane's calls and its waits. Viewers want them unique, and apart from process ids.
fn tracks(all: &Lanes, lane: usize) -> [u64; 2] {
    let first = all.lanes.last().map_or(0, process) + 1 + 2 * lane as u64;
    [first, first + 1]
}

fn slice<T>(span: &Span<T>, pid: u64, tid: u64, what: impl Display) -> impl Display {
    let (ts, dur) = (micros(span.start), micros(span.end - span.start));
    fmt::from_fn(move |out| {
        write!(out, r#"{{"ph":"X",{what},"pid":{pid},"tid":{tid},"ts":{ts},"dur":{dur}}}"#)
    })
}

fn micros(nanos: u64) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{}.{:03}", nanos / 1000, nanos % 1000))
}
