//! What the MPI probe costs one rank, estimated from its call rate and the measured cost of a call.

use rankscope_analysis::budget::EVENT_COST;
use rankscope_analysis::evidence::{Cost, parts};
use rankscope_analysis::merge::Most;
use rankscope_analysis::observation::{busy_share, is_poll};
use rankscope_data::{Nanos, Site, Totals, Trace, seconds};

/// The per-call benchmark finds counting this many times as dear as the probe's own calibration does.
const COUNTING_IN_PRACTICE: f64 = 2.0;

#[derive(Debug, Default)]
pub struct Expense {
    /// Calls a second, without polls.
    pub call_rate: f64,
    /// Calls a second that slow the rank down; unknown until the probe has been on.
    charged_rate: Option<f64>,
    spent: f64,
    calls: u64,
    polls: u64,
    /// The part of the polls that is made between real work. The others only fill a wait.
    working_polls: f64,
    on_since: Option<Nanos>,
    on_for: Nanos,
}

impl Expense {
    pub fn switch(&mut self, on: bool, now: Nanos) {
        self.on_for += self.on_since.map_or(0, |since| now.saturating_sub(since));
        self.on_since = on.then_some(now);
    }

    /// For a new search, whose totals begin at zero.
    pub fn reset(&mut self) {
        (self.spent, self.calls, self.polls) = (0.0, 0, 0);
    }

    pub fn update(
        &mut self,
        totals: &[(Site, Totals)],
        trace: Option<&Trace>,
        per_call: rankscope_link::Cost,
        now: Nanos,
    ) -> Cost {
        let per_call = rankscope_link::Cost { count: COUNTING_IN_PRACTICE * per_call.count, ..per_call };
        if let Some(trace) = trace {
            let runs = trace.calls.iter().filter(|call| is_poll(&trace.sites[call.site as usize]));
            let (working, all) = runs.fold((0.0, 0.0), |(working, all), call| {
                let inside = call.inside as f64;
                (working + if busy_share(call) < 1.0 { inside } else { 0.0 }, all + inside)
            });
            self.working_polls = if all > 0.0 { working / all } else { self.working_polls };
        }
        let count = |polls: bool| {
            totals
                .iter()
                .filter(|(site, _)| is_poll(site) == polls)
                .map(|(_, totals)| totals.count)
                .sum::<u64>()
        };
        let calls = count(false).saturating_sub(std::mem::replace(&mut self.calls, count(false))) as f64;
        let polls = count(true).saturating_sub(std::mem::replace(&mut self.polls, count(true))) as f64;
        let charged = calls + polls * self.working_polls;
        self.spent += charged * if trace.is_some() { per_call.events } else { per_call.count };

        self.switch(self.on_since.is_some(), now);
        let on_for = seconds(std::mem::take(&mut self.on_for));
        if on_for > 0.0 {
            // A burst is remembered for a while, since the next window may hold one too.
            self.call_rate = (calls / on_for).max(self.call_rate / 2.0);
            self.charged_rate = Some((charged / on_for).max(self.charged_rate.unwrap_or(0.0) / 2.0));
        }
        let load = |probe: f64, agent: f64| {
            self.charged_rate.map(|rate| Most(parts((rate * probe + self.call_rate * agent) * 1e-9)))
        };
        Cost {
            spent: Most(self.spent as Nanos),
            counting: load(per_call.count, 0.0),
            tracing: load(per_call.events, EVENT_COST - per_call.events),
            ..Cost::default()
        }
    }
}

/// What has been added to a probe's totals.
pub fn since(earlier: Totals, totals: Totals) -> Totals {
    Totals {
        count: totals.count.saturating_sub(earlier.count),
        bytes: totals.bytes.saturating_sub(earlier.bytes),
        nanos: totals.nanos.saturating_sub(earlier.nanos),
    }
}
