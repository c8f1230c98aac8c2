//! A value with its confidence interval, from samples of which some were disturbed.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Half the width of the 95% confidence interval.
    pub error: f64,
}

impl Estimate {
    /// The mean of the middle half, with Tukey and McLaughlin's interval. Of fewer than five
    /// samples, the median give or take half their range.
    pub fn of(samples: &[f64]) -> Self {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let count = sorted.len();
        match sorted[..] {
            [] => return Self::default(),
            [only] => return Self { value: only, error: only.abs() },
            [least, .., most] if count < 5 => {
                return Self { value: quantile(sorted, 0.5), error: (most - least) / 2.0 };
            }
            _ => {}
        }
        let kept = &sorted[count / 4..count - count / 4];
        let winsorised = || sorted.iter().map(|sample| sample.clamp(kept[0], kept[kept.len() - 1]));
        let centre = winsorised().sum::<f64>() / count as f64;
        let squares: f64 = winsorised().map(|sample| (sample - centre).powi(2)).sum();
        let freedom = kept.len() - 1;
        Self {
            value: kept.iter().sum::<f64>() / kept.len() as f64,
            error: student_t(freedom) * (squares / (kept.len() * freedom) as f64).sqrt(),
        }
    }

    pub fn relative_error(self) -> f64 {
        if self.value > 0.0 { self.error.abs() / self.value } else { 0.0 }
    }
}

/// The two-sided 95% point of Student's t.
pub fn student_t(freedom: usize) -> f64 {
    const FIRST: [f64; 6] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45];
    FIRST.get(freedom - 1).copied().unwrap_or(1.96 + 2.7 / freedom as f64)
}

/// The value below which `share` of the values lie; 0 if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let position = share * values.len().saturating_sub(1) as f64;
    let at = |index: f64| values.get(index as usize).copied().unwrap_or_default();
    at(position.floor()) + (at(position.ceil()) - at(position.floor())) * position.fract()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::Rng;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    use super::*;

    #[test]
    fn disturbed_samples_move_neither_value_nor_interval_much() {
        let estimate = Estimate::of(&[10.0, 10.1, 9.9, 500.0, 10.0, 10.2, 80.0, 9.8]);
        assert!((estimate.value - 10.0).abs() < 0.1 && estimate.error < 0.4, "{estimate:?}");
    }

    #[test]
    fn the_interval_holds_the_true_value_95_times_in_100() {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut noise = || (0..12).map(|_| random.next_u32() as f64 / u32::MAX as f64).sum::<f64>() - 6.0;
        for count in [5, 8, 24] {
            let estimates = (0..2000).map(|_| Estimate::of(&(0..count).map(|_| noise()).collect::<Vec<_>>()));
            let held = estimates.filter(|estimate| estimate.value.abs() <= estimate.error).count();
            assert!((1840..=1960).contains(&held), "{held} of 2000 with {count} samples");
        }
    }
}
