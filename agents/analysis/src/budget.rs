//! Turns what the strategy wishes for into a window that the overhead budget can pay for.

use rankscope_data::{MICROSECOND, MILLISECOND, Nanos};

use crate::amount::ratio;
use crate::evidence::{Evidence, WHOLE};
use crate::merge::merged;
use crate::node::is_mpi_io;
use crate::strategy::{MpiProbe, Wish};

/// Plans aim at this part of the budget, which leaves room for their errors.
const AIM: f64 = 0.9;
/// A window gets this part of its fair share even when the search has overspent.
const LEAST_ALLOWANCE: f64 = 0.25;
/// And its samples get this part. With fewer, the window would be paid for and tell nothing.
const LEAST_FOR_SAMPLES: f64 = 0.45;
/// The MPI probe may use this part of a window's allowance; samples get the rest.
const FOR_PROBE: f64 = 0.5;
/// What the probe on file calls may cost, beside what the MPI probe may.
pub const FOR_FILES: f64 = 0.4;
/// What the OpenMP probe may cost, beside what samples do.
pub const FOR_OPENMP: f64 = 0.4;
/// A burst of less than this part of its window gets only a part of that.
const BRIEF_BURST: f64 = 0.05;
const BRIEF_BURSTS_PART: f64 = 0.5;
/// About what a leaf takes for a step, and for each of its ranks.
const LEAF_STEP: Nanos = 2 * MILLISECOND;
const RANK_STEP: Nanos = 400 * MICROSECOND;
/// Until a rank's call rate is known, a probe is on for no longer than this at the default budget.
const FIRST_TRY: Nanos = 20 * MILLISECOND;
/// Many short bursts of events represent a job better than one.
const BETWEEN_BURSTS: Nanos = 200 * MILLISECOND;
/// Where the budget is what makes them bursts, more steps than this would leave it no room for errors.
const BETWEEN_RATIONS: Nanos = 500 * MILLISECOND;
/// What a sample is taken to cost until the leaves have measured it.
const USUAL_SAMPLE: Nanos = 22_000;
const SHORTEST_BURST: Nanos = MILLISECOND;
/// What recording and analysing one call takes of a rank and its agent, in nanoseconds.
pub const EVENT_COST: f64 = 250.0;
const LONGEST_UNCHECKED: Nanos = 2000 * MILLISECOND;
const FREE_STEPS: u32 = 12;
/// The part of a lengthened step's budget that repays; it measures with the rest.
const FOR_REPAYMENT: f64 = 0.4;
const QUICK_STEP: Nanos = 600 * MILLISECOND;
const EARLY_REPAYMENT: Nanos = 1900 * MILLISECOND;
const LONGEST_REPAYMENT: Nanos = 60_000 * MILLISECOND;
/// From this many calls a second on, ranks are taken to keep in step.
const IN_STEP_RATE: f64 = 1000.0;
/// That also takes this share of their time in calls with their peers.
const IN_STEP_SHARE: f64 = 0.01;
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
    let sampled = &evidence.tally.sampled;
    let with_peers = sampled.sites.iter().filter(|(site, _)| !is_mpi_io(&site.call));
    let by_samples = match sampled.whole.total {
        0 => 1.0,
        whole => ratio(with_peers.map(|(_, times)| times.time.total).sum(), whole) / IN_STEP_SHARE,
    };
    let in_step = rate.map_or(1.0, |rate| rate / IN_STEP_RATE).min(by_samples).min(1.0);
    let time = merged(evidence.blocks.values().cloned());
    1.0 + tight * in_step * (1.0 - ratio(time.off_cpu, time.total()))
}

/// Where a search stands with its budget.
pub struct Account<'a> {
    /// The share of the job's time that the whole search may take on average.
    pub budget: f64,
    pub evidence: &'a Evidence,
    pub steps: u32,
    pub elapsed: Nanos,
    /// The time until the search has to end.
    pub left: Nanos,
    /// What the frontend and the relays took for the last step, for each rank.
    pub shared_per_step: Nanos,
    pub ranks_per_agent: u64,
}

