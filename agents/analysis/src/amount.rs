//! Measured time, kept in batches whose spread gives a share its interval and confidence.

use rankscope_data::Nanos;
use rankscope_logp::student_t;
use serde::{Deserialize, Serialize};

use crate::merge::Merge;

/// A window is cut into this many batches; two and three iterations divide it evenly.
pub const BATCHES: usize = 6;
/// Successive windows fill these in turn, so that the spread between windows shows too.
pub const SLOTS: usize = 4 * BATCHES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub total: Nanos,
    slots: [Nanos; SLOTS],
}

impl Merge for Amount {
    fn merge(&mut self, other: Self) {
        self.total.merge(other.total);
        self.slots.iter_mut().zip(other.slots).for_each(|(mine, other)| mine.merge(other));
    }
}

impl Amount {
    pub fn new(window: u32, total: Nanos, batches: [Nanos; BATCHES]) -> Self {
        let mut slots = [0; SLOTS];
        slots[window as usize * BATCHES % SLOTS..][..BATCHES].copy_from_slice(&batches);
        Self { total, slots }
    }

    /// For time that was cut into batches afterwards.
    pub fn of_slots(slots: [Nanos; SLOTS]) -> Self {
        Self { total: slots.iter().sum(), slots }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let scale = |nanos: Nanos| (nanos as f64 * factor) as Nanos;
        Self { total: scale(self.total), slots: self.slots.map(scale) }
    }

    pub fn without(&self, part: &Self) -> Self {
        let slots = std::array::from_fn(|slot| self.slots[slot].saturating_sub(part.slots[slot]));
        Self { total: self.total.saturating_sub(part.total), slots }
    }

    /// In how many batches any of this time fell.
    pub fn batches_seen(&self) -> usize {
        self.slots.iter().filter(|&&nanos| nanos > 0).count()
    }

    /// This time as a share of `whole`. With few iterations, batches repeat them, so there are
    /// only as many independent values as `iterations`.
    pub fn share_of(&self, whole: &Amount, iterations: Option<u32>) -> Share {
        let value = ratio(self.total, whole.total);
        let batches = self.slots.iter().zip(whole.slots).filter(|&(_, whole)| whole > 0);
        let sum: Nanos = whole.slots.iter().sum();
        let variance: f64 =
            batches.map(|(&part, whole)| ratio(whole, sum) * (ratio(part, whole) - value).powi(2)).sum();
        let independent = whole.batches_seen().min(iterations.map_or(SLOTS, |count| count as usize));
        let freedom = independent.saturating_sub(1).max(1);
        Share { value, margin: student_t(freedom) * (variance / freedom as f64).sqrt() }
    }
}

/// `part / whole`, and 0 of nothing.
pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// A share of the job's time, with half the width of its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub value: f64,
    pub margin: f64,
}

impl Share {
    pub fn interval(self) -> [f64; 2] {
        [(self.value - self.margin).max(0.0), (self.value + self.margin).min(1.0)]
    }

    /// How sure it is that the true share exceeds `threshold`: the logistic stand-in for the
    /// normal distribution.
    pub fn confidence_above(self, threshold: f64) -> f64 {
        let deviations = (self.value - threshold) / (self.margin / 1.96).max(1e-9);
        1.0 / (1.0 + (-1.702 * deviations).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spread_between_batches_widens_the_interval_and_lowers_confidence() {
        let whole = Amount::new(0, 600, [100; BATCHES]);
        let steady = Amount::new(0, 120, [19, 21, 20, 20, 21, 19]).share_of(&whole, None);
        let erratic = Amount::new(0, 120, [0, 0, 60, 0, 60, 0]).share_of(&whole, None);
        assert_eq!((steady.value, erratic.value), (0.2, 0.2));
        assert!(steady.margin < 0.02 && erratic.margin > 0.2);
        assert!(steady.confidence_above(0.05) > 0.99 && erratic.confidence_above(0.05) < 0.9);
    }
}
