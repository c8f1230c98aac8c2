//! The count beyond which efficiency is under a threshold.

use itertools::Itertools;
use rankscope_report::growth::{Limit, Prediction};

use crate::series::Series;

/// Goes by the measured points as far as they reach, and then by the predictions.
pub fn find(series: &Series, predictions: &[Prediction], threshold: f64) -> Limit {
    let largest = series.counts[series.counts.len() - 1];
    let horizon = predictions.last().map_or(largest, |last| last.count);
    let last_good = |seconds: fn(&Prediction) -> f64| {
        // The inverse of efficiency is a straight line under Amdahl's law, so that is interpolated.
        let measured =
            series.counts.iter().zip(&series.efficiencies).map(|(&count, each)| (count, 1.0 / each));
        let beyond = predictions.iter().filter(|prediction| prediction.count > largest);
        let predicted = beyond.map(|each| (each.count, seconds(each) / series.ideal_seconds(each.count)));
        let mut steps = measured.chain(predicted).tuple_windows();
        steps.find(|(_, (_, cost))| cost * threshold > 1.0).map_or(
            horizon,
            |((from, before), (to, after))| {
                let part = if before * threshold < 1.0 {
                    (1.0 / threshold - before) / (after - before)
                } else {
                    0.0
                };
                from + (part * f64::from(to - from)) as u32
            },
        )
    };
    Limit {
        threshold,
        count: last_good(|prediction| prediction.seconds),
        interval: [
            last_good(|prediction| prediction.interval[1]),
            last_good(|prediction| prediction.interval[0]),
        ],
        horizon,
    }
}
