//! Tells a lasting change in the readings from their noise, with a two-sided CUSUM chart for each signal.

use rankscope_report::{Reading, TimeSplit};
use serde::Serialize;

// These three are in units of a signal's noise.
/// A deviation up to this counts for nothing.
const SLACK: f64 = 1.5;
/// A larger deviation counts as this, so that one odd reading is never enough.
const CLIP: f64 = 5.0;
const ALARM: f64 = 5.5;

/// The level is the mean of so many readings. It then stays, so that a slow drift adds up.
const LEVEL_READINGS: f64 = 30.0;
/// The noise follows about so many readings.
const NOISE_READINGS: f64 = 60.0;
/// The noise that is assumed at a new level counts as so many readings...
const ASSUMED_READINGS: f64 = 10.0;
/// ...of so many samples, which is about what the budget pays for in two ranks.
const ASSUMED_SAMPLES: f64 = 80.0;
/// A search samples more densely, so its shares count as so many readings.
const SEARCH_READINGS: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    CallRate,
    Mpi,
    Openmp,
    Io,
}

impl Signal {
    const ALL: [Self; 4] = [Self::Mpi, Self::Openmp, Self::Io, Self::CallRate];

    fn of(self, reading: &Reading) -> Option<f64> {
        match self {
            // A rate changes by factors.
            Self::CallRate => reading.call_rate.map(f64::ln_1p),
            Self::Mpi => Some(reading.time.mpi),
            Self::Openmp => Some(reading.time.openmp),
            Self::Io => Some(reading.time.io),
        }
    }

    fn in_own_unit(self, value: f64) -> f64 {
        if self == Self::CallRate { value.exp_m1() } else { value }
    }

    /// However even the readings, a change of about this size is not worth a search.
    fn least_noise(self) -> f64 {
        if self == Self::CallRate { 0.04 } else { 0.025 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub signal: Signal,
    /// When the readings began to differ.
    pub since: f64,
    pub before: f64,
    pub after: f64,
}

pub struct Detector([Chart; Signal::ALL.len()]);

impl Default for Detector {
    fn default() -> Self {
        Self(Signal::ALL.map(Chart::new))
    }
}

impl Detector {
    /// Takes what a search saw as the new normal, so that a change during the search is noticed too.
    pub fn expect(&mut self, time: TimeSplit) {
        let seen = Reading { time, ..Reading::default() };
        self.0.iter_mut().for_each(|chart| chart.expect(&seen));
    }

    pub fn add(&mut self, reading: &Reading) -> Option<Change> {
        let changes = self.0.each_mut().map(|chart| chart.add(reading));
        changes.into_iter().flatten().next()
    }
}

#[derive(Clone, Copy, Default)]
struct Mean {
    value: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: f64, memory: f64) {
        self.count = (self.count + 1.0).min(memory);
        self.value += (value - self.value) / self.count;
    }
}

/// Readings in a row that lie to one side of the level.
#[derive(Clone, Copy, Default)]
struct Run {
    sum: f64,
    since: f64,
}

struct Chart {
    signal: Signal,
    level: Mean,
    /// From the differences between neighbours, which a change of level hardly disturbs.
    variance: Mean,
    previous: Option<f64>,
    /// Above and below.
    runs: [Run; 2],
}

impl Chart {
    fn new(signal: Signal) -> Self {
        let variance = Mean { value: (1.5 * signal.least_noise()).powi(2), count: ASSUMED_READINGS };
        Self { signal, level: Mean::default(), variance, previous: None, runs: Default::default() }
    }

    fn expect(&mut self, search: &Reading) {
        // A search gives no call rate, so that of the reading before it stands in.
        let last_reading = self.previous.take().map(|value| Mean { value, count: 1.0 });
        let searched = self.signal.of(search).map(|value| Mean { value, count: SEARCH_READINGS });
        self.level = searched.or(last_reading).unwrap_or_default();
        let of_sampling = searched.map_or(0.0, |share| share.value * (1.0 - share.value) / ASSUMED_SAMPLES);
        self.variance = Mean { value: self.variance.value.max(of_sampling), count: ASSUMED_READINGS };
        self.runs = Default::default();
    }

    fn add(&mut self, reading: &Reading) -> Option<Change> {
        let value = self.signal.of(reading)?;
        let noise = self.variance.value.sqrt().max(self.signal.least_noise());
        if let Some(previous) = self.previous.replace(value) {
            let step = (value - previous).abs().min(3.5 * noise);
            self.variance.add(step.powi(2) / 2.0, NOISE_READINGS);
        }
        // A level from few readings is uncertain itself, and one from none is unknown.
        let deviation = (value - self.level.value) / (noise * (1.0 + self.level.count.recip()).sqrt());
        for (run, side) in self.runs.iter_mut().zip([1.0, -1.0]) {
            run.since = if run.sum > 0.0 { run.since } else { reading.from };
            run.sum = (run.sum + (side * deviation).clamp(-CLIP, CLIP) - SLACK).max(0.0);
        }
        if self.level.count < LEVEL_READINGS && self.runs.iter().all(|run| run.sum < SLACK) {
            self.level.add(value, LEVEL_READINGS);
        }
        let run = self.runs.iter().find(|run| run.sum > ALARM)?;
        let [before, after] = [self.level.value, value].map(|value| self.signal.in_own_unit(value));
        Some(Change { signal: self.signal, since: run.since, before, after })
    }
}
