//! Explains the speed-up that a program loses, from reports of its runs, after Scal-Tool (Solihin,
//! Lam and Torrellas, 1999).
//!
//! A run's cost is its processors x its time. Whatever a point costs beyond the base's work is
//! lost, and since both costs are divided among functions and waits, so is the loss.

#![forbid(unsafe_code)]

mod account;
mod cache;
mod growing;
mod helpers;
mod kinds;
mod losses;
mod network;
mod point;
mod run;
mod what_if;

use std::collections::BTreeMap;

use itertools::Itertools;
pub use network::{Networks, network_of};
use rankscope_report::scaling::{Scaling, ScalingPoint, SmallerRun};
pub use run::{Refusal, Run, check_one_program};

use crate::cache::Cache;
use crate::helpers::Helpers;
use crate::losses::Comparison;
use crate::point::Point;

/// Without a core for this part of its work, a point was disturbed.
const DISTURBED: f64 = 0.1;
/// Sizes are whole numbers, so a weak study's work may miss its proportion by this much.
const ROUNDING: f64 = 0.15;
/// Measuring less of a run than this could miss a phase that matters.
const WATCHED: f64 = 0.9;

/// What the runs cannot tell, and what is asked of them.
#[derive(Clone, Debug)]
pub struct Questions {
    pub weak: bool,
    /// The work of a run goes with this power of its size.
    pub dimensions: f64,
    /// The other cache's size over that of the real one.
    pub cache_factor: f64,
    pub networks: Option<Networks>,
}

impl Default for Questions {
    fn default() -> Self {
        Self { weak: false, dimensions: 1.0, cache_factor: 2.0, networks: None }
    }
}

/// Runs that agree in ranks, threads and size are repeats.
pub fn study(runs: &[Run], questions: &Questions) -> Result<Scaling, Refusal> {
    let per_iteration = run::by_iterations(runs)?;
    let mut study = Scaling { weak: questions.weak, per_iteration, ..Scaling::default() };
    let mut repeats: BTreeMap<_, Vec<&Run>> = BTreeMap::new();
    runs.iter()
        .for_each(|run| repeats.entry((run.processors(), run.threads(), run.size)).or_default().push(run));
    let largest = runs.iter().map(|run| run.size).max().flatten();
    let (series, others): (Vec<_>, Vec<_>) =
        repeats.into_values().partition(|runs| questions.weak || runs[0].size == largest);
    let Some(first) = series.first().map(|runs| runs[0]) else { return Ok(study) };

    let helpers = Helpers::among(runs);
    let point = |runs| Point::of(runs, first, &helpers, per_iteration);
    let points = series.into_iter().map(point).collect_vec();
    let base = &points[0];
    let (smaller, unused): (Vec<_>, Vec<_>) = others
        .into_iter()
        .partition(|runs| (runs[0].ranks(), runs[0].threads()) == (first.ranks(), first.threads()));
    let work_of =
        |run: &Run| (run.size.unwrap_or(0) as f64 / largest.unwrap_or(1) as f64).powf(questions.dimensions);
    let smaller = smaller.into_iter().rev().map(|runs| (work_of(runs[0]), point(runs))).collect_vec();
    let cache = Cache::new(&points, &smaller);

    study.points = points.iter().map(|point| describe(point, base, &cache, questions)).collect();
    study.smaller = (smaller.iter())
        .map(|(work, point)| SmallerRun {
            size: point.run().size.unwrap_or(0),
            work: *work,
            seconds: point.seconds,
        })
        .collect();
    study.cache_evidence = cache.evidence();
    study.growing = growing::findings(&points, &helpers);
    study.notes = notes(&study, &points);
    study.notes.extend(cache.note(&study));
    study.notes.extend(unused.iter().flatten().map(|run| {
        format!(
            "{} is left out: only the fewest processors are compared on smaller sizes, unless with --weak.",
            run.name
        )
    }));
    study.notes.extend(runs.iter().flat_map(|run| &run.report.coverage.notes).unique().cloned());
    Ok(study)
}

fn describe(point: &Point, base: &Point, cache: &Cache, questions: &Questions) -> ScalingPoint {
    let run = point.run();
    let more = run.processors() as f64 / base.run().processors() as f64;
    let sizes = run.size.zip(base.run().size);
    let sized = sizes.map(|(own, first)| (own as f64 / first as f64).powf(questions.dimensions));
    let work = sized.filter(|work| (work / more).ln().abs() < ROUNDING).unwrap_or(more);
    let comparison = Comparison { point, base, growth: if questions.weak { work } else { 1.0 }, more };
    ScalingPoint {
        ranks: run.ranks(),
        threads: run.threads(),
        size: run.size,
        oversubscribed: point.is_oversubscribed(),
        seconds: point.seconds,
        interval: [(point.seconds - point.margin).max(0.0), point.seconds + point.margin],
        repeats: point.repeats(),
        speedup: comparison.growth * base.seconds / point.seconds,
        efficiency: comparison.efficiency(),
        losses: comparison.losses(cache),
        functions: point.functions(),
        what_if: what_if::answers(&comparison, cache, questions),
    }
}

fn notes(study: &Scaling, points: &[Point]) -> Vec<String> {
    let at = |wanted: fn(&Point) -> bool| {
        let names =
            points.iter().filter(|point| wanted(point)).map(|point| point.run().point_name()).join(", ");
        (!names.is_empty()).then_some(names)
    };
    let oversubscribed = at(|point| point.is_oversubscribed()).map(|names| {
        format!(
            "At {names}, more threads compute than have cores, and waiting for a core shows as extra work; \
             use more hosts, or check how the launcher binds ranks."
        )
    });
    let disturbed = at(|point| !point.is_oversubscribed() && point.queued() >= DISTURBED).map(|names| {
        format!("At {names}, threads with work often waited for a core, which shows as extra work; is the host busy?")
    });
    let partial = at(|point| point.runs.iter().any(|run| run.watched() < WATCHED)).map(|names| {
        format!("At {names}, part of a run went by unmeasured, and is taken to be like the rest.")
    });
    let single = points.iter().any(|point| point.repeats().len() == 1).then(|| {
        "The intervals of a single run leave out how runs differ; --repeat 3 or more includes that."
            .to_owned()
    });
    let iterations = study.per_iteration.then(|| {
        "Times are those of one iteration, which must do the same part of the problem in every run."
            .to_owned()
    });
    [oversubscribed, disturbed, partial, single, iterations].into_iter().flatten().collect()
}
