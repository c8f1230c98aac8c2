//! The period of a job's main loop, from samples alone: the peak of their periodogram.
//!
//! No loop keeps perfect time, so the samples are cut into stretches of some cycles each, and the
//! stretches' powers are added. Samples come at uneven times, which lets periods show that are
//! shorter than the time between two of them.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use itertools::Itertools;
use rankscope_logp::student_t;
use rankscope_report::Period;

/// The cycles in a stretch.
const COHERENT: f64 = 32.0;
/// The factor between frequencies that are tried: half the width of a peak.
const STEP: f64 = 1.0 + 0.5 / COHERENT;
const FEWEST_CYCLES: f64 = 3.0;
/// Beyond this many cycles from one sample to the next, a peak cannot be told from its aliases. A
/// second thread doubles it, because its aliases lie elsewhere.
const MOST_CYCLES_A_SAMPLE: f64 = 4.0;
/// The natural logarithm of the odds against a peak being chance.
const LEAST_EVIDENCE: f64 = 14.0;
/// The part of the samples' variance that a rhythm explains at least.
const FAINTEST: f64 = 0.04;
/// A peak this strong, against the strongest, may be the strongest in another run.
const RIVAL: f64 = 0.6;
const MOST_RHYTHMS: usize = 4;
/// A batch's frequency is looked for this far from that of the whole.
const DRIFT: f64 = 0.08;
const LOCAL_DRIFT: f64 = 0.03;
const MOST_BATCHES: usize = 6;

/// Phases are rounded to one of so many angles, whose sines and cosines are looked up.
const ANGLES: usize = 1024;
static CIRCLE: LazyLock<[(f64, f64); ANGLES]> =
    LazyLock::new(|| std::array::from_fn(|angle| (angle as f64 / ANGLES as f64 * TAU).sin_cos()));

/// A time in seconds, and a label from 0 up for what some thread was doing then.
pub type Instant = (f64, usize);

/// Clearest first; none if nothing repeats. The series is in the order of time, and joins so many
/// threads, which mostly keep in step.
pub fn rhythms(series: &[Instant], threads: usize) -> Vec<Period> {
    let Some(signal) = Signal::new(series) else { return Vec::new() };
    let (first, length) = (series[0].0, series[series.len() - 1].0 - series[0].0);
    let rate = series.len() as f64 / threads as f64 / length;
    let frequencies = std::iter::successors(Some(FEWEST_CYCLES / length), |hertz| Some(hertz * STEP));
    let spectrum = frequencies
        .take_while(|&hertz| hertz < MOST_CYCLES_A_SAMPLE * rate * threads.min(2) as f64)
        .map(|hertz| Power::at(hertz, &signal, [first, f64::INFINITY]))
        .collect_vec();
    let peaks = (0..spectrum.len()).filter(|&index| is_peak(&spectrum, index)).map(|index| spectrum[index]);
    let peaks = peaks.filter(|peak| !is_alias(peak, rate, &signal, first));
    let peaks = peaks.sorted_by(|a, b| b.strength().total_cmp(&a.strength())).collect_vec();
    let rivals = peaks.iter().take_while(|peak| peak.strength() >= RIVAL * peaks[0].strength());
    rivals.take(MOST_RHYTHMS).map(|peak| measure(peak.hertz, &signal, first, length)).collect()
}

struct Signal<'a> {
    series: &'a [Instant],
    /// Each label's share of the samples.
    means: Vec<f64>,
    variance: f64,
}

impl<'a> Signal<'a> {
    fn new(series: &'a [Instant]) -> Option<Self> {
        let mut means = vec![0.0; series.iter().map(|sample| sample.1).max()? + 1];
        series.iter().for_each(|sample| means[sample.1] += 1.0 / series.len() as f64);
        let variance: f64 = means.iter().map(|mean| mean * (1.0 - mean)).sum();
        (variance > 0.01).then_some(Self { series, means, variance })
    }
}

