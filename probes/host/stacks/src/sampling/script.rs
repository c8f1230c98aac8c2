//! Takes the readings that put Python frames on a running thread's samples.

use rankscope_data::{CodeAddress, MICROSECOND, Nanos, SECOND};

use super::process::Process;
use super::task::{Look, Task};
use crate::perf::{Event, Settings};
use crate::python::Pairing;

/// What a reading with its sample costs, in plain samples.
const READING_COST: f64 = 6.0;
/// The part of a Python thread's rate that is left for plain samples; readings take the rest.
pub const NATIVE_SHARE: f64 = 0.4;
const AT_ONCE: Settings = Settings { period: 20 * MICROSECOND, copy: 7 << 10, ring: 8 << 10 };

#[derive(Default)]
pub struct Script {
    pub pairing: Pairing,
    pub readings: u64,
    event: Option<Event>,
    /// Whether the event has yet to give the sample that was asked for.
    armed: bool,
    unpaired: Option<(Nanos, Vec<CodeAddress>)>,
    next_reading: Nanos,
}

impl Script {
    /// Pairs the last reading with its sample, once that has come.
    pub fn collect(&mut self, process: &mut Process) {
        let Some(unwound) = self.event.as_mut().and_then(|event| process.first_sample(event)) else { return };
        self.armed = false;
        if let Some((time, python)) = self.unpaired.take() {
            self.pairing.add(time, &process.stack(&unwound), python);
        }
    }

    pub fn read(&mut self, tid: u32, task: &mut Task, process: &mut Process, hertz: f64, time: Nanos) {
        if self.armed || time < self.next_reading || process.interpreter().is_none() {
            return;
        }
        let interval = (SECOND as f64 * READING_COST / (hertz * (1.0 - NATIVE_SHARE))) as Nanos;
        self.next_reading = self.next_reading.max(time.saturating_sub(interval)).saturating_add(interval);
        // The frames are the last thing that a reading fetches, so the sample comes after it.
        let Some(python) = process.python_frames(tid) else { return };
        match &self.event {
            Some(event) => event.once_more(),
            None => self.event = Event::once(tid, AT_ONCE).ok(),
        }
        self.armed = self.event.is_some();
        // If the thread has fallen asleep meanwhile, the sample will show what follows the sleep.
        self.unpaired = (task.look() == Look::Awake).then_some((time, python));
        self.readings += 1;
    }

    pub fn stop(&mut self) {
        (self.event, self.armed, self.unpaired) = (None, false, None);
    }
}
