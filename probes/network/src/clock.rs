//! One clock for a group of ranks, so that they can start together.

use std::time::{Duration, Instant};

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

const EXCHANGES: usize = 8;

/// Seconds on the clock of the group's first rank. Good for a moment only, as clocks drift.
pub struct SharedClock {
    base: Instant,
    offset_s: f64,
}

impl SharedClock {
    /// Down a binomial tree, each rank sets its clock by the fastest exchange with its parent.
    pub fn agree(group: &SimpleCommunicator) -> Self {
        let mut clock = Self { base: Instant::now(), offset_s: 0.0 };
        let rank = group.rank();
        if rank > 0 {
            let parent = group.process_at_rank(rank - (1 << rank.ilog2()));
            let ask = |_| {
                let asked = clock.now();
                parent.send(&asked);
                let (told, _) = parent.receive::<f64>();
                let round_trip = clock.now() - asked;
                (round_trip, told - asked - round_trip / 2.0)
            };
            let fastest = (0..EXCHANGES).map(ask).min_by(|one, other| one.0.total_cmp(&other.0));
            clock.offset_s = fastest.map_or(0.0, |(_, offset)| offset);
        }
        let steps = (0..30).map(|power| 1 << power).filter(|&step| step > rank && rank + step < group.size());
        for child in steps.map(|step| group.process_at_rank(rank + step)) {
            for _ in 0..EXCHANGES {
                child.receive::<f64>();
                child.send(&clock.now());
            }
        }
        clock
    }

    pub fn now(&self) -> f64 {
        self.base.elapsed().as_secs_f64() + self.offset_s
    }

    pub fn wait_until(&self, time: f64) {
        spin_until(self.base + Duration::from_secs_f64((time - self.offset_s).max(0.0)));
    }
}

/// Returns the moment at which the wait ended. Ranks that share the core get their turn meanwhile.
pub fn spin_until(moment: Instant) -> Instant {
    loop {
        let now = Instant::now();
        if now >= moment {
            return now;
        }
        if moment - now > Duration::from_micros(50) {
            std::thread::yield_now();
        }
    }
}
