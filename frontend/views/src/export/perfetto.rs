//! The timeline as trace-event JSON: a process for each rank, and a track of waits beside each thread.

use std::io::Write;

use itertools::Itertools;
use rankscope_report::{Report, Timeline};
use serde_json::{Value, json};

use super::IN_MEMORY;
use crate::trace::{Lane, Lanes, Span};
use crate::{phrase, plain};

pub fn events(timeline: &Timeline, report: &Report) -> Vec<u8> {
    let mut out = b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[".to_vec();
    let mut separator = "";
    let mut emit = |event: Value| {
        write!(out, "{separator}\n{event}").expect(IN_MEMORY);
        separator = ",";
    };
    let all = Lanes::of(timeline);
    let callers = timeline.sites.iter().map(|site| {
        json!({ "from": phrase::function(&site.location), "at": phrase::place(report, &site.location) })
    });
    let callers = callers.collect_vec();

    for (index, lane) in all.lanes.iter().enumerate() {
        let (pid, [calls, waits]) = (process(lane), tracks(&all, index));
        let names = [
            ("process_name", calls, format!("rank {}", lane.rank)),
            ("thread_name", calls, format!("thread {}", lane.thread)),
            ("thread_name", waits, format!("thread {} waits", lane.thread)),
        ];
        for (what, tid, name) in names {
            emit(json!({ "ph": "M", "name": what, "pid": pid, "tid": tid, "args": { "name": name } }));
        }
        for call in &lane.calls {
            let site = call.what as usize;
            emit(slice(call, pid, calls, "call", &plain(&timeline.sites[site].call), callers[site].clone()));
        }
        for wait in &lane.waits {
            let property = phrase::property(&timeline.properties[wait.what.property as usize]);
            emit(slice(wait, pid, waits, "wait", &property, json!({ "waits for rank": wait.what.culprit })));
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
            let args = json!({ "from": from, "to": to, "bytes": message.bytes, "tag": message.tag });
            emit(json!({
                "ph": "I", "cat": "message", "name": name, "args": args,
                "pid": pid, "tid": tid, "ts": ts,
            }));
            emit(json!({
                "ph": phase, "cat": "message", "name": "message", "id": id, "bp": "e",
                "pid": pid, "tid": tid, "ts": ts,
            }));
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

fn slice<T>(span: &Span<T>, pid: u64, tid: u64, category: &str, name: &str, args: Value) -> Value {
    json!({
        "ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid,
        "ts": micros(span.start), "dur": micros(span.end - span.start), "args": args,
    })
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}
