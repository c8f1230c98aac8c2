//! Chooses the model that best predicts each measured point from the others.

use itertools::{Itertools, izip};
use rankscope_report::growth::{Model, Prediction, Term};

use crate::fit::{Fit, Row};
use crate::series::{LEAST_NOISE, Series, Time};
use crate::shapes::{Hypothesis, hypotheses};

/// A function's time is sampled, so under this share of the run its error no longer shrinks with it.
const SLIGHT: f64 = 0.1;
/// Unless its repeats agree to within this share of it at every point.
const PRECISE: f64 = 0.05;
/// Its error never shrinks with it under this share of its own longest time.
const OWN_SLIGHT: f64 = 0.02;
/// Predicting a point from the others misses by this many times the noise, even with the true model.
const BLURRED: f64 = 2.0;
/// A model within this factor of the best one's score could be the true one.
const RIVAL: f64 = 1.6;
/// Standard errors in half a 95% interval, with the few degrees of freedom that a study has.
const REACH: f64 = 2.5;

pub struct Chosen {
    pub model: Model,
    /// What it predicts for each measured count from the others.
    pub left_out: Vec<f64>,
}

/// A hypothesis with its terms' values at the measured counts and at those to predict.
struct Candidate {
    hypothesis: Hypothesis,
    measured: Vec<Row>,
    targets: Vec<Row>,
}

struct Tested<'a> {
    candidate: &'a Candidate,
    fit: Fit,
    error: f64,
    score: f64,
}

pub struct Selector<'a> {
    series: &'a Series<'a>,
    targets: Vec<u32>,
    candidates: Vec<Candidate>,
}

impl<'a> Selector<'a> {
    pub fn new(series: &'a Series, targets: Vec<u32>) -> Self {
        let candidates = hypotheses(series.counts.len()).map(|hypothesis| {
            let term = |index: usize, count: u32| {
                hypothesis.terms.get(index).map_or(0.0, |term| term.at(count.into()))
            };
            let rows = |counts: &[u32]| {
                counts.iter().map(|&count| std::array::from_fn(|index| term(index, count))).collect()
            };
            Candidate { measured: rows(&series.counts), targets: rows(&targets), hypothesis }
        });
        Self { series, candidates: candidates.collect(), targets }
    }

    pub fn choose(&self, times: &[Time]) -> Chosen {
        let longest = times.iter().map(|time| time.seconds).fold(0.0, f64::max);
        let is_precise = times.iter().any(|time| time.error > 0.0)
            && times.iter().all(|time| time.error <= PRECISE * time.seconds);
        let slight = if is_precise { 0.0 } else { SLIGHT };
        let scales = times.iter().zip(&self.series.whole);
        let scales =
            scales.map(|(time, whole)| time.seconds.max(slight * whole.seconds).max(OWN_SLIGHT * longest));
        let weights = scales.map(|scale| scale.powi(-2)).collect_vec();
        let count = times.len() as f64;
        let scatter: f64 = times.iter().zip(&weights).map(|(time, weight)| time.error.powi(2) * weight).sum();
        let noise = (scatter / count).sqrt().max(LEAST_NOISE);
        let points = |candidate: &'_ Candidate, index: usize| {
            (candidate.measured[index], times[index].seconds, weights[index])
        };

        let tested = self.candidates.iter().filter_map(|candidate| {
            let (hypothesis, all) =
                (&candidate.hypothesis, (0..times.len()).map(|index| points(candidate, index)));
            let terms = hypothesis.terms.len();
            let fit =
                Fit::new(terms, all.clone()).filter(|fit| hypothesis.allows(&fit.coefficients[..terms]))?;
            let misses: f64 = all.map(|point| (fit.left_out(point) - point.1).powi(2) * point.2).sum();
            let error = (misses / count).sqrt();
            // Differences within the noise say nothing, and must not pay for a handicap.
            let score = error.hypot(BLURRED * noise) * hypothesis.handicap;
            Some(Tested { candidate, fit, error, score })
        });
        let tested = tested.collect_vec();
        let Some(best) = tested.iter().min_by(|a, b| a.score.total_cmp(&b.score)) else {
            let predictions = self.targets.iter().map(|&count| Prediction { count, ..Prediction::default() });
            let model = Model { terms: Vec::new(), error: 1.0, predictions: predictions.collect() };
            return Chosen { model, left_out: vec![0.0; times.len()] };
        };

        let rivals = tested.iter().filter(|rival| rival.score <= RIVAL * best.score).collect_vec();
        let predictions = self.targets.iter().enumerate().map(|(target, &count)| {
            let value = |tested: &Tested| tested.fit.at(tested.candidate.targets[target]).max(0.0);
            let seconds = value(best);
            let spread = (best.fit.variance_at(best.candidate.targets[target]) + seconds * seconds).sqrt();
            let margin = REACH * best.error.max(noise) * spread;
            let ends = [(seconds - margin).max(0.0), seconds + margin];
            let interval = rivals
                .iter()
                .map(|rival| value(rival))
                .fold(ends, |[low, high], rival| [low.min(rival), high.max(rival)]);
            Prediction { count, seconds, interval, efficiency: None }
        });
        let terms = izip!(&best.candidate.hypothesis.terms, best.fit.coefficients);
        Chosen {
            model: Model {
                terms: terms.map(|(&term, coefficient)| Term { coefficient, ..term }).collect(),
                error: best.error,
                predictions: predictions.collect(),
            },
            left_out: (0..times.len())
                .map(|index| best.fit.left_out(points(best.candidate, index)))
                .collect(),
        }
    }
}
