//! One rank's events, in the form that a report keeps them.

use itertools::Itertools;
use rankscope_data::{Nanos, Rank, Span};
use rankscope_report::{RankTimeline, TimelineCall, TimelineMessage, TimelineWait};

use super::traced::Traced;
use crate::protocol::Timeline;
use crate::waits::messages;

impl Traced {
    pub fn timeline(&self, rank: Rank, window: Span) -> Timeline {
        let trace = &self.trace;
        let time = |instant: Nanos| instant.clamp(window.start, window.end) - window.start;
        let threads = trace.calls.iter().map(|call| call.tid).unique().sorted().collect_vec();
        let calls = trace
            .calls
            .iter()
            .filter(|call| call.span.start < window.end && call.span.end >= window.start)
            .map(|call| {
                let thread = threads.partition_point(|&tid| tid < call.tid) as u32;
                TimelineCall(time(call.span.start), time(call.span.end), call.site, thread)
            });
        let messages = self.deliveries.iter().filter_map(|&(_, sent, index)| {
            let message =
                Some(&trace.messages[index as usize]).filter(|message| messages::is_own(message))?;
            let received = trace.calls[message.lifetime.completed? as usize].span.end;
            let message = TimelineMessage(
                message.peer?,
                time(sent.min(received)),
                time(received),
                message.bytes,
                message.tag?,
            );
            (received <= window.end).then_some(message)
        });
        let waits = self.waits.waits.iter().flat_map(|wait| {
            let parts = wait.parts().filter(|(_, span)| span.within(window).length() > 0);
            parts.filter_map(|(property, span)| {
                Some(TimelineWait(time(span.start), time(span.end), wait.culprit?, property as u32))
            })
        });
        let events = RankTimeline {
            rank,
            calls: calls.collect(),
            messages: messages.collect(),
            waits: waits.collect(),
        };
        Timeline { nanos: window.length(), sites: trace.sites.clone(), events }
    }
}
