//! Keeps a history's readings few, by letting each cover more time as the watch grows long.

use rankscope_report::{Reading, TimeSplit};

const MOST_READINGS: usize = 256;

/// Appends a reading. Those that begin in the same cell of an ever coarser grid become one.
pub fn record(readings: &mut Vec<Reading>, reading: Reading) {
    let cell_seconds = (reading.until / MOST_READINGS as f64).log2().ceil().exp2();
    let cell = |reading: &Reading| (reading.from / cell_seconds) as u64;
    readings.push(reading);
    readings.dedup_by(|later, earlier| {
        let together = cell(later) == cell(earlier);
        if together {
            *earlier = joined(earlier, later);
        }
        together
    });
}

fn joined(earlier: &Reading, later: &Reading) -> Reading {
    let weight = later.seconds() / (earlier.seconds() + later.seconds());
    let mean = |earlier: f64, later: f64| earlier + (later - earlier) * weight;
    let both_rates = earlier.call_rate.zip(later.call_rate).map(|(earlier, later)| mean(earlier, later));
    Reading {
        from: earlier.from,
        until: later.until,
        time: combine(earlier.time, later.time, mean),
        call_rate: both_rates.or(earlier.call_rate).or(later.call_rate),
    }
}

pub fn combine(a: TimeSplit, b: TimeSplit, each: impl Fn(f64, f64) -> f64) -> TimeSplit {
    TimeSplit {
        user: each(a.user, b.user),
        mpi: each(a.mpi, b.mpi),
        openmp: each(a.openmp, b.openmp),
        io: each(a.io, b.io),
        off_cpu: each(a.off_cpu, b.off_cpu),
    }
}
