//! Turns the probe's ticks into nanoseconds on `CLOCK_MONOTONIC`.

use std::sync::LazyLock;
use std::time::Duration;

use nix::time::ClockId;
use rankscope_contract::ticks;
use rankscope_data::Nanos;

/// One instant on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub ticks: u64,
    pub nanos: Nanos,
}

impl Reading {
    /// The least disturbed of a few tries.
    pub fn now() -> Self {
        let bracketed = |_| {
            let (before, time, after) = (ticks(), ClockId::CLOCK_MONOTONIC.now(), ticks());
            let nanos = Duration::from(time.expect("Linux has a monotonic clock")).as_nanos() as Nanos;
            (after.wrapping_sub(before), Self { ticks: before.midpoint(after), nanos })
        };
        (0..3).map(bracketed).min_by_key(|&(width, _)| width).expect("there were tries").1
    }
}

/// Measured once, so that a total in ticks always gives the same time.
static NANOS_PER_TICK: LazyLock<f64> = LazyLock::new(|| {
    let first = Reading::now();
    std::thread::sleep(Scale::LEAST_BASE);
    rate(first, Reading::now())
});

fn rate(first: Reading, last: Reading) -> f64 {
    (last.nanos - first.nanos) as f64 / last.ticks.saturating_sub(first.ticks).max(1) as f64
}

pub fn nanos_per_tick() -> f64 {
    *NANOS_PER_TICK
}

/// The line through two readings.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub origin: Reading,
    pub nanos_per_tick: f64,
}

impl Scale {
    /// Readings closer than this give a poor rate.
    const LEAST_BASE: Duration = Duration::from_millis(2);

    pub fn through(first: Reading, last: Reading) -> Self {
        let is_long = Duration::from_nanos(last.nanos - first.nanos) >= Self::LEAST_BASE;
        Self { origin: first, nanos_per_tick: if is_long { rate(first, last) } else { nanos_per_tick() } }
    }

    #[inline]
    pub fn instant(self, ticks: u64) -> Nanos {
        let since = ticks.wrapping_sub(self.origin.ticks) as i64;
        self.origin.nanos.saturating_add_signed((since as f64 * self.nanos_per_tick) as i64)
    }

    pub fn duration(self, ticks: u64) -> Nanos {
        (ticks as f64 * self.nanos_per_tick) as Nanos
    }
}
