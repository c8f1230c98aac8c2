//! A scaling study as sentences and table cells.

use itertools::Itertools;
use rankscope_report::growth::{Limit, Model, Models, Prediction, Term};
use rankscope_report::scaling::{FailedRun, GrowingFinding, LossKind, Scaling, ScalingPoint, WhatIf};
use rankscope_report::{Location, Report, Site};

use super::{caller, count, counted, function, percent, precise_seconds, property, signed_percent};
use crate::plain;

/// A smaller loss is not worth a headline.
const NOTABLE: f64 = 0.03;
/// A formula shows this many of its terms.
const MOST_TERMS: usize = 4;

/// `solver, Open MPI 4.1.4. Strong scaling: 15 runs at 5 points.`
pub fn setting(report: &Report, study: &Scaling) -> String {
    let job = &report.job;
    let name = if job.program.is_empty() { &job.command } else { &job.program };
    let what = [name, &job.mpi].into_iter().filter(|part| !part.is_empty()).join(", ");
    let runs: usize = study.points.iter().map(|point| point.repeats.len()).sum();
    format!(
        "{}{} scaling: {} at {}.{}",
        if what.is_empty() { String::new() } else { format!("{}. ", plain(&what)) },
        if study.weak { "Weak" } else { "Strong" },
        counted(runs as u64, "run"),
        counted(study.points.len() as u64, "point"),
        if study.per_iteration { " Times are those of one iteration." } else { "" }
    )
}

/// The point that a summary is about: the largest that had enough cores, unless that is the base.
pub fn focus(study: &Scaling) -> Option<&ScalingPoint> {
    study.points.iter().skip(1).rfind(|point| !point.oversubscribed).or(study.points.last())
}

/// `On 16 ranks, efficiency is 54%; 30% is lost to load imbalance in refine.`
pub fn verdict(study: &Scaling) -> String {
    let Some(largest) = focus(study) else { return "No run of the study succeeded.".into() };
    let by_share = largest.losses.iter().sorted_by(|a, b| a.share.total_cmp(&b.share)).collect_vec();
    let main = if largest.efficiency > 1.0 + NOTABLE { by_share.first() } else { by_share.last() };
    let main = main.filter(|loss| loss.share.abs() >= NOTABLE).map(|loss| {
        let verb = if loss.share < 0.0 { "gained from" } else { "lost to" };
        format!("; {} is {verb} {} in {}", percent(loss.share.abs()), kind(loss.kind), name(&loss.function))
    });
    format!(
        "On {}, efficiency is {}{}.",
        point(largest),
        percent(largest.efficiency),
        main.unwrap_or_default()
    )
}

/// `4 ranks of 2 threads, size 512`.
pub fn point(point: &ScalingPoint) -> String {
    place(point.ranks, point.threads, point.size)
}

fn place(ranks: u32, threads: u32, size: Option<u64>) -> String {
    let threads = if threads > 1 { format!(" of {threads} threads") } else { String::new() };
    let size = size.map(|size| format!(", size {size}")).unwrap_or_default();
    counted(ranks.into(), "rank") + &threads + &size
}

pub fn kind(kind: LossKind) -> String {
    property(kind.name())
}

pub fn name(name: &str) -> String {
    function(&Location { function: name.into(), ..Location::default() })
}

/// Empty if the interval has no width.
pub fn range(interval: [f64; 2], show: fn(f64) -> String) -> String {
    if interval[0] < interval[1] { interval.map(show).join(" to ") } else { String::new() }
}

/// Time, its interval, the change, and what is assumed.
pub fn what_if(what_if: &WhatIf, point: &ScalingPoint) -> [String; 4] {
    [
        precise_seconds(what_if.seconds),
        range(what_if.interval, precise_seconds),
        signed_percent(what_if.seconds / point.seconds - 1.0),
        plain(&what_if.label).into(),
    ]
}

