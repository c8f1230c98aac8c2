//! What changed between two results, and whether the machine explains it.

mod machine;
mod text;

use std::ops::RangeInclusive;

use itertools::Itertools;

pub use self::machine::Drift;
use crate::{Curve, Estimate, Quantity, Results, Tool};

/// How far two runs of one set-up differ beyond their own intervals, which see one run only.
const BETWEEN_RUNS: f64 = 0.06;
/// The same for two tools, which differ in their buffers and their statistics.
const BETWEEN_TOOLS: f64 = 0.15;
/// The same for a message so quick that one cache miss more or less shows.
const CACHE_MISS_S: f64 = 70e-9;
const SMALLEST_CACHE: u64 = 256 << 10;
/// Neighbouring sizes share their luck, so a range counts as this many measurements at most.
const MOST_INDEPENDENT: usize = 4;
/// A size is unclear if, within its noise, it could be slower by this much more than is tolerated.
const HIDDEN: f64 = 0.3;

pub struct Criteria<'a> {
    /// The change to overlook, as a fraction.
    pub tolerance: f64,
    pub sizes: RangeInclusive<u64>,
    /// The old and the new results of a second library.
    pub control: Option<[&'a Results; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    NoRegression,
    Regression,
    /// Slower, but so is a control.
    MachineChanged,
    TooNoisy,
    NothingInCommon,
    /// The second library's results do not cover what was compared.
    ControlUnusable,
}

pub struct Comparison<'a> {
    pub verdict: Verdict,
    pub links: Vec<LinkChanges>,
    old: &'a Results,
    new: &'a Results,
}

pub struct LinkChanges {
    pub quantity: Quantity,
    pub same_host: [Option<bool>; 2],
    pub changes: Vec<Change>,
    pub drift: Drift,
    sizes: Vec<Shift>,
    tolerance: f64,
}

/// Neighbouring sizes that moved the same way, beyond noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub sizes: RangeInclusive<u64>,
    pub kind: Kind,
    /// New time over old, in the geometric mean.
    pub ratio: f64,
    pub noise: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Faster,
    Slower,
    SlowerLikeTheMachine,
}

/// One size in both results. Changes are logarithms of the ratio of times.
#[derive(Clone, Copy)]
struct Shift {
    bytes: u64,
    old_s: f64,
    new_s: f64,
    noise: f64,
    /// Further noise, where messages outgrow a cache: whoever else uses that cache moves the edge.
    knee: f64,
}

impl Shift {
    fn change(&self) -> f64 {
        (self.new_s / self.old_s).ln()
    }
}

pub fn compare<'a>(old: &'a Results, new: &'a Results, criteria: &Criteria) -> Comparison<'a> {
    let tolerance = criteria.tolerance.ln_1p();
    let link = |[before, after]: [&Curve; 2]| {
        let sizes = shifts([before, after], old.tool == new.tool, &criteria.sizes);
        let second_library = criteria.control.map(|[old, new]| {
            let fitting =
                counterparts(old, new).into_iter().min_by_key(|[_, own]| own.same_host != after.same_host);
            fitting.map_or(Vec::new(), |curves| shifts(curves, old.tool == new.tool, &criteria.sizes))
        });
        let drift = Drift::new(&before.controls, &after.controls, second_library);
        let changes = changes(&sizes, &drift, tolerance);
        let same_host = [before.same_host, after.same_host];
        (!sizes.is_empty()).then_some(LinkChanges {
            quantity: after.quantity,
            same_host,
            changes,
            drift,
            sizes,
            tolerance,
        })
    };
    let links: Vec<_> = counterparts(old, new).into_iter().filter_map(link).collect();
    Comparison { verdict: verdict(&links), links, old, new }
}

/// The curves to compare: one-way times if both have them, of like links if there are any.
fn counterparts<'a>(old: &'a Results, new: &'a Results) -> Vec<[&'a Curve; 2]> {
    let pairs =
        old.curves.iter().cartesian_product(&new.curves).filter(|(old, new)| old.quantity == new.quantity);
    let unlikeness =
        |[old, new]: &[&Curve; 2]| (old.quantity != Quantity::OneWay, old.same_host != new.same_host);
    let mut likest = pairs.map(<[_; 2]>::from).min_set_by_key(unlikeness);
    if old.tool != Tool::Rankscope || new.tool != Tool::Rankscope {
        likest.truncate(1);
    }
    likest
}

