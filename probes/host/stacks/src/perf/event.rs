use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use perf_event_open_sys::{bindings as abi, ioctls, perf_event_open};
use rankscope_data::Nanos;

use super::Record;
use super::ring::Ring;
use crate::x86_64::SAMPLED_REGISTERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The thread's time on a CPU between samples.
    pub period: Nanos,
    /// The bytes of stack in a sample: a multiple of 8.
    pub copy: u32,
    /// The bytes in the ring: a power of two, and at least a page.
    pub ring: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Forbidden,
    LockedMemory,
    Descriptors,
    ThreadGone,
    Other(Errno),
}

pub struct Event {
    descriptor: OwnedFd,
    ring: Ring,
    pub settings: Settings,
    /// Whether a timer that fires during a system call gives a sample too.
    pub sees_kernel: bool,
}

impl Event {
    /// Samples a thread until dropped, and records its context switches.
    pub fn follow(tid: u32, settings: Settings) -> Result<Self, Refusal> {
        let mut attributes = attributes(settings);
        attributes.set_context_switch(1);
        attributes.set_task(1);
        attributes.set_mmap(1);
        let event = Self::open(tid, attributes, settings)?;
        // SAFETY: the descriptor is a perf event's, and the request takes no pointer.
        unsafe { ioctls::ENABLE(event.descriptor.as_raw_fd(), 0) };
        Ok(event)
    }

    /// Takes one sample of a thread; the kernel then turns the event off.
    pub fn once(tid: u32, settings: Settings) -> Result<Self, Refusal> {
        let event = Self::open(tid, attributes(settings), settings)?;
        event.once_more();
        Ok(event)
    }

    pub fn once_more(&self) {
        // SAFETY: the descriptor is a perf event's, and the request takes no pointer.
        unsafe { ioctls::REFRESH(self.descriptor.as_raw_fd(), 1) };
    }

    fn open(tid: u32, mut attributes: abi::perf_event_attr, settings: Settings) -> Result<Self, Refusal> {
        let descriptor = descriptor(tid, &mut attributes).or_else(|_| {
            attributes.set_exclude_kernel(1);
            descriptor(tid, &mut attributes)
        })?;
        let ring = Ring::map(&descriptor, settings.ring).map_err(|_| Refusal::LockedMemory)?;
        Ok(Self { descriptor, ring, settings, sees_kernel: attributes.exclude_kernel() == 0 })
    }

    /// Starts a whole new period.
    pub fn set_period(&mut self, period: Nanos) {
        self.settings.period = period;
        // SAFETY: the descriptor is a perf event's, and the request reads one u64, which outlives it.
        unsafe { libc::ioctl(self.descriptor.as_raw_fd(), abi::PERIOD as _, &raw const period) };
    }

    /// The thread's time on a CPU while the event was on.
    pub fn cpu_time(&self) -> Option<Nanos> {
        let mut count = [0; size_of::<Nanos>()];
        nix::unistd::read(&self.descriptor, &mut count).ok().map(|_| Nanos::from_ne_bytes(count))
    }

    pub fn has_news(&self) -> bool {
        self.ring.has_news()
    }

    pub fn drain(&mut self, mut each: impl FnMut(Record)) {
        let room = self.ring.drain(|bytes| Record::parse(bytes).into_iter().for_each(&mut each));
        // The kernel reports a loss only with the next record, which may be long in coming.
        if room < 64 {
            each(Record::Lost);
        }
    }
}

fn attributes(settings: Settings) -> abi::perf_event_attr {
    let mut attributes = abi::perf_event_attr {
        type_: abi::PERF_TYPE_SOFTWARE,
        size: abi::PERF_ATTR_SIZE_VER5,
        config: abi::PERF_COUNT_SW_CPU_CLOCK.into(),
        sample_type: (abi::PERF_SAMPLE_TIME | abi::PERF_SAMPLE_REGS_USER | abi::PERF_SAMPLE_STACK_USER)
            .into(),
        sample_regs_user: SAMPLED_REGISTERS,
        sample_stack_user: settings.copy,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attributes.__bindgen_anon_1.sample_period = settings.period;
    // Nobody waits on the descriptor, and each wake-up would cost the rank an interrupt.
    attributes.set_watermark(1);
    attributes.__bindgen_anon_2.wakeup_watermark = settings.ring as u32;
    attributes.set_disabled(1);
    attributes.set_exclude_hv(1);
    attributes.set_sample_id_all(1);
    attributes.set_use_clockid(1);
    attributes
}

fn descriptor(tid: u32, attributes: &mut abi::perf_event_attr) -> Result<OwnedFd, Refusal> {
    // SAFETY: `attributes` is valid, and at least as large as its `size` says.
    let raw = unsafe { perf_event_open(attributes, tid as i32, -1, -1, abi::PERF_FLAG_FD_CLOEXEC.into()) };
    if raw >= 0 {
        // SAFETY: the call has just made this descriptor, and nothing else owns it.
        return Ok(unsafe { OwnedFd::from_raw_fd(raw) });
    }
    Err(match Errno::last() {
        Errno::EACCES | Errno::EPERM => Refusal::Forbidden,
        Errno::EMFILE | Errno::ENFILE => Refusal::Descriptors,
        Errno::ESRCH => Refusal::ThreadGone,
        other => Refusal::Other(other),
    })
}
