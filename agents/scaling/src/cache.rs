//! What a function gains or loses because its processor has a smaller part of the problem.

use itertools::Itertools;
use rankscope_report::ledger::Rates;
use rankscope_report::scaling::{CacheEvidence, LossKind, Scaling};

use crate::losses::Comparison;
use crate::point::Point;

/// A function with less of the base's cost has too few samples to show the cache.
const LEAST_SHARE: f64 = 0.02;
/// The same work differs by this much from run to run.
const NOISE: f64 = 0.1;
/// With nothing to confirm it, a gain must be this large to be put down to the cache.
const CLEAR_GAIN: f64 = 0.2;
/// Rates of misses must differ by this much for each instruction to show what a miss costs.
const LEAST_SPREAD: f64 = 1e-4;

pub struct Cache<'a> {
    points: &'a [Point<'a>],
    /// Each with its part of the base's work, largest first.
    smaller: &'a [(f64, Point<'a>)],
}

impl<'a> Cache<'a> {
    pub fn new(points: &'a [Point<'a>], smaller: &'a [(f64, Point<'a>)]) -> Self {
        Self { points, smaller }
    }

    pub fn evidence(&self) -> CacheEvidence {
        if self.points.iter().all(|point| !point.run().ledger().counters.is_empty()) {
            CacheEvidence::Counters
        } else if !self.smaller.is_empty() {
            CacheEvidence::Time
        } else {
            CacheEvidence::None
        }
    }

    /// How much of each function's change in cost is the cache's. A gain is negative.
    pub fn effects<'c>(&self, comparison: &Comparison<'c>) -> Vec<(&'c str, f64)> {
        let &Comparison { point, base, growth, .. } = comparison;
        let ideal = |function| growth * base.computing(function);
        let change = |function| point.computing(function) - ideal(function);
        let work = |point: &Point| point.share(LossKind::ExtraWork).value * point.cost();
        // Work that only moves to another function is no gain.
        let is_cheaper = work(point) < (1.0 - NOISE) * growth * work(base) && comparison.working_set() < 1.0;
        let evidence = self.evidence();
        let effects = hot(base).filter_map(|function| {
            // Only the last level's misses are counted, so time has to show what the others do.
            let counted = || {
                let penalty = self.penalty(function).filter(|_| evidence == CacheEvidence::Counters)?;
                Some(stalled(point, function, penalty)? - growth * stalled(base, function, penalty)?)
            };
            let expected = match counted() {
                Some(effect) => effect,
                None if !self.smaller.is_empty() => {
                    ideal(function) * (self.unit_cost(function, comparison.working_set()) - 1.0)
                }
                None if is_cheaper && change(function) < -CLEAR_GAIN * ideal(function) => change(function),
                None => return None,
            };
            // Processors may share a cache, so only what really happened counts.
            Some((function, expected.clamp(change(function).min(0.0), change(function).max(0.0))))
        });
        effects.collect()
    }

    /// What a unit of a function's work costs on this part of the problem, over its cost on all of
    /// it. A rise is no effect of the cache, but of work that does not shrink with the problem.
    fn unit_cost(&self, function: &str, part: f64) -> f64 {
        let whole = self.points[0].computing(function);
        let (mut larger, mut cost) = (1.0_f64, 1.0_f64);
        for (work, point) in self.smaller {
            let measured = point.computing(function) / work / whole;
            let next = if measured < 1.0 - NOISE { measured.min(cost) } else { cost };
            if part >= *work {
                return cost + (next - cost) * (part / larger).ln() / (work / larger).ln();
            }
            (larger, cost) = (*work, next);
        }
        cost
    }

    /// The seconds of one processor that a cache of `factor` times the size would save at a point,
    /// if the smaller problems reach that far. It acts as a working set that much smaller would.
    pub fn saving(&self, comparison: &Comparison, factor: f64) -> Option<f64> {
        let (now, then) = (comparison.working_set(), comparison.working_set() / factor);
        // Sizes are whole numbers, so the smallest may miss its aim by a little.
        let measured = self.smaller.last()?.0 * (1.0 - NOISE)..=1.0;
        let (base, point) = (comparison.base, comparison.point);
        let savings = hot(base).map(|function| {
            let before = self.unit_cost(function, now).max(f64::MIN_POSITIVE);
            point.computing(function) * (1.0 - self.unit_cost(function, then) / before)
        });
        (measured.contains(&now) && measured.contains(&then)).then(|| savings.sum())
    }

    /// The cycles that a miss costs a function: the slope of its cycles over its misses in all runs.
    fn penalty(&self, function: &str) -> Option<f64> {
        let all = self.points.iter().chain(self.smaller.iter().map(|(_, point)| point));
        let rates = all.flat_map(|point| rates(point, function)).collect_vec();
        let mean = rates.iter().map(|rates| rates.misses_per_instruction).sum::<f64>() / rates.len() as f64;
        let apart = |rates: &Rates| rates.misses_per_instruction - mean;
        let squares: f64 = rates.iter().map(|rates| apart(rates).powi(2)).sum();
        let products: f64 = rates.iter().map(|rates| apart(rates) * rates.cycles_per_instruction).sum();
        (squares.sqrt() >= LEAST_SPREAD && products > 0.0).then(|| products / squares)
    }

    pub fn note(&self, study: &Scaling) -> Option<String> {
        let is_gain =
            |kind| study.points.iter().any(|point| point.efficiency > 1.0 && point.lost_to(kind) < -NOISE);
        let note = match self.evidence() {
            CacheEvidence::Counters => {
                "Cache space is judged by hardware counters: cycles and misses for each instruction."
            }
            CacheEvidence::Time => {
                "Cache space is judged by time, for lack of hardware counters: the cost of a unit of work on smaller sizes."
            }
            CacheEvidence::None
                if study.points.iter().any(|point| point.lost_to(LossKind::CacheSpace) != 0.0) =>
            {
                "Cache space is presumed where computation takes clearly less time once it is split; \
                 confirm that with {size} in the command and --sizes."
            }
            CacheEvidence::None => {
                "Cache space is not told from extra work: that takes hardware counters, or --sizes in a strong study."
            }
        };
        let superlinear = match (is_gain(LossKind::CacheSpace), is_gain(LossKind::ExtraWork)) {
            (true, _) => {
                "Speed-up is super-linear because each processor's part of the data fits its cache better. "
            }
            (false, true) => {
                "Speed-up is super-linear because the processors together do less work than the base. "
            }
            (false, false) => "",
        };
        (study.points.len() > 1).then(|| format!("{superlinear}{note}"))
    }
}

fn hot<'a>(base: &'a Point) -> impl Iterator<Item = &'a str> {
    base.working_functions().filter(|function| base.computing(function) >= LEAST_SHARE * base.cost())
}

fn rates<'a>(point: &'a Point, function: &'a str) -> impl Iterator<Item = Rates> + 'a {
    point.runs.iter().filter_map(move |run| run.ledger().counters.get(function).copied())
}

/// The seconds of one processor that a function spends on its misses.
fn stalled(point: &Point, function: &str, penalty: f64) -> Option<f64> {
    let part =
        |rates: Rates| (penalty * rates.misses_per_instruction / rates.cycles_per_instruction).min(1.0);
    let parts = rates(point, function).map(part).collect_vec();
    (!parts.is_empty()).then(|| point.computing(function) * parts.iter().sum::<f64>() / parts.len() as f64)
}