#[derive(Clone, Copy, Default)]
struct Power {
    hertz: f64,
    seen: f64,
    /// What random labels would give, and what labels would that turn once in each cycle.
    chance: f64,
    perfect: f64,
    stretches: f64,
}

impl Power {
    fn at(hertz: f64, signal: &Signal, span: [f64; 2]) -> Self {
        Self::in_stretches(hertz, COHERENT / hertz, signal, span)
    }

    fn in_stretches(hertz: f64, seconds: f64, signal: &Signal, [from, until]: [f64; 2]) -> Self {
        let mut power = Self { hertz, ..Self::default() };
        let Signal { series, means, variance } = signal;
        let index = |time: f64| series.partition_point(|sample| sample.0 < time);
        let (circle, mut sums) = (&*CIRCLE, vec![(0.0, 0.0); means.len()]);
        let mut rest = &series[index(from)..index(until)];
        while let [(start, _), later @ ..] = rest {
            let end = from + (((start - from) / seconds).floor() + 1.0) * seconds;
            let samples;
            (samples, rest) = rest.split_at(1 + later.iter().take_while(|sample| sample.0 < end).count());
            let mut all = (0.0, 0.0);
            for &(time, label) in samples {
                let (sine, cosine) = circle[((time - from) * hertz * ANGLES as f64) as usize % ANGLES];
                for sum in [&mut sums[label], &mut all] {
                    *sum = (sum.0 + sine, sum.1 + cosine);
                }
            }
            for (sum, mean) in sums.iter_mut().zip(means) {
                power.seen += (sum.0 - mean * all.0).powi(2) + (sum.1 - mean * all.1).powi(2);
                *sum = (0.0, 0.0);
            }
            let count = samples.len() as f64;
            power.chance += count * variance;
            power.perfect += count * (count - 1.0) * variance;
            power.stretches += 1.0;
        }
        power
    }

    fn over_chance(&self) -> f64 {
        self.seen / self.chance.max(f64::MIN_POSITIVE)
    }

    fn strength(&self) -> f64 {
        (self.seen - self.chance) / self.perfect.max(f64::MIN_POSITIVE)
    }
}

/// Long phases give power to all low frequencies, so a peak must stand out from its surroundings.
fn is_peak(spectrum: &[Power], index: usize) -> bool {
    let around = |reach: usize| &spectrum[index.saturating_sub(reach)..spectrum.len().min(index + reach + 1)];
    let power = &spectrum[index];
    if power.strength() < FAINTEST || around(10).iter().any(|other| other.strength() > power.strength()) {
        return false;
    }
    let levels = around(40).iter().map(Power::over_chance).sorted_by(f64::total_cmp).collect_vec();
    let height = power.over_chance() / levels[levels.len() / 2].max(1.0);
    index > 0 && height > 1.0 && power.stretches * (height - 1.0 - height.ln()) >= LEAST_EVIDENCE
}

/// Whatever is slow shows again, more weakly, around each multiple of the sampling rate.
fn is_alias(peak: &Power, rate: f64, signal: &Signal, first: f64) -> bool {
    let stretch = COHERENT / peak.hertz;
    let mut slow = (0..).map(|step| f64::from(step) / stretch / 2.0).take_while(|&hertz| hertz < 0.3 * rate);
    let strength = |hertz| Power::in_stretches(hertz, stretch, signal, [first, f64::INFINITY]).strength();
    peak.hertz > 0.5 * rate && slow.any(|hertz| strength(hertz) > peak.strength())
}

/// The frequency near `peak` at which these few samples repeat best.
pub fn local_frequency(series: &[Instant], peak: f64) -> f64 {
    Signal::new(series)
        .map_or(peak, |signal| strongest(peak, LOCAL_DRIFT, &signal, [series[0].0, f64::INFINITY]))
}

fn strongest(peak: f64, drift: f64, signal: &Signal, span: [f64; 2]) -> f64 {
    let tried = (-32..=32).map(|step| peak * (1.0 + drift * f64::from(step) / 32.0));
    let powers = tried.map(|hertz| Power::at(hertz, signal, span));
    powers.max_by(|a, b| a.strength().total_cmp(&b.strength())).map_or(peak, |power| power.hertz)
}

