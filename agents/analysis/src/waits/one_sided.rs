//! Waits in one-sided synchronisation other than fences, matched by time alone: a call waited
//! for the last matching call of a peer that began while it was blocked.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_data::{MICROSECOND, Nanos, Rank, Span, Trace, WindowAction};

use super::{Wait, Waits};
use crate::property::Property;

/// For a rank and an action that names it: when that was done, and by whom.
pub type Notices = BTreeMap<(Rank, WindowAction), BTreeSet<(Nanos, Rank)>>;

/// The most notices of all ranks together, since every leaf gets them all.
const MOST_NOTICES: u32 = 1 << 16;
/// A passive-target call that takes longer than this is waiting for its target to enter MPI.
const STALLED: Nanos = 200 * MICROSECOND;

pub fn publish(trace: &Trace, rank: Rank, size: u32, notices: &mut Notices) {
    use WindowAction::{Complete, Post, Unlock};
    let releasing = trace.window_calls.iter().filter(|call| matches!(call.action, Post | Complete | Unlock));
    for call in releasing.take((MOST_NOTICES / size.max(1)) as usize) {
        let entry = trace.calls[call.call as usize].span.start;
        notices.entry((call.peer, call.action)).or_default().insert((entry, rank));
    }
}

pub fn find_waits(trace: &Trace, rank: Rank, notices: &Notices, doubt: Nanos, waits: &mut Waits) {
    use WindowAction::{Access, Complete, Flush, Lock, Post, Start, Unlock};
    for of_call in trace.window_calls.chunk_by(|a, b| a.call == b.call) {
        let blocked = trace.calls[of_call[0].call as usize].span;
        let latest = |key: (Rank, WindowAction)| {
            let during = notices.get(&key)?.range((blocked.start, 0)..=(blocked.end + doubt, Rank::MAX));
            during.rev().find(|notice| notice.1 != rank).copied()
        };
        let releases = of_call.iter().filter_map(|call| match call.action {
            Start | Complete => latest((rank, Post)),
            Access => latest((rank, Post))
                .or_else(|| latest((call.peer, Unlock)).filter(|_| blocked.length() > STALLED)),
            WindowAction::Wait => latest((rank, Complete)),
            Lock | Unlock | Flush => {
                let stalled = blocked.length() > STALLED && call.peer != rank;
                latest((call.peer, Unlock)).or(stalled.then_some((blocked.end, call.peer)))
            }
            Post => None,
        });
        if let Some((at, culprit)) = releases.max() {
            let span = Span::new(blocked.start, at.min(blocked.end));
            waits.push(Wait::new(of_call[0].call, span, Property::RmaWait, Some(culprit), doubt));
        }
    }
}
