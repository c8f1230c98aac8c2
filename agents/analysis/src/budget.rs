//! Turns what the strategy wishes for into a window that the overhead budget can pay for.

use rankscope_data::{MILLISECOND, Nanos};

use crate::amount::ratio;
use crate::evidence::{Cost, Evidence, WHOLE};
use crate::merge::merged;
use crate::strategy::{MpiProbe, Wish};

/// Plans aim at this part of the budget, which leaves room for their errors.
const AIM: f64 = 0.9;
/// A window gets this part of its fair share even when the search has overspent.
const LEAST_ALLOWANCE: f64 = 0.25;
/// The MPI probe may use this part of a window's allowance; samples get the rest.
const FOR_PROBE: f64 = 0.5;
/// Until a rank's call rate is known, a probe is on for no longer than this at the default budget.
const FIRST_TRY: Nanos = 20 * MILLISECOND;
/// Many short bursts of events represent a job better than one.
const BETWEEN_BURSTS: Nanos = 200 * MILLISECOND;
/// What a sample is taken to cost until the leaves have measured it.
const USUAL_SAMPLE: Nanos = 22_000;
const SHORTEST_BURST: Nanos = MILLISECOND;
/// What recording and analysing one call takes of a rank and its agent, in nanoseconds.
pub const EVENT_COST: f64 = 250.0;
const LONGEST_UNCHECKED: Nanos = 2000 * MILLISECOND;
const FREE_STEPS: u32 = 12;
const QUICK_STEP: Nanos = 600 * MILLISECOND;
const EARLY_REPAYMENT: Nanos = 1900 * MILLISECOND;
const LONGEST_REPAYMENT: Nanos = 60_000 * MILLISECOND;
/// From this many calls a second on, ranks are taken to keep in step.
const IN_STEP_RATE: f64 = 1000.0;
/// Ranks that wait this much more of the time than the busiest can be interrupted for free.
const AMPLE_SLACK: f64 = 0.3;
const HERTZ: std::ops::RangeInclusive<f64> = 2.0..=1000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    pub length: Nanos,
    /// How long the MPI probe and the probe on functions may be on, if not all the time.
    pub probe_for: Option<Nanos>,
    pub hertz: f64,
    /// The most calls that a rank may record, should its rate be higher than it was.
    pub events: u64,
}

/// The job's delay over that of its worst rank: between 1 and 2. A busy rank that keeps in step with
/// a partner, and has no slack, waits out the partner's interruptions on top of its own. That is
/// assumed until the evidence shows otherwise.
pub fn knock_on(evidence: &Evidence) -> f64 {
    if evidence.ranks.len() == 1 {
        return 1.0;
    }
    let slack = evidence.balance.max() - evidence.balance.mean();
    let tight = (1.0 - slack / AMPLE_SLACK).clamp(0.0, 1.0);
    let rate = evidence.cost.tracing.map(|load| ratio(load.0, WHOLE) / EVENT_COST * 1e9);
    let in_step = rate.map_or(1.0, |rate| (rate / IN_STEP_RATE).min(1.0));
    let time = merged(evidence.blocks.values().cloned());
    1.0 + tight * in_step * (1.0 - ratio(time.off_cpu, time.total()))
}

/// What may be taken from a rank, so that the job is slowed by no more than `budget`.
pub fn for_one_rank(budget: f64, evidence: &Evidence) -> f64 {
    if budget >= 1.0 { budget } else { budget / knock_on(evidence) }
}

