//! One time line for all hosts: each parent measures its children's clocks against its own.

mod estimate;

use std::collections::HashMap;

use nix::time::{ClockId, clock_gettime};
use rankscope_data::{Nanos, SECOND};
use rankscope_proto::tree::{self as wire, Orders};

use crate::Error;

pub use estimate::{Estimate, Sample};

/// `CLOCK_MONOTONIC`. In the frontend, this is the root's clock.
pub fn now() -> Nanos {
    read(ClockId::CLOCK_MONOTONIC)
}

/// The CPU time of the calling thread.
pub fn thread_cpu() -> Nanos {
    read(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

fn read(clock: ClockId) -> Nanos {
    std::time::Duration::from(clock_gettime(clock).expect("Linux has this clock")).as_nanos() as Nanos
}

/// Converts between this host's `CLOCK_MONOTONIC` and the frontend's. The default is the identity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock(pub(crate) wire::Clock);

impl Clock {
    pub fn to_root(self, local: Nanos) -> Nanos {
        self.map(local as i64).max(0) as Nanos
    }

    pub fn to_local(self, root: Nanos) -> Nanos {
        let wire::Clock { anchor, offset, drift, .. } = self.0;
        let elapsed = root as i64 - offset - anchor;
        (anchor + elapsed - (elapsed as f64 * drift / (1.0 + drift)) as i64).max(0) as Nanos
    }

    /// The most by which a conversion of a present time can be wrong. It is 0 on the frontend's own
    /// kernel and time namespace.
    pub fn error(self) -> Nanos {
        self.error_at(now() as i64)
    }

    pub(crate) fn from_wire(clock: Option<wire::Clock>) -> Self {
        Self(clock.unwrap_or_default())
    }

    fn map(self, time: i64) -> i64 {
        time + self.0.offset + (self.0.drift * (time - self.0.anchor) as f64) as i64
    }

    fn error_at(self, time: i64) -> Nanos {
        self.0.error + (self.0.drift_error * time.abs_diff(self.0.anchor) as f64).ceil() as Nanos
    }

    /// This conversion followed by the `next`; their errors add up.
    pub(crate) fn then(self, next: Clock) -> Clock {
        // An exact conversion holds everywhere, so the anchor stays where the other was measured.
        let is_exact = self.0.error == 0 && self.0.drift_error == 0.0;
        let anchor = if is_exact { self.to_local(next.0.anchor as Nanos) as i64 } else { self.0.anchor };
        let between = self.map(anchor);
        Clock(wire::Clock {
            anchor,
            offset: next.map(between) - anchor,
            drift: self.0.drift + next.0.drift + self.0.drift * next.0.drift,
            error: self.error_at(anchor) + next.error_at(between),
            drift_error: self.0.drift_error + next.0.drift_error,
        })
    }
}

/// The clock that an agent shows to others: its host's, unless a test distorts it.
#[derive(Clone)]
pub struct Face {
    /// Equal for agents that read the very same clock.
    pub name: String,
    pub distortion: Clock,
}

impl Face {
    pub fn of(orders: &Orders) -> Self {
        let test_clock = || orders.charter.as_ref()?.test_clocks.get(orders.host.as_ref()?).copied();
        let distortion = Clock::from_wire(test_clock());
        // Where the kernel does not tell boots apart, the hosts' names have to.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().or(orders.host.clone());
        let namespace = std::fs::read_link("/proc/self/ns/time").ok();
        Self { name: format!("{boot:?} {namespace:?} {distortion:?}"), distortion }
    }

    pub fn read(&self) -> i64 {
        self.distortion.map(now() as i64)
    }
}

/// Reads `node1:2.5:100,node2:-3:-100`: each host's offset in seconds and drift in parts per million.
pub fn parse_test_clocks(text: &str) -> Result<HashMap<String, wire::Clock>, Error> {
    let anchor = now() as i64;
    let parse = |entry: &str| {
        let [host, seconds, ppm] = entry.split(':').collect::<Vec<_>>().try_into().ok()?;
        let offset =
            (seconds.parse::<f64>().ok().filter(|seconds| seconds.abs() < 1e6)? * SECOND as f64) as i64;
        let drift = ppm.parse::<f64>().ok().filter(|ppm| ppm.abs() < 1e5)? / 1e6;
        Some((host.to_owned(), wire::Clock { anchor, offset, drift, ..Default::default() }))
    };
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    entries.map(|entry| parse(entry).ok_or_else(|| Error::TestClock(entry.to_owned()))).collect()
}
