//! Scaling models: how the times of a study grow with its processors, and what that predicts.

#![forbid(unsafe_code)]

mod fit;
mod limit;
mod select;
mod series;
mod shapes;

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::growth::{FunctionModel, Model, Models, Prediction, Term};
use rankscope_report::scaling::Scaling;

use self::select::{Chosen, Selector};
use self::series::Series;

/// With fewer counts, leaving one out leaves too little to test a model on.
const FEWEST_COUNTS: usize = 4;
/// Nothing is predicted beyond this many doublings of the largest count.
const DOUBLINGS: u32 = 5;
const LISTED_DOUBLINGS: u32 = 3;
/// A model of the whole that misses measured points by more than this predicts nothing.
const WORST_ERROR: f64 = 0.2;

/// What the models are asked.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// The least efficiency that is acceptable.
    pub threshold: f64,
    /// The counts to predict; if empty, 2, 4 and 8 times the largest.
    pub counts: Vec<u32>,
}

impl Default for Wanted {
    fn default() -> Self {
        Self { threshold: 0.5, counts: Vec::new() }
    }
}

/// The models of each series of the study.
pub fn models(study: &Scaling, wanted: &Wanted) -> Vec<Models> {
    series::of(study).iter().map(|series| model(series, wanted)).collect()
}

fn model(series: &Series, wanted: &Wanted) -> Models {
    let Series { parameter, counts, .. } = series;
    let mut models = Models {
        parameter: (*parameter).into(),
        series: series.name.clone(),
        counts: counts.clone(),
        ..Models::default()
    };
    if !series.marked.is_empty() {
        let marked = series.marked.iter().join(", ");
        models.notes.push(format!("The runs on {marked} {parameter} had too few cores, and are left out."));
    }
    if counts.len() < FEWEST_COUNTS {
        models.notes.push(format!(
            "Too few points to extrapolate: a model needs runs on at least {FEWEST_COUNTS} numbers of \
             {parameter}, such as --{parameter} 1,2,4,8, and has {}.",
            counts.len()
        ));
        return models;
    }

    let largest = counts[counts.len() - 1];
    let doubled = (1..=DOUBLINGS).map(|times| largest.saturating_mul(1 << times)).collect_vec();
    let horizon = doubled[doubled.len() - 1];
    let listed =
        if wanted.counts.is_empty() { &doubled[..LISTED_DOUBLINGS as usize] } else { &wanted.counts };
    if listed.iter().any(|&count| count > horizon) {
        models.notes.push(format!("Nothing is predicted beyond {horizon} {parameter}; add a larger run."));
    }
    let targets = doubled.iter().chain(listed).copied().filter(|count| (1..=horizon).contains(count));
    let selector = Selector::new(series, targets.sorted().dedup().collect());
    let functions = series.functions.iter().map(|(_, times)| selector.choose(times)).collect_vec();
    let direct = selector.choose(&series.whole);
    let summed = sum(&functions, series);

    // A term that is still slight in the whole may be plain in the function that has it.
    let good_enough = (2.0 * direct.model.error + 0.03).min(WORST_ERROR.max(direct.model.error));
    let mut whole = if summed.error <= good_enough { summed } else { direct.model };
    if whole.error > WORST_ERROR {
        models.notes.push(format!(
            "No model fits: the best misses the measured points by {:.0}%, so nothing is extrapolated. \
             Repeat the runs with --repeat, or leave out the counts below a change in behaviour.",
            whole.error * 100.0
        ));
        return models;
    }
    for prediction in &mut whole.predictions {
        prediction.efficiency = Some(series.ideal_seconds(prediction.count) / prediction.seconds);
    }
    models.limit = Some(limit::find(series, &whole.predictions, wanted.threshold));

    let as_listed = |mut model: Model| {
        model.predictions.retain(|prediction| listed.contains(&prediction.count));
        model
    };
    let named = series.functions.iter().zip(functions);
    models.functions = named
        .map(|((name, _), chosen)| FunctionModel { function: (*name).into(), model: as_listed(chosen.model) })
        .collect();
    let last = |function: &FunctionModel| function.model.predictions.last().map_or(0.0, |last| last.seconds);
    models.functions.sort_by(|a, b| last(b).total_cmp(&last(a)));
    models.whole = Some(as_listed(whole));
    models
}

/// The whole as the sum of its functions, whose errors are taken to be independent.
fn sum(functions: &[Chosen], series: &Series) -> Model {
    let mut terms: BTreeMap<(i64, u8), Term> = BTreeMap::new();
    for term in functions.iter().flat_map(|chosen| &chosen.model.terms) {
        let shape = ((term.power * 1e3) as i64, term.log_power);
        terms.entry(shape).or_insert(Term { coefficient: 0.0, ..*term }).coefficient += term.coefficient;
    }
    let misses = series.whole.iter().enumerate().map(|(point, time)| {
        let left_out: f64 = functions.iter().map(|chosen| chosen.left_out[point]).sum();
        (left_out / time.seconds - 1.0).powi(2)
    });
    let error = (misses.sum::<f64>() / series.whole.len() as f64).sqrt();
    let first = functions.first().map_or(&[][..], |chosen| &chosen.model.predictions);
    let predictions = first.iter().enumerate().map(|(target, &Prediction { count, .. })| {
        let parts = || functions.iter().map(|chosen| chosen.model.predictions[target]);
        let seconds: f64 = parts().map(|part| part.seconds).sum();
        let [under, over] = [0, 1].map(|end| {
            let squares: f64 = parts().map(|part| (part.interval[end] - part.seconds).powi(2)).sum();
            squares.sqrt().hypot(2.0 * series.noise() * seconds)
        });
        Prediction {
            count,
            seconds,
            interval: [(seconds - under).max(0.0), seconds + over],
            efficiency: None,
        }
    });
    Model { terms: terms.into_values().collect(), error, predictions: predictions.collect() }
}
