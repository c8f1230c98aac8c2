//! A study's points, sorted into series in which one count varies.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::scaling::{Scaling, ScalingPoint};

/// No time is known better than to this share of itself.
pub const LEAST_NOISE: f64 = 0.015;

#[derive(Clone, Copy, Default)]
pub struct Time {
    pub seconds: f64,
    /// Its standard error; 0 if there was one run.
    pub error: f64,
}

/// Each list has a value for each count.
pub struct Series<'a> {
    pub parameter: &'static str,
    pub name: String,
    pub counts: Vec<u32>,
    pub whole: Vec<Time>,
    pub efficiencies: Vec<f64>,
    pub functions: Vec<(&'a str, Vec<Time>)>,
    /// The counts that are left out for want of cores.
    pub marked: Vec<u32>,
    weak: bool,
}

/// Series run over ranks or over threads, whichever the study has more values of.
pub fn of(study: &Scaling) -> Vec<Series<'_>> {
    let distinct = |value: fn(&ScalingPoint) -> u32| study.points.iter().map(value).unique().count();
    let over_ranks = distinct(|point| point.ranks) >= distinct(|point| point.threads);
    let (parameter, other) = if over_ranks { ("ranks", "threads") } else { ("threads", "ranks") };
    let mut groups: BTreeMap<u32, BTreeMap<u32, &ScalingPoint>> = BTreeMap::new();
    for point in study.points.iter().filter(|point| point.seconds > 0.0 && point.ranks > 0) {
        let threads = point.threads.max(1);
        let (count, fixed) = if over_ranks { (point.ranks, threads) } else { (threads, point.ranks) };
        groups.entry(fixed).or_default().entry(count).or_insert(point);
    }
    let several = groups.len() > 1;
    let series = groups.into_iter().map(|(fixed, points)| {
        let name = if several { format!("{other} {fixed}") } else { String::new() };
        let (marked, kept): (Vec<_>, Vec<_>) =
            points.into_iter().partition(|(_, point)| point.oversubscribed);
        let (counts, points): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
        Series {
            parameter,
            name,
            counts,
            whole: points
                .iter()
                .map(|point| Time { seconds: point.seconds, ..time(&point.repeats) })
                .collect(),
            efficiencies: points.iter().map(|point| point.efficiency).collect(),
            functions: functions(&points),
            marked: marked.into_iter().map(|(count, _)| count).collect(),
            weak: study.weak,
        }
    });
    series.collect()
}

fn functions<'a>(points: &[&'a ScalingPoint]) -> Vec<(&'a str, Vec<Time>)> {
    let mut functions: BTreeMap<&str, Vec<Time>> = BTreeMap::new();
    for (index, point) in points.iter().enumerate() {
        for function in &point.functions {
            let times = functions.entry(&function.function);
            times.or_insert_with(|| vec![Time::default(); points.len()])[index] = time(&function.seconds);
        }
    }
    functions.into_iter().collect()
}

/// The median of some runs.
fn time(runs: &[f64]) -> Time {
    let sorted = runs.iter().map(|run| run.max(0.0)).sorted_by(f64::total_cmp).collect_vec();
    let (&[least, ..], &[.., most]) = (&sorted[..], &sorted[..]) else { return Time::default() };
    let count = sorted.len();
    // The range of a few runs is about the root of their number times their standard deviation.
    Time {
        seconds: sorted[(count - 1) / 2].midpoint(sorted[count / 2]),
        error: (most - least) / count as f64,
    }
}

impl Series<'_> {
    /// The time at an efficiency of 1.
    pub fn ideal_seconds(&self, count: u32) -> f64 {
        let last = self.counts.len() - 1;
        let ideal = self.efficiencies[last] * self.whole[last].seconds;
        if self.weak { ideal } else { ideal * f64::from(self.counts[last]) / f64::from(count) }
    }

    /// The usual relative error of a point's time.
    pub fn noise(&self) -> f64 {
        let errors = self.whole.iter().map(|time| time.error / time.seconds);
        (errors.sum::<f64>() / self.whole.len() as f64).max(LEAST_NOISE)
    }
}