fn shifts([old, new]: [&Curve; 2], same_tool: bool, sizes: &RangeInclusive<u64>) -> Vec<Shift> {
    let unseen = if same_tool { BETWEEN_RUNS } else { BETWEEN_TOOLS };
    let disturbance = old.controls.without_cpu.max(new.controls.without_cpu).clamp(0.0, 1.0);
    // As a logarithm, an interval that reaches down to zero is very wide.
    let spread = |time: Estimate| -(-time.relative_error().min(0.999)).ln_1p();
    // The sparser curve leads, so that no size of it is counted twice.
    let leader = if old.times.len() < new.times.len() { old } else { new };
    let shift = |&bytes: &u64| {
        let (before, after) = (old.near(bytes)?, new.near(bytes)?);
        let miss = (CACHE_MISS_S / before.value.max(after.value)).min(0.2);
        let noise = spread(before).hypot(spread(after)).hypot(unseen).hypot(miss).hypot(disturbance);
        Some(Shift {
            bytes,
            old_s: before.value,
            new_s: after.value,
            noise,
            knee: knee(old, bytes).min(knee(new, bytes)),
        })
    };
    leader.times.keys().filter(|bytes| sizes.contains(bytes)).filter_map(shift).collect()
}

/// How much the time a byte rises from half this size to twice this size.
fn knee(curve: &Curve, bytes: u64) -> f64 {
    let sides =
        curve.near(bytes / 2).zip(curve.near(bytes.saturating_mul(2))).filter(|_| bytes >= SMALLEST_CACHE);
    sides.map_or(0.0, |(half, double)| (double.value / half.value / 4.0).ln().max(0.0))
}

fn changes(sizes: &[Shift], drift: &Drift, tolerance: f64) -> Vec<Change> {
    let unexplained = |shift: &Shift| shift.change() - drift.explains(shift.bytes);
    let kind = |shift: &Shift| match shift.change() {
        change if change < -tolerance => Some(Kind::Faster),
        change if change <= tolerance => None,
        _ if unexplained(shift) > tolerance => Some(Kind::Slower),
        _ => Some(Kind::SlowerLikeTheMachine),
    };
    let judge = |run: &[Shift]| {
        // A range ends with sizes that moved beyond their own noise: clearly, or about as far as the rest.
        let furthest = run.iter().map(|shift| shift.change().abs()).fold(0.0, f64::max);
        let has_moved = |shift: &Shift| {
            let (change, noise) = (shift.change().abs(), shift.noise.hypot(shift.knee));
            change > noise + tolerance || change > noise.max(furthest / 2.0)
        };
        let run = &run[run.iter().position(has_moved)?..=run.iter().rposition(has_moved)?];
        let mean = |of: &dyn Fn(&Shift) -> f64| run.iter().map(of).sum::<f64>() / run.len() as f64;
        let noise =
            mean(&|shift| shift.noise.hypot(shift.knee)) / (run.len().min(MOST_INDEPENDENT) as f64).sqrt();
        let (change, is_clear) = (mean(&Shift::change), |change: f64| change - noise > tolerance);
        let kind = match kind(&run[0])? {
            Kind::Slower if is_clear(mean(&|shift| unexplained(shift) + drift.hides(shift.bytes))) => {
                Kind::Slower
            }
            Kind::Faster => is_clear(-change).then_some(Kind::Faster)?,
            _ => is_clear(change).then_some(Kind::SlowerLikeTheMachine)?,
        };
        Some(Change { sizes: span(run), kind, ratio: change.exp(), noise })
    };
    sizes.chunk_by(|one, other| kind(one) == kind(other)).filter_map(judge).collect()
}

fn span(run: &[Shift]) -> RangeInclusive<u64> {
    run[0].bytes..=run[run.len() - 1].bytes
}

fn verdict(links: &[LinkChanges]) -> Verdict {
    let found = |kind| links.iter().flat_map(|link| &link.changes).any(|change| change.kind == kind);
    if links.is_empty() {
        Verdict::NothingInCommon
    } else if links.iter().any(|link| link.drift.lacks_second_library()) {
        Verdict::ControlUnusable
    } else if found(Kind::Slower) {
        Verdict::Regression
    } else if found(Kind::SlowerLikeTheMachine) {
        Verdict::MachineChanged
    } else if links.iter().any(|link| link.doubtful_sizes().next().is_some()) {
        Verdict::TooNoisy
    } else {
        Verdict::NoRegression
    }
}

impl LinkChanges {
    /// Where noise could hide a regression. Between two clear sizes, one unclear size is no doubt.
    fn doubtful_sizes(&self) -> impl Iterator<Item = RangeInclusive<u64>> {
        let is_unclear = |shift: &Shift| {
            let is_decided = self.changes.iter().any(|change| change.sizes.contains(&shift.bytes));
            !is_decided && shift.change() + shift.noise > self.tolerance + HIDDEN
        };
        let runs = self.sizes.chunk_by(move |one, other| is_unclear(one) == is_unclear(other));
        let runs = runs.filter(move |run| is_unclear(&run[0]) && run.len() >= self.sizes.len().min(2));
        runs.map(span)
    }
}

#[cfg(test)]
mod tests;
