//! Turns the running totals of a light search into readings.

use rankscope_analysis::observation::is_poll;
use rankscope_data::{CodeAddress, ModuleId, Site};
use rankscope_report::{CallTotals, Reading, Report, TimeSplit};

use crate::readings::combine;

/// Sums since the search began.
#[derive(Clone, Copy, Default)]
struct Totals {
    seconds: f64,
    /// In seconds, not shares.
    time: TimeSplit,
    calls: f64,
    /// For how long the probe counted those.
    counted_seconds: f64,
    cost: f64,
}

pub struct Meter {
    reading_seconds: f64,
    now: Totals,
    at_last_reading: Totals,
    /// How long the probe is on in this step, if the budget does not allow all of it.
    pub burst: Option<f64>,
}

impl Meter {
    pub fn new(reading_seconds: f64) -> Self {
        Self { reading_seconds, now: Totals::default(), at_last_reading: Totals::default(), burst: None }
    }

    /// To be called after each step. Gives a reading and its cost in seconds, if one is complete.
    pub fn read(&mut self, report: &Report, until: f64) -> Option<(Reading, f64)> {
        let entered = report.coverage.entered_ranks.len();
        let calls: u64 = report.calls.iter().filter(|calls| !are_polls(calls)).map(|calls| calls.count).sum();
        let counted = self.burst.take().unwrap_or(report.seconds - self.now.seconds);
        self.now = Totals {
            seconds: report.seconds,
            time: combine(report.time, report.time, |share, _| share * report.seconds),
            calls: calls as f64 / entered.max(1) as f64,
            counted_seconds: self.now.counted_seconds + counted,
            cost: report.coverage.overhead * report.seconds,
        };
        let (now, before) = (self.now, self.at_last_reading);
        let seconds = now.seconds - before.seconds;
        if seconds < 0.9 * self.reading_seconds {
            return None;
        }
        self.at_last_reading = now;
        let call_rate = (now.calls - before.calls).max(0.0) / (now.counted_seconds - before.counted_seconds);
        let reading = Reading {
            from: until - seconds,
            until,
            time: combine(now.time, before.time, |now, before| ((now - before) / seconds).clamp(0.0, 1.0)),
            call_rate: (entered > 0).then_some(call_rate),
        };
        Some((reading, now.cost - before.cost))
    }
}

/// The number of polls says how long a rank waits, and not how fast it gets on.
fn are_polls(calls: &CallTotals) -> bool {
    let address = CodeAddress { module: ModuleId::UNKNOWN, offset: 0 };
    is_poll(&Site { call: calls.site.call.as_str().into(), address })
}
