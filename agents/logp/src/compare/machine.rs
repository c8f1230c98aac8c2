//! How much of a slowdown the controls put down to the machine.

use rankscope_report::network::Controls;

use super::Shift;
use crate::Estimate;

/// A control must change by this much, and beyond its intervals, to count as having moved.
const COPY_MOVED: f64 = 0.05;
const HANDOVER_MOVED: f64 = 0.25;
/// Larger messages come from main memory, wherever the two cores are.
const CACHED_BYTES: u64 = 64 << 20;

pub struct Drift {
    pub copy: Option<Control>,
    pub handover: Option<Control>,
    pub(super) second_library: Option<Vec<Shift>>,
}

#[derive(Clone, Copy)]
pub struct Control {
    pub old: Estimate,
    pub new: Estimate,
    least_movement: f64,
}

impl Control {
    fn new(old: (f64, f64), new: (f64, f64), least_movement: f64) -> Option<Self> {
        let [old, new] = [old, new].map(|(value, error)| Estimate { value, error });
        (old.value > 0.0 && new.value > 0.0).then_some(Self { old, new, least_movement })
    }

    /// The logarithm of the ratio of its times; 0 if it held still.
    pub fn movement(self) -> f64 {
        let change = (self.new.value / self.old.value).ln();
        let noise = self.old.relative_error().hypot(self.new.relative_error());
        if change.abs() > self.least_movement.max(noise) { change } else { 0.0 }
    }
}

impl Drift {
    pub(super) fn new(old: &Controls, new: &Controls, second_library: Option<Vec<Shift>>) -> Self {
        let copy = |controls: &Controls| (controls.copy_per_byte_s, controls.copy_per_byte_error_s);
        let handover = |controls: &Controls| (controls.handover_s, controls.handover_error_s);
        Self {
            copy: Control::new(copy(old), copy(new), COPY_MOVED),
            handover: Control::new(handover(old), handover(new), HANDOVER_MOVED),
            second_library,
        }
    }

    /// The largest slowdown of a control that bears on this size, as a logarithm.
    pub(super) fn explains(&self, bytes: u64) -> f64 {
        let copy = self.copy.map_or(0.0, Control::movement);
        // Closer cores can also be slower, since they share one cache.
        let placement = self.handover.filter(|_| bytes <= CACHED_BYTES).map_or(0.0, |it| it.movement().abs());
        copy.max(placement).max(self.second_library_at(bytes).unwrap_or(0.0))
    }

    /// How much of a slowdown a faster machine hides. Only between ranks that share memory is a
    /// large message's time that of a copy.
    pub(super) fn hides(&self, bytes: u64) -> f64 {
        let copy = self.copy.filter(|_| self.handover.is_some() && bytes > CACHED_BYTES);
        copy.map_or(0.0, |copy| (-copy.movement()).max(0.0))
    }

    /// The second library's change at the nearest size, if that is within a factor of two.
    pub(super) fn second_library_at(&self, bytes: u64) -> Option<f64> {
        let shifts = self.second_library.as_ref()?;
        let next = shifts.partition_point(|shift| shift.bytes < bytes);
        let around = shifts[next.saturating_sub(1)..].iter().take(2);
        let nearest = around.min_by_key(|shift| shift.bytes.abs_diff(bytes))?;
        (nearest.bytes.max(bytes) / 2 <= nearest.bytes.min(bytes)).then(|| nearest.change())
    }

    pub(super) fn lacks_second_library(&self) -> bool {
        self.second_library.as_ref().is_some_and(Vec::is_empty)
    }
}
