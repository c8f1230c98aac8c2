//! The time of the same work in two runs. Each report's own `iteration_seconds` will not do: it
//! is the period of whichever site was rarest, which need not be the same one twice.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use rankscope_report::{Pace, Period, Report, Site};

use crate::identity::arguments;
use crate::shares::{REACH, nameless_as_one};
use crate::{Basis, Timing};

/// Times or counts within this share of each other are the same.
const SAME: f64 = 0.02;
/// Periods of unknown origin are taken to be the same loop's if they are within this factor.
const SAME_LOOP: f64 = 1.4;
/// An iteration that is known no better than this says nothing.
const WORST_ERROR: f64 = 0.5;

pub fn of(reports: [&Report; 2], notes: &mut Vec<String>) -> Option<Timing> {
    let paces = reports[0].pace.as_ref().zip(reports[1].pace.as_ref()).map(<[_; 2]>::from);
    let matched = paces.into_iter().flat_map(|paces| [by_calls(paces), by_rhythm(paces)]).flatten();
    let iteration =
        matched.filter(|timing| timing.error < WORST_ERROR).min_by(|a, b| a.error.total_cmp(&b.error));
    let iteration = iteration.or_else(|| by_any_period(reports));
    let whole = |report: &Report| report.ledger.as_ref()?.run_seconds.filter(|&seconds| seconds > 0.0);
    let Some(seconds) = whole(reports[0]).zip(whole(reports[1])).map(<[_; 2]>::from) else {
        return iteration;
    };

    let ratio = seconds[1] / seconds[0];
    let counted =
        paces.filter(|paces| paces.iter().all(|pace| pace.every_call)).and_then(|_| work_ratio(reports));
    let work = counted.map(|work| (work, 0.0));
    let work = work.or(iteration.map(|each| (ratio / (1.0 + each.change()), each.error)));
    let work = work.filter(|(work, error)| work.ln().abs() > SAME + 3.0 * error).map(|(work, _)| work);
    let spread = iteration.map_or(0.0, |each| each.spread);
    let whole = Timing { basis: Basis::WholeRun, seconds, error: 0.0, spread, iteration: None };
    let Some(work) = work else {
        let iteration = iteration.map(|each| [each.seconds[0], each.seconds[0] * ratio]);
        return Some(Timing { iteration, ..whole });
    };
    // One command has one job to do, however many calls that takes, unless the clock ends it.
    let is_other_job = arguments(reports[0]) != arguments(reports[1]) || ratio.ln().abs() < SAME;
    let decides = iteration.filter(|_| is_other_job);
    let unit = if decides.is_some() { "iterations" } else { "whole runs" };
    notes.push(format!("The new run made {work:.2} times as many iterations; {unit} are compared."));
    decides.or(Some(Timing { iteration: iteration.map(|each| each.seconds), ..whole }))
}

/// Sites are known by call and function. Several of one kind are paired in the order of their
/// lines, and not at all if their number has changed.
fn paired<T>(sides: [Vec<(&Site, T)>; 2]) -> impl Iterator<Item = (T, T)> {
    let [old, mut new] = sides.map(|sites| {
        let mut groups: BTreeMap<_, Vec<T>> = BTreeMap::new();
        for (site, value) in sites.into_iter().sorted_by_key(|&(site, _)| site) {
            let function = nameless_as_one(site.location.clone()).function;
            groups.entry((&site.call, function)).or_default().push(value);
        }
        groups
    });
    old.into_iter().flat_map(move |(key, old)| {
        let new = new.remove(&key).filter(|new| new.len() == old.len());
        old.into_iter().zip(new.unwrap_or_default())
    })
}

/// The middle one of the pairs' ratios. Of two in the middle, the one that claims less.
fn middle<T>(pairs: impl Iterator<Item = T>, ratio: impl Fn(&T) -> f64) -> Option<T> {
    let sorted = pairs.sorted_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let (first, last) = (sorted.len().checked_sub(1)? / 2, sorted.len() / 2);
    sorted.take(last + 1).skip(first).min_by(|a, b| ratio(a).ln().abs().total_cmp(&ratio(b).ln().abs()))
}

fn timing(basis: Basis, old: Period, new: Period) -> Timing {
    Timing {
        basis,
        seconds: [old.seconds, new.seconds],
        error: old.margin.hypot(new.margin) / REACH,
        spread: old.spread.hypot(new.spread),
        iteration: None,
    }
}

/// A change may well alter how often one site is called, but hardly most of them.
fn by_calls(paces: [&Pace; 2]) -> Option<Timing> {
    let sites = paces.map(|pace| {
        pace.sites
            .iter()
            .filter(|each| each.period.seconds > 0.0)
            .map(|each| (&each.site, each.period))
            .collect()
    });
    let all = paired(sites).map(|(old, new)| timing(Basis::Calls, old, new)).collect_vec();
    let least = all.iter().map(|each| each.error).reduce(f64::min)?;
    let sharp = all.into_iter().filter(|each| each.error <= 2.0 * least + 0.01);
    let iteration = sharp.clone().map(|each| each.seconds[0]).reduce(f64::max)?;
    let typical = middle(sharp, |each| 1.0 + each.change())?;
    Some(Timing { seconds: [iteration, iteration * (1.0 + typical.change())], ..typical })
}

/// Of the ways to pair the rhythms, the one that pairs most of them.
fn by_rhythm([old, new]: [&Pace; 2]) -> Option<Timing> {
    let pairs = iproduct!(old.rhythms.iter().take(8), new.rhythms.iter().take(8));
    let pairs = pairs.filter(|(old, new)| old.seconds > 0.0 && new.seconds > 0.0);
    let all = pairs.map(|(&old, &new)| timing(Basis::Rhythm, old, new)).collect_vec();
    let shift = |timing: &Timing| timing.change().ln_1p();
    let support =
        |one: &Timing| all.iter().filter(|other| (shift(other) - shift(one)).abs() < 2.0 * SAME).count();
    let best = all.iter().min_by_key(|one| (!support(one), (shift(one).abs() / (2.0 * SAME)) as u32))?;
    // A whole multiple is more likely another of the same loop's harmonics than a change.
    let factor = shift(best).abs().exp();
    (factor < 1.5 || (factor / factor.round() - 1.0).abs() > 2.0 * SAME).then_some(*best)
}

/// For reports that have no period of one kind in common.
fn by_any_period(reports: [&Report; 2]) -> Option<Timing> {
    let [old, new] = reports.map(|report| {
        let rhythms = report.pace.iter().flat_map(|pace| pace.rhythms.iter().take(8)).copied();
        let stated = report.iteration_seconds.map(|seconds| Period { seconds, margin: SAME, spread: 0.0 });
        stated.into_iter().chain(rhythms).collect_vec()
    });
    let mut all = iproduct!(old, new).map(|(old, new)| timing(Basis::Rhythm, old, new));
    all.find(|timing| timing.change().ln_1p().abs() < SAME_LOOP.ln())
}

/// How many times as many calls the new run made, at the sites that recur.
fn work_ratio(reports: [&Report; 2]) -> Option<f64> {
    let counts = reports.map(|report| {
        let paced = report.pace.iter().flat_map(|pace| &pace.sites).map(|each| &each.site.call).counts();
        let recurring = report
            .calls
            .iter()
            .filter(|calls| calls.count > 2 * calls.ranks.len() && paced.contains_key(&calls.site.call));
        recurring.map(|calls| (&calls.site, calls.count as f64)).collect()
    });
    middle(paired(counts).map(|(old, new)| new / old), |&ratio| ratio)
}
