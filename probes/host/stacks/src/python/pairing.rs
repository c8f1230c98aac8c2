//! Puts Python frames on a running thread's native samples.
//!
//! Python's frames can be read only now, while samples are milliseconds old. So each reading is
//! paired with a sample taken within microseconds of it, and every other sample borrows from the
//! nearest pair whose native stack was doing the same.

use std::sync::Arc;

use rankscope_data::{Activity, CodeAddress, Nanos, Sample, Stack, ThreadState};
use rustc_hash::FxHashMap;

use crate::Modules;
use crate::timeline::Axis;

/// The activity, the call unless it is incidental, and where Python entered native code.
type Doing = (Activity, Option<Arc<str>>, Option<CodeAddress>);

fn doing(stack: &Stack) -> Doing {
    let callee = stack.callee.clone().filter(|_| stack.activity != Activity::User);
    (stack.activity, callee, stack.frames.last().copied())
}

#[derive(Default)]
pub struct Pairing {
    pairs: FxHashMap<Doing, Axis<Vec<CodeAddress>>>,
}

impl Pairing {
    pub fn add(&mut self, time: Nanos, native: &Stack, python: Vec<CodeAddress>) {
        self.pairs.entry(doing(native)).or_default().mark(time, python);
    }

    /// Sleeps are left alone: their frames were read while they lasted.
    pub fn complete(&mut self, samples: &mut [Sample], modules: &Modules) {
        for sample in samples.iter_mut().filter(|sample| sample.state != ThreadState::Blocked) {
            let pairs = self.pairs.get(&doing(&sample.stack));
            if let Some(python) = pairs.and_then(|pairs| pairs.nearest(sample.at)) {
                sample.stack = modules.intern(super::under(&sample.stack, python));
            }
        }
        self.pairs.values_mut().for_each(Axis::trim);
    }
}
