//! Repeated samples of one quantity.

use rankscope_logp::Estimate;

/// Handover times this far apart come from different placements of the two ranks.
const OTHER_PLACEMENT: f64 = 1.7;

/// Each sample is kept with the handover time at its moment. The scheduler or a hypervisor can move
/// a rank to a core with other caches mid-run, and a blend of the two would describe neither.
#[derive(Default)]
pub struct Series(Vec<(f64, f64)>);

impl Series {
    pub fn push(&mut self, seconds: f64, handover_s: f64) {
        self.0.push((seconds, handover_s));
    }

    pub fn count(&self, handover_s: f64) -> usize {
        self.placed_like(handover_s).len()
    }

    /// From the samples of this placement, if there are enough of them.
    pub fn estimate(&self, handover_s: f64) -> Estimate {
        let like = self.placed_like(handover_s);
        Estimate::of(&if like.len() >= 2 {
            like
        } else {
            self.0.iter().map(|(seconds, _)| *seconds).collect()
        })
    }

    /// The handover time of the placement in which most samples were taken.
    pub fn prevailing(&self) -> f64 {
        let mut handovers: Vec<f64> = self.0.iter().map(|(_, handover_s)| *handover_s).collect();
        handovers.sort_by(f64::total_cmp);
        handovers.get(handovers.len() / 2).copied().unwrap_or_default()
    }

    fn placed_like(&self, handover_s: f64) -> Vec<f64> {
        let is_like = |own: f64| own.max(handover_s) <= OTHER_PLACEMENT * own.min(handover_s);
        self.0.iter().filter(|(_, own)| is_like(*own)).map(|(seconds, _)| *seconds).collect()
    }
}
