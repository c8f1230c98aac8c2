//! The findings from hardware counters: hot functions that stall, and what they stall on.

use std::collections::BTreeMap;

use rankscope_data::{Activity, Counter, CounterGroup, Nanos, RankSet, ThreadState};
use rankscope_report::{Finding, Site};

use super::{Assessment, Context, assessment, finding};
use crate::amount::{Share, ratio};
use crate::conclude::names::{Function, as_shown, function, heaviest};
use crate::merge::Table;
use crate::property::LISTED;

/// A function stalls below this many instructions a cycle, and could reach twice as many.
const SLOW_PACE: f64 = 1.0;
/// The cost of a miss differs by about this part between processors and programs.
const DOUBT: f64 = 0.5;

struct Miss {
    counter: Counter,
    cycles: f64,
    property: &'static str,
    meaning: &'static str,
    advice: &'static str,
}

const MISSES: [Miss; 2] = [
    Miss {
        counter: Counter::CacheMisses,
        cycles: 100.0,
        property: "memory-bound",
        meaning: "waiting for data that is in no cache",
        advice: "go through the data in the order in which it is stored, and in blocks that fit the cache",
    },
    Miss {
        counter: Counter::BranchMisses,
        cycles: 15.0,
        property: "branch-misses",
        meaning: "recovering from branches that were predicted wrongly",
        advice: "sort the data by the condition, or compute both cases and select one without a branch",
    },
];

/// A hot function with few instructions a cycle.
struct Stalling {
    function: Function,
    share: f64,
    ranks: RankSet,
    pace: f64,
    counts: BTreeMap<(CounterGroup, Counter), u64>,
}

impl Stalling {
    fn stalled(&self) -> f64 {
        1.0 - self.pace / (2.0 * SLOW_PACE)
    }

    fn per_cycle(&self, group: CounterGroup, counter: Counter) -> f64 {
        let count = |counter| self.counts.get(&(group, counter)).copied().unwrap_or(0);
        ratio(count(counter), count(Counter::Cycles))
    }
}

fn stalling(context: &Context) -> Vec<Stalling> {
    let tally = &context.evidence.tally;
    let mut counts: BTreeMap<Function, BTreeMap<_, u64>> = BTreeMap::new();
    for (&(group, counter, address), &count) in &tally.node.counts {
        counts.entry(function(&context.names.place(&[address]))).or_default().add((group, counter), count);
    }
    counts.retain(|_, counts| counts.contains_key(&(CounterGroup::Pace, Counter::Cycles)));
    if counts.is_empty() {
        return Vec::new();
    }
    let (mut times, mut whole) = (BTreeMap::<Function, (Nanos, RankSet)>::new(), 0);
    for (&rank, profile) in &tally.profiles {
        for (&(id, state), &nanos) in profile {
            let stack = context.stack(id);
            whole += nanos;
            if state == ThreadState::Running && stack.activity == Activity::User && stack.callee.is_none() {
                times.add(function(context.place(id)), (nanos, RankSet::one(rank)));
            }
        }
    }
    // Samples show a page fault at the line that made it, and that time belongs to paging.
    let computing = tally.activities.get(&Activity::User).map_or(0, |time| time.total);
    let not_paging = 1.0 - ratio(tally.node.paging.running.total, computing);
    let functions = counts.into_iter().filter_map(|(function, counts)| {
        let (nanos, ranks) = times.remove(&function)?;
        let found = Stalling { function, share: ratio(nanos, whole) * not_paging, ranks, pace: 0.0, counts };
        Some(Stalling { pace: found.per_cycle(CounterGroup::Pace, Counter::Instructions), ..found })
    });
    functions.filter(|function| function.share >= LISTED && function.pace < SLOW_PACE).collect()
}

/// The share of the job's time in which hot functions stall.
pub fn stalled(context: &Context) -> f64 {
    stalling(context).iter().fold(0.0, |sum, function| sum + function.share * function.stalled())
}

pub fn assess(context: &Context) -> Option<Assessment> {
    let mut findings = Vec::new();
    for hot in stalling(context) {
        let lost = |miss: &Miss| hot.per_cycle(CounterGroup::Misses, miss.counter) * miss.cycles;
        // Misses overlap each other, so their costs can add up to more than the stalls.
        let fitting = (hot.stalled() / MISSES.iter().map(lost).sum::<f64>()).min(1.0);
        for miss in MISSES.iter().filter(|miss| lost(miss) > 0.0) {
            let misses = context.evidence.tally.node.counts.iter().filter(|(key, _)| key.1 == miss.counter);
            let lines = misses.map(|(key, &count)| (as_shown(&context.names.place(&[key.2])), count as f64));
            let location = heaviest(lines.filter(|line| function(&line.0) == hot.function))?;
            let (value, pace, every) = (hot.share * lost(miss) * fitting, hot.pace, miss.cycles / lost(miss));
            findings.push(Finding {
                ranks: hot.ranks.clone(),
                site: Site { call: String::new(), location },
                evidence: vec![format!(
                    "It does {pace:.2} instructions a cycle, and misses every {every:.0} cycles."
                )],
                advice: miss.advice.to_owned(),
                ..finding(miss.property, miss.meaning, Share { value, margin: value * DOUBT })
            });
        }
    }
    (!findings.is_empty()).then(|| assessment("stalls", &MISSES.map(|miss| miss.property), findings))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rankscope_data::{CodeAddress, ModuleId, SECOND, Stack, Symbol};

    use super::*;
    use crate::conclude::Names;
    use crate::evidence::Evidence;

    #[test]
    fn only_functions_that_stall_lose_time_to_their_misses() {
        // Each has a quarter of the time, and these instructions and misses in 10,000 cycles.
        let functions = [
            ("gather", 3000, 60, 0),
            ("sift", 8000, 0, 200),
            ("stream", 20000, 60, 0),
            ("divide", 2000, 0, 0),
        ];
        let (mut evidence, mut names) = (Evidence::default(), Names::default());
        for (line, (name, instructions, cache_misses, branch_misses)) in (1..).zip(functions) {
            let address = CodeAddress { module: ModuleId(1), offset: line.into() };
            let symbol = Symbol { function: name.into(), line: Some(line), ..Symbol::default() };
            names.0.insert(address, [symbol].into());
            let stack = Stack { activity: Activity::User, callee: None, frames: vec![address], region: None };
            let id = evidence.tally.intern(&Arc::new(stack));
            evidence.tally.profiles.entry(0).or_default().insert((id, ThreadState::Running), SECOND);
            evidence.tally.node.counts.extend([
                ((CounterGroup::Pace, Counter::Cycles, address), 10_000),
                ((CounterGroup::Pace, Counter::Instructions, address), instructions),
                ((CounterGroup::Misses, Counter::Cycles, address), 10_000),
                ((CounterGroup::Misses, Counter::CacheMisses, address), cache_misses),
                ((CounterGroup::Misses, Counter::BranchMisses, address), branch_misses),
            ]);
        }
        let findings = assess(&Context::new(&evidence, &names, None, 1)).unwrap().findings;
        let found = findings.iter().map(|finding| {
            format!(
                "{} {:.3} at line {}",
                finding.property,
                finding.severity,
                finding.site.location.line.unwrap()
            )
        });
        assert!(found.eq(["memory-bound 0.150 at line 1", "branch-misses 0.075 at line 2"]), "{findings:#?}");
    }
}
