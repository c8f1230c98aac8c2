//! Offset and drift of a child's clock, with bounds that hold however unequal a link's two ways are.

use std::collections::VecDeque;

use rankscope_proto::tree as wire;

use super::Clock;

/// The most that two clocks are taken to drift apart. It is also the most that NTP slews one.
const DRIFT_LIMIT: f64 = 500e-6;

/// Older samples are forgotten, because drift changes with temperature.
const SAMPLES_KEPT: usize = 8;

/// One reading of the child's clock, which happened between two readings of the parent's.
#[derive(Clone, Copy)]
pub struct Sample {
    pub asked: i64,
    pub child: i64,
    pub answered: i64,
}

impl Sample {
    pub fn error(self) -> u64 {
        self.answered.abs_diff(self.asked) / 2 + 1
    }

    fn offset(self) -> i64 {
        self.asked.midpoint(self.answered) - self.child
    }
}

#[derive(Default)]
pub struct Estimate {
    samples: VecDeque<Sample>,
}

impl Estimate {
    /// From the child's clock to the parent's, given one more sample.
    pub fn refine(&mut self, newest: Sample) -> Clock {
        self.samples.push_back(newest);
        let (least, most) = loop {
            match self.possible_drift() {
                (least, most) if least <= most && self.samples.len() <= SAMPLES_KEPT => break (least, most),
                _ => self.samples.pop_front(),
            };
        };
        let through = |sample: &Sample| {
            Clock(wire::Clock {
                anchor: sample.child,
                offset: sample.offset(),
                drift: least.midpoint(most),
                error: sample.error(),
                drift_error: (most - least) / 2.0,
            })
        };
        // A quick old sample can say more about the present than a new one that was held up.
        let lines = self.samples.iter().map(through);
        lines.min_by_key(|line| line.error_at(newest.child)).unwrap_or(through(&newest))
    }

    /// The range of drifts that agree with every pair of samples.
    fn possible_drift(&self) -> (f64, f64) {
        let (mut least, mut most) = (-DRIFT_LIMIT, DRIFT_LIMIT);
        for (index, later) in self.samples.iter().enumerate() {
            for earlier in self.samples.range(..index) {
                let elapsed = (later.child - earlier.child).max(1) as f64;
                let change = (later.offset() - earlier.offset()) as f64;
                let slack = (later.error() + earlier.error()) as f64;
                least = least.max((change - slack) / elapsed);
                most = most.min((change + slack) / elapsed);
            }
        }
        (least, most)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECOND: i64 = 1_000_000_000;
    const START: i64 = 1000 * SECOND;

    /// Measures a clock that truly maps by `truth`, once a second, over links with these delays.
    fn measure(truth: Clock, delays: &[(i64, i64)]) -> Clock {
        let mut estimate = Estimate::default();
        let lines = delays.iter().zip(0..).map(|(&(down, up), second)| {
            let child = START + second * SECOND;
            estimate.refine(Sample { asked: truth.map(child) - down, child, answered: truth.map(child) + up })
        });
        lines.reduce(|_, newer| newer).unwrap()
    }

    fn line(offset: i64, drift: f64) -> Clock {
        Clock(wire::Clock { anchor: START, offset, drift, ..Default::default() })
    }

    #[test]
    fn finds_the_drift_over_a_quick_link() {
        let measured = measure(line(3 * SECOND, 100e-6), &[(20_000, 30_000); 6]);
        assert!((measured.0.drift - 100e-6).abs() < 1e-6 && measured.0.drift_error < 11e-6, "{measured:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_bound_holds_down_two_links(
            offsets in [-9 * SECOND..9 * SECOND, -9 * SECOND..9 * SECOND],
            drifts in [-4e-4..4e-4, -4e-4..4e-4],
            delays in prop::collection::vec((1000i64..9_000_000, 1000i64..9_000_000), 1..12),
            time in START..START + 30 * SECOND,
        ) {
            let [lower, upper] = [0, 1].map(|link| line(offsets[link], drifts[link]));
            let measured = measure(lower, &delays).then(measure(upper, &delays));
            let wrong_by = measured.map(time).abs_diff(upper.map(lower.map(time)));
            // Products of an error and a drift are left out of the bound.
            prop_assert!(wrong_by as f64 <= measured.error_at(time) as f64 * 1.001);
            prop_assert!(measured.to_local(measured.to_root(time as u64)).abs_diff(time as u64) <= 2);
        }
    }
}
