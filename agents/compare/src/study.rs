//! Two scaling studies, compared at each point that they share.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::scaling::{Scaling, ScalingPoint};
use rankscope_report::{Cause, Finding, Location};

use crate::shares::{self, Shares};
use crate::{
    Basis, Comparison, Criteria, Culprit, Doubt, FindingChange, Outcome, Part, Refusal, Timing, identity,
    judge,
};

/// The fewest samples a second that a processor's times rest on.
const HERTZ: f64 = 100.0;
const LEAST_CHANGE: f64 = 0.02;

pub fn compare(studies: [&Scaling; 2], program: &str, criteria: Criteria) -> Result<Comparison, Refusal> {
    let [old, new] = studies.map(|study| {
        let timed = study.points.iter().filter(|point| point.seconds > 0.0);
        timed.map(|point| ((point.processors(), point.ranks, point.size), point)).collect::<BTreeMap<_, _>>()
    });
    let pairs = old.iter().filter_map(|(key, &old)| Some([old, *new.get(key)?])).collect_vec();
    if pairs.is_empty() || studies[0].per_iteration != studies[1].per_iteration {
        return Err(Refusal::Points);
    }
    identity::check_code(&pairs[0].map(shares_of), program, criteria)?;

    let mut notes = Vec::new();
    if pairs.len() < old.len().max(new.len()) {
        notes.push("Points that only one study has are left out.".to_owned());
    }
    let (marked, kept): (Vec<_>, Vec<_>) =
        pairs.into_iter().partition(|pair| pair.iter().any(|point| point.oversubscribed));
    if !marked.is_empty() {
        let treated = if kept.is_empty() { "say little about the program" } else { "are left out" };
        notes.push(format!("The points with too few cores {treated}."));
    }
    let pairs = if kept.is_empty() { marked } else { kept };
    let basis = if studies[0].per_iteration { Basis::Calls } else { Basis::WholeRun };
    let parts = pairs.iter().map(|pair| {
        let errors = pair.map(|point| standard_error(&point.repeats) / point.seconds);
        let seconds = pair.map(|point| point.seconds);
        let timing =
            Some(Timing { basis, seconds, error: errors[0].hypot(errors[1]), spread: 0.0, iteration: None });
        let shares = pair.map(shares_of);
        Part {
            name: name(pair[1]),
            outcome: judge::outcome(timing, &shares, 0.0, criteria),
            timing,
            functions: shares::changes(&shares, timing),
        }
    });
    let failed = studies[1].failures.iter().filter_map(|run| {
        let point = old.values().find(|point| {
            (point.ranks, point.size) == (run.ranks, run.size)
                && run.threads.is_none_or(|threads| threads == point.threads)
        })?;
        let hangs = ["hung", "timed out"].iter().any(|start| run.reason.starts_with(start));
        let outcome =
            if hangs { Outcome::Regression(Culprit::Hang) } else { Outcome::CannotTell(Doubt::Unmeasured) };
        Some(Part { name: name(point), outcome, timing: None, functions: Vec::new() })
    });
    Ok(Comparison { parts: parts.chain(failed).collect(), findings: losses(pairs[pairs.len() - 1]), notes })
}

fn name(point: &ScalingPoint) -> String {
    let ranks = format!("{} rank{}", point.ranks, if point.ranks == 1 { "" } else { "s" });
    let threads = (point.threads > 1).then(|| format!(" of {} threads", point.threads));
    ranks
        + &threads.unwrap_or_default()
        + &point.size.map(|size| format!(", size {size}")).unwrap_or_default()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

fn standard_error(values: &[f64]) -> f64 {
    let (centre, count) = (mean(values), values.len() as f64);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (count * (count - 1.0)).max(1.0)).sqrt()
}

fn shares_of(point: &ScalingPoint) -> Shares {
    let mut shares = Shares::default();
    let samples = HERTZ * point.processors() as f64 * point.repeats.iter().sum::<f64>().max(point.seconds);
    let own = point
        .functions
        .iter()
        .filter(|each| !each.function.starts_with("MPI") && each.function != "(OpenMP)");
    for function in own {
        let each =
            function.seconds.iter().zip(&point.repeats).map(|(part, whole)| part / whole).collect_vec();
        let share = mean(&each).clamp(0.0, 1.0);
        // A few runs may agree by luck, but hardly better than a third of the error of random samples.
        let random = (share * (1.0 - share) / samples.max(HERTZ)).sqrt();
        let error = if each.len() > 2 { standard_error(&each).max(random / 3.0) } else { random };
        shares.add(Location { function: function.function.clone(), ..Location::default() }, share, error);
    }
    shares
}

/// The losses at one point that have changed, in the form of findings.
fn losses(pair: [&ScalingPoint; 2]) -> Vec<FindingChange> {
    let [old, new] = pair.map(|point| {
        point.losses.iter().map(|loss| ((loss.kind, &loss.function), loss)).collect::<BTreeMap<_, _>>()
    });
    let changes = old.keys().merge(new.keys()).dedup().filter_map(|key| {
        let sides = [old.get(key), new.get(key)];
        let [before, after] =
            sides.map(|loss| loss.map_or(0.0, |loss| (loss.interval[1] - loss.interval[0]) / 2.0));
        let cause = Cause {
            location: Location { function: key.1.clone(), ..Location::default() },
            ..Cause::default()
        };
        let change = FindingChange {
            finding: Finding { property: key.0.name().into(), causes: vec![cause], ..Finding::default() },
            severities: sides.map(|loss| loss.map(|loss| loss.share)),
        };
        (change.size() > before.hypot(after).max(LEAST_CHANGE)).then_some(change)
    });
    changes.sorted_by(|a, b| b.size().total_cmp(&a.size())).collect()
}
