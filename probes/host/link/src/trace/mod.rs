//! Turns a window's records into a [`Trace`].

mod calls;
mod lists;
mod operations;

use std::sync::atomic::Ordering::Acquire;

use rankscope_contract::{Record, Shared, VALUE_BITS};
use rankscope_data::{Span, Trace};

use calls::{Decoder, Thread};

use crate::Locate;
use crate::clock::Scale;
use crate::window::Window;

/// `read_at` is a time, in ticks, up to which the window has been drained.
pub fn decode(window: &Window, shared: &Shared, scale: Scale, read_at: u64, locate: Locate) -> Trace {
    let end = window.end.unwrap_or(read_at);
    let start = window.start.unwrap_or(end).min(end);
    let mut decoder = Decoder::new(shared, locate, scale, start..end, window.calls);

    // One thread may complete what another has posted, so the lanes are merged by time.
    let mut lanes: Vec<_> = window
        .lanes
        .iter()
        .map(|(&lane, stream)| (lane, stream, &stream.words[..], Thread::default()))
        .collect();
    let mut due: Vec<u64> = vec![0; lanes.len()];
    while let Some(next) = (0..due.len()).min_by_key(|&lane| due[lane]).filter(|&lane| due[lane] != u64::MAX)
    {
        due[next] = u64::MAX;
        let until = due.iter().copied().min().unwrap_or(u64::MAX);
        let (_, _, unread, thread) = &mut lanes[next];
        let mut rest = *unread;
        while let Some(mut record) = Record::decode(&mut rest) {
            if let Record::Exit { at } = &mut record {
                *at = widen(*at, start);
            }
            if let Record::Enter { at, .. } | Record::Exit { at } = record
                && at > until
            {
                due[next] = at;
                break;
            }
            decoder.read(thread, record);
            *unread = rest;
        }
    }
    for (index, stream, _, thread) in &mut lanes {
        // A lane that was cut, or that gave up, has no more to say about its last call.
        let lane = &shared.measurements.lanes[*index];
        let is_whole = !stream.cut && lane.window.get() == window.number;
        decoder.finish(thread, is_whole.then_some(lane), read_at);
    }
    Trace {
        span: Span::new(scale.instant(start), scale.instant(end)),
        dropped: shared.measurements.dropped.load(Acquire),
        ..decoder.into_trace()
    }
}

/// The time nearest to `near` that has these lower bits.
fn widen(low: u64, near: u64) -> u64 {
    let unused = u64::BITS - VALUE_BITS;
    near.wrapping_add_signed((low.wrapping_sub(near) << unused) as i64 >> unused)
}

#[cfg(test)]
mod tests;