/// The period near a peak, from each batch of the time on its own.
fn measure(peak: f64, signal: &Signal, first: f64, length: f64) -> Period {
    let cycles = peak * length;
    let batches = ((cycles / 8.0) as usize).clamp(1, MOST_BATCHES);
    let edge = |batch: usize| first + length * batch as f64 / batches as f64;
    let best = |batch| strongest(peak, DRIFT, signal, [edge(batch), edge(batch + 1)]);
    let found = (0..batches).map(best).collect_vec();
    let hertz = found.iter().sum::<f64>() / batches as f64;
    let freedom = (batches as f64 - 1.0).max(1.0);
    let spread = (found.iter().map(|each| (each / hertz - 1.0).powi(2)).sum::<f64>() / freedom).sqrt();
    // Few cycles make a broad peak, however well the batches agree.
    let margin =
        (student_t(freedom.max(3.0) as usize) * spread / (batches as f64).sqrt()).hypot(0.2 / cycles);
    Period { seconds: 1.0 / hertz, margin, spread }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Two threads for two seconds, at about 100 samples a second as the sampler spaces them.
    fn sampled(rng: &mut Rng, mut length_of: impl FnMut(usize, &mut Rng) -> f64) -> Vec<Instant> {
        let mut ends = vec![0.0];
        while ends[ends.len() - 1] < 2.1 {
            ends.push(ends[ends.len() - 1] + length_of(ends.len() % 3, rng));
        }
        let thread = |_| {
            let gaps = (0..13).flat_map(|_| [0.008 + 0.004 * rng.f64(); 16]).collect_vec();
            let times = gaps.into_iter().scan(0.0, |time, gap| Some(std::mem::replace(time, *time + gap)));
            times.map(|time| (time, ends.partition_point(|&end| end <= time) % 3)).collect_vec()
        };
        (0..2).flat_map(thread).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect()
    }

    #[test]
    fn an_uneven_loop_shows_its_period() {
        let rng = &mut Rng::with_seed(1);
        for period in [0.004, 0.01, 0.023, 0.1, 0.3] {
            let series =
                sampled(rng, |label, rng| period * [0.5, 0.3, 0.2][label] * (0.95 + 0.1 * rng.f64()));
            let found = rhythms(&series, 2);
            assert!(
                found.first().is_some_and(|it| (it.seconds / period - 1.0).abs() < 0.02),
                "{period}: {found:?}"
            );
        }
    }

    #[test]
    fn folding_sharpens_the_shares_of_a_loop_that_is_nearly_in_step_with_the_samples() {
        let rng = &mut Rng::with_seed(3);
        let (mut counted, mut folded) = (0.0, 0.0);
        for _ in 0..30 {
            let series = sampled(rng, |label, rng| 0.01 * [0.5, 0.3, 0.2][label] * (0.95 + 0.1 * rng.f64()));
            let batches = crate::pace::folding::batches(&series, 0.01, 3, 24);
            let share =
                batches.iter().map(|batch| batch[0]).sum::<f64>() / batches.concat().iter().sum::<f64>();
            let count = series.iter().filter(|instant| instant.1 == 0).count();
            folded += (share - 0.5).powi(2);
            counted += (count as f64 / series.len() as f64 - 0.5).powi(2);
        }
        assert!(folded < counted / 2.0, "{folded} {counted}");
    }

    #[test]
    fn random_phases_and_loops_too_fast_to_see_have_no_rhythm() {
        let rng = &mut Rng::with_seed(2);
        for mean in [0.001, 0.01, 0.1] {
            assert_eq!(rhythms(&sampled(rng, |_, rng| -mean * rng.f64().ln()), 2), [], "{mean}");
        }
        for step in 1..=20 {
            let period = 2e-5 * f64::from(step);
            assert_eq!(rhythms(&sampled(rng, |_, _| period / 3.0), 2), [], "{period}");
        }
    }
}