/// `late sender in MPI_Recv, called from halo, caused by refine: 0%, 12%, 31%`.
pub fn growing(finding: &GrowingFinding) -> String {
    let site = (finding.site != Site::default()).then(|| format!(" in {}", caller(&finding.site)));
    let cause = finding.cause.as_ref().map(|cause| format!(", caused by {}", name(cause)));
    let course = finding.severities.iter().map(|&severity| percent(severity)).join(", ");
    format!(
        "{}{}{}: {course}",
        property(&finding.property),
        site.unwrap_or_default(),
        cause.unwrap_or_default()
    )
}

/// `The run on 4 ranks exited with status 3.`
pub fn failure(run: &FailedRun) -> String {
    format!("The run on {} {}.", place(run.ranks, run.threads.unwrap_or(1), run.size), plain(&run.reason))
}

/// `Models over p ranks (size 512)`.
pub fn models_title(models: &Models) -> String {
    let series = if models.series.is_empty() { String::new() } else { format!(" ({})", models.series) };
    plain(&format!("Models over p {}{series}", models.parameter)).into()
}

/// `16 s / p + 30 ms * p log2(p)`, without the terms that stay slight.
pub fn formula(model: &Model) -> String {
    let far = model.predictions.last().map_or(64.0, |last| f64::from(last.count));
    let weight = |term: &Term| [2.0, far].map(|count| (term.at(count) / model.seconds_at(count)).abs());
    let weight = |term: &Term| weight(term).into_iter().fold(0.0, f64::max);
    let weights = model.terms.iter().map(weight).sorted_by(|a, b| b.total_cmp(a)).collect_vec();
    let least = weights.get(MOST_TERMS - 1).copied().unwrap_or(0.0).max(0.02);
    let shown = model.terms.iter().filter(|term| weight(term) >= least).map(term).join(" + ");
    if shown.is_empty() { "0 s".into() } else { shown.replace("+ -", "- ") }
}

fn term(term: &Term) -> String {
    let power = match (term.power.abs() * 6.0).round() as u32 {
        0 => String::new(),
        6 => "p".into(),
        sixths if sixths % 6 == 0 => format!("p^{}", sixths / 6),
        sixths if sixths % 3 == 0 => format!("p^({}/2)", sixths / 3),
        sixths => format!("p^({}/3)", sixths / 2),
    };
    let mut text = precise_seconds(term.coefficient);
    if !power.is_empty() {
        text += &format!(" {} {power}", if term.power < 0.0 { '/' } else { '*' });
    }
    match term.log_power {
        0 => text,
        1 => text + " * log2(p)",
        power => text + &format!(" * log2(p)^{power}"),
    }
}

/// The count, the time, its interval and the efficiency.
pub fn prediction(prediction: &Prediction) -> [String; 4] {
    [
        count(prediction.count.into()),
        precise_seconds(prediction.seconds),
        range(prediction.interval, precise_seconds),
        prediction.efficiency.map(percent).unwrap_or_default(),
    ]
}

/// `Efficiency falls under 50% beyond 23 ranks (21 to 26).`
pub fn limit(limit: &Limit, models: &Models) -> String {
    let (threshold, unit) = (percent(limit.threshold), plain(&models.parameter));
    let [low, high] = limit.interval.map(|end| count(end.into()));
    if limit.count >= limit.horizon {
        let doubt = (limit.interval[0] < limit.horizon).then(|| format!(", or at worst up to {low}"));
        return format!(
            "Efficiency stays above {threshold} up to {} {unit}, as far as the models reach{}.",
            count(limit.horizon.into()),
            doubt.unwrap_or_default()
        );
    }
    let doubt = match limit.interval {
        [_, end] if end >= limit.horizon => format!(" ({low} or more)"),
        _ if low != high => format!(" ({low} to {high})"),
        _ => String::new(),
    };
    let unit = unit.trim_end_matches('s');
    format!("Efficiency falls under {threshold} beyond {}{doubt}.", counted(limit.count.into(), unit))
}