/// `budget` is the share of the worst rank's time that the whole search may take on average.
/// `per_step` is what analysing a step takes, however long the step.
pub fn allow(wish: &Wish, budget: f64, elapsed: Nanos, cost: &Cost, per_step: Nanos) -> Allowance {
    let load = match wish.probes.mpi {
        MpiProbe::Off => Some(0.0),
        MpiProbe::Count => cost.counting.map(|load| ratio(load.0, WHOLE)),
        MpiProbe::Events => cost.tracing.map(|load| ratio(load.0, WHOLE)),
    };
    let functions = match wish.probes.functions.is_empty() {
        true => Some(0.0),
        false => cost.functions.map(|load| ratio(load.0, WHOLE)),
    };
    let load = load.zip(functions).map(|(mpi, functions)| mpi + functions);
    let room = cost.room.filter(|_| wish.probes.mpi == MpiProbe::Events).map_or(Nanos::MAX, |room| room.0);
    let within = |length: Nanos| {
        let fair = AIM * budget * length as f64;
        let saved = AIM * budget * elapsed as f64 - cost.spent.0 as f64;
        let allowance = (fair + saved - per_step as f64).clamp(LEAST_ALLOWANCE * fair, 2.0 * fair);
        let affordable = match load {
            _ if budget >= 1.0 => f64::INFINITY,
            Some(load) => FOR_PROBE * allowance / load,
            None => FIRST_TRY as f64 * budget / 0.01,
        };
        let on = (affordable as Nanos).max(SHORTEST_BURST).min(length);
        let left = (allowance - load.unwrap_or(0.0) * on as f64).max((1.0 - FOR_PROBE) * allowance);
        let per_sample = if cost.per_sample.0 == 0 { USUAL_SAMPLE } else { cost.per_sample.0 };
        let hertz = left / per_sample as f64 / rankscope_data::seconds(length.max(1));
        Allowance {
            length,
            probe_for: (on < length).then_some(on),
            hertz: hertz.clamp(*HERTZ.start(), *HERTZ.end()),
            events: (FOR_PROBE * allowance / EVENT_COST) as u64,
        }
    };
    // A named function may be hot in a phase that has not been seen yet, so its rate is checked often.
    let trusted = elapsed.clamp(BETWEEN_BURSTS, LONGEST_UNCHECKED);
    let wished = wish.nanos.0.clamp(1, if wish.probes.functions.is_empty() { Nanos::MAX } else { trusted });
    let between_bursts = BETWEEN_BURSTS.max((3.0 * per_step as f64 / budget) as Nanos);
    match within(wished) {
        Allowance { probe_for: Some(_), .. } => within(wished.min(between_bursts)),
        _ => within(wished.min(room.max(between_bursts))),
    }
}

/// Each step costs the agents CPU time, whatever it measures, so a search that has overspent makes
/// its next step longer to pay that back. Until it has had enough steps to find its way, it does
/// so only within limits, and leaves its quick steps quick.
pub fn least_length(wish: &Wish, steps: u32, budget: f64, elapsed: Nanos, spent: Nanos) -> Nanos {
    let debt = spent as f64 - budget * elapsed as f64;
    let longest = match wish.nanos.0 {
        _ if steps >= FREE_STEPS => LONGEST_REPAYMENT,
        ..QUICK_STEP => 0,
        _ => EARLY_REPAYMENT,
    };
    ((debt / (budget * (1.0 - LEAST_ALLOWANCE * AIM))) as Nanos).min(longest)
}

#[cfg(test)]
mod tests {
    use rankscope_data::SECOND;

    use super::*;
    use crate::merge::Most;
    use crate::strategy::Probes;

    #[test]
    fn a_strategy_cannot_overspend_by_taking_many_short_steps() {
        let wish = Wish { nanos: Most(10 * MILLISECOND), ..Wish::default() };
        let (mut spent, mut elapsed) = (0, 0);
        for steps in 0..100 {
            spent += 2 * MILLISECOND;
            elapsed += least_length(&wish, steps, 0.01, elapsed, spent).max(wish.nanos.0);
        }
        assert!(ratio(spent, elapsed) <= 0.01);
    }

    #[test]
    fn a_search_of_a_job_with_a_high_call_rate_stays_within_its_budget() {
        let wish = Wish { nanos: Most(SECOND), probes: Probes::all(MpiProbe::Events), ..Wish::default() };
        let mut cost = Cost { tracing: Some(Most(WHOLE / 3)), per_sample: Most(30_000), ..Cost::default() };
        let mut elapsed = 0;
        for _ in 0..20 {
            let Allowance { length, probe_for, hertz, .. } = allow(&wish, 0.01, elapsed, &cost, 0);
            cost.spent.0 +=
                probe_for.unwrap() / 3 + (hertz * rankscope_data::seconds(length) * 30_000.0) as Nanos;
            elapsed += length;
            assert!(ratio(cost.spent.0, elapsed) <= 0.01);
        }
        assert_eq!(allow(&wish, 1.0, elapsed, &cost, 0).probe_for, None);
    }
}