impl Account<'_> {
    /// The share of its time that may be taken from a rank.
    fn for_a_rank(&self) -> f64 {
        self.budget / knock_on(self.evidence)
    }

    /// What a step takes of each rank however long it is, apart from its samples and events.
    fn per_step(&self) -> f64 {
        (self.shared_per_step + LEAF_STEP / self.ranks_per_agent.max(1) + RANK_STEP) as f64
    }

    /// The length at which a step pays for itself, and for what the search has overspent. Until the
    /// search has had enough steps to find its way, that has limits, and quick steps stay quick.
    fn least_length(&self, wish: &Wish) -> Nanos {
        let debt =
            self.evidence.cost.spent.0 as f64 + self.per_step() - self.for_a_rank() * self.elapsed as f64;
        let longest = match wish.nanos.0 {
            _ if self.steps >= FREE_STEPS => LONGEST_REPAYMENT,
            ..QUICK_STEP => 0,
            _ => EARLY_REPAYMENT,
        };
        ((debt / (FOR_REPAYMENT * self.for_a_rank())) as Nanos).min(longest).min(self.left)
    }

    pub fn allow(&self, wish: &Wish) -> Allowance {
        let least = self.least_length(wish);
        // A named function may be hot in a phase that has not been seen yet, so its rate is checked often.
        let trusted = self.elapsed.clamp(BETWEEN_BURSTS, LONGEST_UNCHECKED);
        let wished =
            wish.nanos.0.clamp(1, if wish.probes.functions.is_empty() { Nanos::MAX } else { trusted });
        let between_bursts = BETWEEN_BURSTS.max((3.0 * self.per_step() / self.for_a_rank()) as Nanos);
        let room = self.evidence.cost.room.filter(|_| wish.probes.mpi == MpiProbe::Events);
        let longest = match self.within(wish, wished).probe_for {
            Some(_) => between_bursts.max(BETWEEN_RATIONS),
            None => room.map_or(Nanos::MAX, |room| room.0.max(between_bursts)),
        };
        let length = wished.min(longest).max(least);
        // A brief last step would cost as much as any other, with no time left to pay for it.
        let is_last_but_one = wish.nanos.0 >= self.left && self.left.saturating_sub(length) < length / 2;
        self.within(wish, if is_last_but_one { self.left.max(1) } else { length })
    }

    /// The slowdown while the wished probes are on, once it is known.
    fn load(&self, wish: &Wish) -> Option<f64> {
        let cost = &self.evidence.cost;
        let mpi = match wish.probes.mpi {
            MpiProbe::Off => 0,
            MpiProbe::Count => cost.counting?.0,
            MpiProbe::Events => cost.tracing?.0,
        };
        let functions = if wish.probes.functions.is_empty() { 0 } else { cost.functions?.0 };
        Some(ratio(mpi + functions, WHOLE))
    }

    fn within(&self, wish: &Wish, length: Nanos) -> Allowance {
        let (cost, load) = (&self.evidence.cost, self.load(wish));
        let fair = AIM * self.for_a_rank() * length as f64;
        let saved = AIM * self.for_a_rank() * self.elapsed as f64 - cost.spent.0 as f64;
        let allowance = (fair + saved - self.per_step()).clamp(LEAST_ALLOWANCE * fair, 2.0 * fair);
        let affordable = match load {
            _ if self.budget >= 1.0 => f64::INFINITY,
            Some(load) => FOR_PROBE * allowance / load,
            None => FIRST_TRY as f64 * self.budget / 0.01,
        };
        // A burst only shows how time divides, and the samples have to show how much there is.
        let part =
            if affordable < BRIEF_BURST * length as f64 && load.is_some() { BRIEF_BURSTS_PART } else { 1.0 };
        let on = ((part * affordable) as Nanos).max(SHORTEST_BURST).min(length);
        let left = (allowance - load.unwrap_or(0.0) * on as f64).max((1.0 - FOR_PROBE) * allowance);
        let wants = |probe: &str| wish.local.contains_key(probe);
        let for_files = if wants("io-calls") { FOR_FILES * part * FOR_PROBE * allowance } else { 0.0 };
        let for_openmp = if wants("openmp") && self.evidence.threads.0 != 1 { FOR_OPENMP } else { 0.0 };
        let left = ((left - for_files) / (1.0 + for_openmp)).max(LEAST_FOR_SAMPLES * fair);
        let per_sample = if cost.per_sample.0 == 0 { USUAL_SAMPLE } else { cost.per_sample.0 };
        let hertz = left / per_sample as f64 / rankscope_data::seconds(length.max(1));
        Allowance {
            length,
            probe_for: (on < length).then_some(on),
            hertz: hertz.clamp(*HERTZ.start(), *HERTZ.end()),
            events: (part * FOR_PROBE * allowance / EVENT_COST) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use rankscope_data::{RankSet, SECOND};

    use super::*;
    use crate::evidence::Cost;
    use crate::merge::Most;
    use crate::strategy::Probes;

    const SHARED: Nanos = MILLISECOND;

    /// The job's slowdown by a search of that many steps, if a sample and a step cost what is expected.
    fn slowdown(ranks: u32, wish: &Wish, steps: u32, cost: Cost) -> f64 {
        let mut evidence = Evidence { ranks: RankSet::world(ranks), cost, ..Evidence::default() };
        let mut elapsed = 0;
        for steps in 0..steps {
            let account = Account {
                budget: 0.01,
                evidence: &evidence,
                steps,
                elapsed,
                left: Nanos::MAX,
                shared_per_step: SHARED,
                ranks_per_agent: ranks.into(),
            };
            let Allowance { length, probe_for, hertz, .. } = account.allow(wish);
            let probe = account.load(wish).unwrap() * probe_for.unwrap_or(length) as f64;
            let samples = hertz * rankscope_data::seconds(length) * USUAL_SAMPLE as f64;
            evidence.cost.spent.0 += (probe + samples + account.per_step()) as Nanos;
            elapsed += length;
        }
        knock_on(&evidence) * ratio(evidence.cost.spent.0, elapsed)
    }

    #[test]
    fn a_strategy_cannot_overspend_by_taking_many_short_steps() {
        let wish = Wish { nanos: Most(10 * MILLISECOND), ..Wish::default() };
        assert!(slowdown(1, &wish, 100, Cost::default()) <= 0.01);
    }

    #[test]
    fn a_search_of_a_job_with_a_high_call_rate_stays_within_its_budget() {
        let wish = Wish { nanos: Most(SECOND), probes: Probes::all(MpiProbe::Events), ..Wish::default() };
        for (ranks, steps) in [(1, 1), (2, 1), (2, 3), (64, 20)] {
            let slowdown =
                slowdown(ranks, &wish, steps, Cost { tracing: Some(Most(WHOLE / 3)), ..Cost::default() });
            assert!((0.007..=0.01).contains(&slowdown), "{slowdown} with {ranks} ranks and {steps} steps");
        }
    }
}
