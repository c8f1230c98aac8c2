//! Finding the sizes at which a library changes its protocol.

use rankscope_report::network::Switch;

/// How far off the line through its predecessors a value must be to start a search.
const OFF_LINE: f64 = 0.2;
/// How much the cost must differ across the final bracket.
const JUMP: f64 = 0.15;

/// The neighbouring sizes between which a curve leaves its line, the most striking first.
pub fn suspects(curve: &[(u64, f64)]) -> Vec<Switch> {
    let mut found = Vec::new();
    for &[(first, first_s), (second, second_s), (third, third_s)] in curve.array_windows() {
        let slope = ((second_s - first_s) / (second - first) as f64).min(second_s / second as f64).max(0.0);
        let expected = second_s + slope * (third - second) as f64;
        if (third_s / expected - 1.0).abs() > OFF_LINE {
            found.push(((third_s / expected).ln().abs(), Switch { before_bytes: second, bytes: third }));
        }
    }
    found.sort_by(|one, other| other.0.total_cmp(&one.0));
    found.into_iter().map(|(_, bracket)| bracket).collect()
}

/// Narrows a bracket to `resolution` bytes. `None` if the cost turns out to change gradually, as it
/// does where a message outgrows a cache. `time` gives the cost of each of some sizes.
///
/// Each step cuts in four and keeps the quarter whose rise is unlike the others'. Halving could not
/// tell a drop in one half from a jump in the other.
pub fn locate(
    mut bracket: Switch,
    resolution: u64,
    mut time: impl FnMut(&[u64]) -> Vec<f64>,
) -> Option<Switch> {
    while bracket.bytes - bracket.before_bytes > resolution {
        let width = bracket.bytes - bracket.before_bytes;
        let mut sizes: Vec<u64> = (0..=4).map(|quarter| bracket.before_bytes + width * quarter / 4).collect();
        sizes.dedup();
        let times = time(&sizes);
        let rises: Vec<f64> = times.array_windows().map(|[before, after]| after - before).collect();
        let usual = if rises.len() > 2 { crate::estimate::quantile(rises.iter().copied(), 0.5) } else { 0.0 };
        let oddity = |index: usize| (rises[index] - usual).abs();
        let odd = (0..rises.len()).max_by(|&one, &other| oddity(one).total_cmp(&oddity(other)))?;
        if oddity(odd) < JUMP / 2.0 * times[odd] {
            return None;
        }
        bracket = Switch { before_bytes: sizes[odd], bytes: sizes[odd + 1] };
    }
    let times = time(&[bracket.before_bytes, bracket.bytes]);
    is_jump(bracket, times[0], times[1]).then_some(bracket)
}

/// Whether the costs at the ends of a bracket differ by more than its width accounts for.
pub fn is_jump(bracket: Switch, before: f64, after: f64) -> bool {
    let growth = (bracket.bytes - 1) as f64 / bracket.before_bytes.max(1) as f64;
    after > (1.0 + JUMP) * growth.max(1.0) * before || before > (1.0 + JUMP) * after
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn search(cost: impl Fn(u64) -> f64) -> Vec<u64> {
        let curve: Vec<_> = (0..=24).map(|power| (1 << power, cost(1 << power))).collect();
        let time = |sizes: &[u64]| sizes.iter().map(|&bytes| cost(bytes)).collect();
        suspects(&curve)
            .into_iter()
            .filter_map(|bracket| locate(bracket, 1, time))
            .map(|at| at.bytes)
            .collect()
    }

    #[test]
    fn a_knee_is_no_switch() {
        assert_eq!(
            search(|bytes| 1e3 + bytes as f64 + 3.0 * bytes.saturating_sub(700_000) as f64),
            [0u64; 0]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_jump_or_a_drop_is_found_to_the_byte(at in 8..8_000_000u64, factor in 1.4..5.0, drops: bool) {
            let factor: f64 = if drops { 1.0 / factor } else { factor };
            let cost = |bytes| (1e3 + bytes as f64) * if bytes >= at { factor } else { 1.0 };
            prop_assert_eq!(search(cost), [at]);
        }
    }
}
