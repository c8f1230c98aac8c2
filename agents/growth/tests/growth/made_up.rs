//! Studies whose functions follow known laws.

use fastrand::Rng;
use rankscope_report::scaling::{FunctionTime, Scaling, ScalingPoint};

pub type Law = fn(f64) -> f64;

/// Divided work, serial work, and costs that grow in four ways.
pub const LAWS: [Law; 6] =
    [|p| 16.0 / p, |_| 0.5, |p| 0.1 * p.log2(), |p| 0.1 * p.sqrt(), |p| 0.03 * p, |p| 0.001 * p * p];

/// The powers of `p` and of its logarithm in each law.
pub const SHAPES: [(f64, u8); 6] = [(-1.0, 0), (0.0, 0), (0.0, 1), (0.5, 0), (1.0, 0), (2.0, 0)];

/// The index of a function's law, in a study that goes through them in turn.
pub fn law_of(function: &str) -> usize {
    function.trim_start_matches('f').parse::<usize>().unwrap() % LAWS.len()
}

/// Three runs at each count, in which each function is off by up to `noise`. Function `fN` has law N.
pub fn study(counts: &[u32], laws: &[Law], noise: f64, rng: &mut Rng) -> Scaling {
    let total = |ranks: u32| laws.iter().map(|law| law(ranks.into())).sum::<f64>();
    let points = counts.iter().map(|&ranks| {
        let functions = laws.iter().enumerate().map(|(index, law)| FunctionTime {
            function: format!("f{index}"),
            seconds: (0..3).map(|_| law(ranks.into()) * (1.0 + noise * (2.0 * rng.f64() - 1.0))).collect(),
        });
        let functions: Vec<_> = functions.collect();
        let repeats: Vec<f64> =
            (0..3).map(|run| functions.iter().map(|each| each.seconds[run]).sum()).collect();
        let seconds = repeats.iter().sum::<f64>() / 3.0;
        let efficiency = total(counts[0]) * f64::from(counts[0]) / f64::from(ranks) / seconds;
        ScalingPoint { ranks, threads: 1, seconds, repeats, efficiency, functions, ..ScalingPoint::default() }
    });
    Scaling { points: points.collect(), ..Scaling::default() }
}
