//! The probe's own thread: it patches the slots as the agent asks, for as long as the lease holds.

use std::os::fd::RawFd;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use rankscope_contract::{Mode, Pulse, family, ticks};

use crate::memory::{self, HEADER};
use crate::slots::Patcher;
use crate::{CATALOGUES, calibration, measure};

/// How often the lease and the list of libraries are checked while slots are patched.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// The lease runs out after this many checks without a new pulse. Counting checks, not time,
/// lets it survive when the agent is suspended together with its job.
const LEASE_CHECKS: u32 = 6;

pub struct Control {
    /// The shared memory's descriptor, valid until the program runs again.
    pub memory: RawFd,
    /// Whether to keep a copy of the memory map, for an agent that comes after the rank's end.
    pub saves_maps: bool,
    patcher: Patcher,
    patched: u32,
    pulse: Pulse,
    checks_left: u32,
}

impl Control {
    pub fn new() -> Option<Self> {
        measure::release_lanes_at_thread_exit();
        let costs = calibration::measure();
        let memory = memory::share(|| costs.publish())?;
        Some(Self {
            memory,
            saves_maps: false,
            patcher: Patcher::new(),
            patched: 0,
            pulse: Pulse(0),
            checks_left: 0,
        })
    }

    /// Turns the probe on without an agent, which has `patience` more than usual to appear.
    pub fn begin(&mut self, mode: Mode, families: u32, patience: Duration) {
        self.pulse = Pulse::now(mode);
        self.checks_left = LEASE_CHECKS + patience.div_duration_f32(CHECK_INTERVAL) as u32;
        HEADER.window.set(1);
        HEADER.families.store(families, Relaxed);
        HEADER.pulse.store(self.pulse.0, Release);
        self.serve();
        HEADER.unclaimed.store(1, Release);
    }

    /// The thread blocks all signals from its first instruction, so none is taken from the program.
    pub fn spawn(self) {
        // SAFETY: the sets are plain data, and the caller's mask is put back.
        unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let thread = std::thread::Builder::new().name("rankscope".into()).stack_size(256 << 10);
            if thread.spawn(|| self.run()).is_err() {
                // Nothing would watch the lease.
                HEADER.pulse.store(0, Release);
                HEADER.magic.set(0);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        }
    }

    fn run(mut self) {
        let mut checked = Instant::now();
        loop {
            let request = self.serve();
            let timeout = libc::timespec { tv_sec: 0, tv_nsec: CHECK_INTERVAL.as_nanos() as i64 };
            let busy = self.patched != 0 || self.patcher.is_behind();
            let timeout = if busy { &raw const timeout } else { ptr::null() };
            // SAFETY: the futex and the timeout outlive the call.
            unsafe { libc::syscall(libc::SYS_futex, &HEADER.asked, libc::FUTEX_WAIT, request, timeout) };
            if checked.elapsed() >= CHECK_INTERVAL {
                checked = Instant::now();
                self.checks_left = self.checks_left.saturating_sub(1);
            }
        }
    }

    /// Brings the slots up to date, and returns the number of the request that this answers.
    fn serve(&mut self) -> u32 {
        let request = HEADER.asked.load(Acquire);
        let wanted = if self.lease_holds() { HEADER.families.load(Acquire) } else { 0 };
        let changed = wanted != self.patched;
        let asked = request != HEADER.served.load(Relaxed);
        if changed || asked || self.patcher.is_behind() {
            CATALOGUES.iter().for_each(|catalogue| catalogue.prepare());
        }
        // The named functions can change while their family stays on.
        if changed || asked && wanted & family::NAMED != 0 || self.patcher.is_behind() {
            self.patcher.apply(wanted);
            if self.saves_maps && wanted != 0 {
                save_maps();
            }
        }
        if changed {
            CATALOGUES.iter().for_each(|catalogue| catalogue.toggled(wanted ^ self.patched));
            self.patched = wanted;
            HEADER.patched_at.set(ticks());
            HEADER.patched.store(wanted, Release);
        }
        if HEADER.served.swap(request, AcqRel) != request {
            // SAFETY: the futex is in static memory.
            unsafe { libc::syscall(libc::SYS_futex, &HEADER.served, libc::FUTEX_WAKE, i32::MAX) };
        }
        request
    }

    fn lease_holds(&mut self) -> bool {
        let pulse = Pulse(HEADER.pulse.load(Acquire));
        if pulse != self.pulse {
            (self.pulse, self.checks_left) = (pulse, LEASE_CHECKS);
        } else if self.checks_left == 0 && self.patched != 0 {
            // Wrappers stop measuring now, even if the loader's lock holds up restoring the slots.
            if HEADER.pulse.compare_exchange(pulse.0, 0, AcqRel, Relaxed).is_err() {
                return true;
            }
            self.pulse = Pulse(0);
            HEADER.lapsed_at.set(ticks());
            HEADER.lapses.fetch_add(1, Release);
        }
        self.checks_left > 0
    }
}

fn save_maps() {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let of_files = maps.split_inclusive(|&byte| byte == b'\n').filter(|line| line.contains(&b'/'));
    HEADER.maps.set(&of_files.collect::<Vec<_>>().concat());
}
