//! How fast a job advances, which is what two reports are compared by. Leaves keep a diary of it,
//! and hand that over once, when the search has ended.

pub mod folding;
pub mod rhythm;

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{MICROSECOND, Nanos, Site, Span, Stack, ThreadState, Trace};
use serde::{Deserialize, Serialize};

use crate::amount::Amount;
use crate::evidence::{StackId, Tally};
use crate::leaf::{Frame, Sum};
use crate::merge::{Merge, Table, mergeable};
use crate::observation::{Observation, is_poll};
use crate::protocol::Window;

/// A rank's diary keeps this many of its latest samples.
const MOST_SAMPLES: usize = 4096;
/// A call is entered as this much time, so that a site's share of the time gives its rate.
pub const CALL: Nanos = MICROSECOND;

/// One sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment<S = StackId> {
    pub span: Span,
    pub at: Nanos,
    pub state: ThreadState,
    pub stack: S,
    /// Whether it is of the thread that makes the MPI calls.
    pub leading: bool,
}

mergeable! {
    pub struct Rates {
        /// The time for which events were recorded.
        pub whole: Amount,
        pub calls: BTreeMap<Site, Amount>,
    }
}

/// What one rank's diary holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub rates: Rates,
    /// In the order of time.
    pub moments: Vec<Moment>,
    /// Whether early samples made room for later ones.
    pub shortened: bool,
    /// Whether the budget ever switched the MPI probe off.
    pub rationed: bool,
    pub stacks: BTreeMap<StackId, Arc<Stack>>,
}

#[derive(Default)]
pub(crate) struct Diary {
    window: u32,
    closed_rates: Rates,
    open_rates: Rates,
    moments: Vec<Moment<Arc<Stack>>>,
    /// How many of the moments are of closed windows.
    closed: usize,
    shortened: bool,
    rationed: bool,
}

impl Diary {
    /// Replaces what was noted of this window before it was extended.
    pub fn note_samples(&mut self, window: &Window, seen: &Observation) {
        self.rationed |= window.probe_until.is_some();
        let rates = std::mem::take(&mut self.open_rates);
        if std::mem::replace(&mut self.window, window.number) != window.number {
            self.closed_rates.merge(rates);
            self.closed = self.moments.len();
        }
        self.moments.truncate(self.closed);
        let leader = seen.leading_thread().map(|thread| thread.tid);
        for thread in &seen.threads {
            self.moments.extend(thread.samples.iter().map(|sample| Moment {
                span: sample.span.within(seen.span),
                at: sample.at,
                state: sample.state,
                stack: sample.stack.clone(),
                leading: Some(thread.tid) == leader,
            }));
        }
        self.moments[self.closed..].sort_by_key(|moment| moment.span.start);
        let surplus = self.moments.len().saturating_sub(MOST_SAMPLES);
        self.moments.drain(..surplus);
        self.closed = self.closed.saturating_sub(surplus);
        self.shortened |= surplus > 0;
    }

    pub fn note_calls(&mut self, trace: &Trace, frame: &Frame) {
        if trace.span.length() == 0 {
            return;
        }
        let mut sums = vec![Sum::default(); trace.sites.len()];
        for call in trace.calls.iter().filter(|call| !call.open) {
            frame.add(
                &mut sums[call.site as usize],
                Span::new(call.span.end, call.span.end + 1),
                CALL as f64,
            );
        }
        self.open_rates.whole = frame.whole(1);
        for (site, sum) in trace.sites.iter().zip(sums).filter(|(site, _)| !is_poll(site)) {
            self.open_rates.calls.add(site.clone(), frame.amount(&sum));
        }
    }

    pub fn course(&self) -> Course {
        let mut names = Tally::default();
        let moments = self.moments.iter().map(|moment| {
            let &Moment { span, at, state, leading, .. } = moment;
            Moment { span, at, state, leading, stack: names.intern(&moment.stack) }
        });
        let mut rates = self.closed_rates.clone();
        rates.merge(self.open_rates.clone());
        let moments = moments.collect();
        Course { rates, moments, shortened: self.shortened, rationed: self.rationed, stacks: names.stacks }
    }
}
