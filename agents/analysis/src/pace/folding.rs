//! Shares of time, sharpened by knowing the loop's period.
//!
//! Samples that are laid over one turn of the loop crowd in some places and leave gaps in others.
//! If each stands for the part of the turn that is nearest to it, only the functions' edges stay
//! uncertain. A wrong period costs precision, but adds no bias.

use itertools::Itertools;

use super::rhythm::{Instant, local_frequency};

/// A batch should hold this many cycles, over which a loop keeps time, and this many samples.
const CYCLES: f64 = 12.0;
const SAMPLES: usize = 16;

/// For each of up to `most` batches of the series, each label's seconds. Labels are under `labels`.
pub fn batches(series: &[Instant], period: f64, labels: usize, most: usize) -> Vec<Vec<f64>> {
    let [first, .., last] = series else { return Vec::new() };
    let stretches = (((last.0 - first.0) / period / CYCLES) as usize).min(series.len() / SAMPLES);
    let mut batches = vec![vec![0.0; labels]; stretches.min(most)];
    for stretch in 0..stretches {
        let samples = &series[series.len() * stretch / stretches..series.len() * (stretch + 1) / stretches];
        let hertz = local_frequency(samples, 1.0 / period);
        let turn = samples.iter().map(|&(time, label)| (((time - first.0) * hertz).fract(), label));
        let turn = turn.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        // Stretches are equal in samples, not in time.
        let seconds = samples[samples.len() - 1].0 - samples[0].0;
        let batch = &mut batches[stretch * stretches.min(most) / stretches];
        for (&(from, earlier), &(to, later)) in turn.iter().circular_tuple_windows() {
            let half = (to - from).rem_euclid(1.0) / 2.0 * seconds;
            batch[earlier] += half;
            batch[later] += half;
        }
    }
    batches
}
