//! Chooses a thread's timer period, the size of its stack copies and the size of its ring.

use std::sync::LazyLock;

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{SysconfVar, geteuid, sysconf};
use rankscope_data::{MICROSECOND, MILLISECOND, Nanos, SECOND};

use crate::perf::Settings;
use crate::timeline::{Timeline, Totals};
use crate::unwind::Unwound;

const PAGE: usize = 4096;
const LARGEST_RING: usize = 512 << 10;
const FIRST_COPY: u64 = 8 << 10;
const SMALLEST_COPY: u64 = 1 << 10;
const LARGEST_COPY: u64 = 32 << 10;
/// How far a copy reaches beyond the user's innermost frame, at most.
const OUTER_FRAMES: u64 = 12 << 10;
/// The longest time between polls that a ring is meant for, in seconds.
const POLL_GAP: f64 = 0.07;
/// A period is redrawn after this many samples, so that it cannot keep step with the program.
const SAMPLES_PER_PERIOD: u32 = 16;
const SHORTEST_PERIOD: Nanos = 100 * MICROSECOND;
/// A thread that only polls has little CPU time, and may be sampled this much more densely in it.
const DENSEST: f64 = 4.0;
const DENSEST_AT_FIRST: f64 = 64.0;

/// What the agent's rings may lock in all. The kernel allows 516 KiB a CPU on top of the limit.
static LOCKABLE: LazyLock<usize> = LazyLock::new(|| {
    const MOST: u64 = 16 << 20;
    let limit = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft.min(MOST));
    let cpus = sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().unwrap_or(1) as u64;
    let allowed = if geteuid().is_root() { MOST } else { limit + cpus * (516 << 10) };
    // The rest is for snapshots.
    (allowed.min(MOST) - allowed.min(MOST) / 16) as usize
});

/// What all threads of a sampler are asked for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Demand {
    pub hertz: f64,
    pub ring: usize,
}

impl Demand {
    pub fn new(hertz: f64, threads_of_agent: usize) -> Self {
        let share = (*LOCKABLE / threads_of_agent.max(1)).saturating_sub(PAGE);
        Self { hertz, ring: 1 << share.clamp(PAGE, LARGEST_RING).ilog2() }
    }
}

pub struct Tuning {
    density: f64,
    /// When the density was last judged, and the totals then.
    judged: (Nanos, Totals),
    samples: u32,
    /// The bytes of stack that samples have needed.
    need: u64,
    recent_needs: Vec<u64>,
}

impl Tuning {
    pub fn new(now: Nanos) -> Self {
        Self {
            density: 1.0,
            judged: (now, Totals::default()),
            samples: 0,
            need: FIRST_COPY,
            recent_needs: vec![],
        }
    }

    pub fn note(&mut self, unwound: &Unwound) {
        self.samples += 1;
        let whole = if unwound.complete { unwound.depth } else { unwound.depth.saturating_add(FIRST_COPY) };
        self.recent_needs.push(whole.min(unwound.user_depth.saturating_add(OUTER_FRAMES)));
        if self.recent_needs.len() == 32 {
            // An odd deep stack can be finished from the live memory.
            self.recent_needs.sort_unstable();
            self.need = self.need.max(self.recent_needs[29]);
            self.recent_needs.clear();
        }
    }

    pub fn settings(&mut self, demand: Demand) -> Settings {
        let fitting = (demand.ring as f64 / (demand.hertz * POLL_GAP).max(3.0)) as u64;
        let copy =
            self.need.min(LARGEST_COPY).next_power_of_two().min(1 << fitting.max(SMALLEST_COPY).ilog2());
        let mean = SECOND as f64 / (demand.hertz * self.density);
        let period = ((mean * (0.8 + 0.4 * fastrand::f64())) as Nanos).clamp(SHORTEST_PERIOD, 100 * SECOND);
        self.samples = 0;
        Settings { period, copy: copy as u32, ring: demand.ring }
    }

    /// Whether it is time for new settings.
    pub fn is_due(&mut self, now: Nanos, timeline: &Timeline) -> bool {
        let totals = timeline.totals;
        let (since, before) = self.judged;
        if now - since >= 100 * MILLISECOND {
            self.judged = (now, totals);
            let (working, polling) = (totals.working - before.working, totals.polling - before.polling);
            let idle = (now - since) as f64 / (working + polling) as f64;
            let densest = if timeline.polls_unseen() { DENSEST_AT_FIRST } else { DENSEST };
            let density = if polling > working / 2 { idle.clamp(1.0, densest) } else { 1.0 };
            if (density / self.density).ln().abs() > 0.5 {
                self.density = density;
                return true;
            }
        }
        self.samples >= SAMPLES_PER_PERIOD
    }
}
