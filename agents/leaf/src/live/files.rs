//! Keeps one rank's probe on file calls within its part of the budget.
//!
//! Each step gives the probe credit, from which it pays for every call. If that runs out it counts
//! no more. Its slots are restored once passing calls on has cost as much as doing that does.

use rankscope_analysis::budget::{EVENT_COST, FOR_FILES};
use rankscope_data::{FileCalls, MILLISECOND, Nanos, SECOND};
use rankscope_link::Link;
use rankscope_tree::now;

use super::expense::since;

/// What patching or restoring the slots takes from a core of the job.
const SWITCHING: i64 = MILLISECOND as i64;
/// How long the probe stays off after that.
const REST: Nanos = 5 * SECOND;

#[derive(Debug, Default)]
pub struct FileProbe {
    is_on: bool,
    was_used: bool,
    /// All the credit of this search, less what was taken back.
    granted: i64,
    ran_out: bool,
    rests_until: Nanos,
    overflowed: bool,
    /// The probe's totals when it was last read, and when this search began.
    latest: FileCalls,
    earlier: FileCalls,
}

impl FileProbe {
    pub fn was_used(&self) -> bool {
        self.was_used
    }

    /// `events` is how many recorded MPI calls the step could pay for.
    pub fn switch(&mut self, link: &mut Link, wanted: bool, events: u64) {
        if !wanted || now() < self.rests_until {
            return self.stop(link);
        }
        let credit = (FOR_FILES * events as f64 * EVENT_COST) as Nanos;
        let more = credit.saturating_add_signed(link.file_credit().saturating_neg());
        link.count_file_calls(more);
        (self.is_on, self.was_used) = (true, true);
        self.granted = self.granted.saturating_add_unsigned(more);
    }

    fn stop(&mut self, link: &mut Link) {
        if std::mem::take(&mut self.is_on) {
            self.granted = self.granted.saturating_sub(link.stop_file_calls());
        }
    }

    pub fn poll(&mut self, link: &mut Link) {
        self.ran_out |= self.is_on && link.file_credit() <= 0;
        if self.is_on && link.file_credit() <= -SWITCHING {
            self.stop(link);
            (self.granted, self.rests_until) = (self.granted.saturating_add(2 * SWITCHING), now() + REST);
        }
    }

    /// For a new search, whose totals begin at zero.
    pub fn reset(&mut self, link: &mut Link) {
        self.stop(link);
        let latest = std::mem::take(&mut self.latest);
        *self = Self { earlier: latest.clone(), latest, ..Self::default() };
    }

    /// The time that the probe has taken from the rank in this search.
    pub fn spent(&self, link: &Link) -> Nanos {
        self.granted.saturating_sub(link.file_credit()).max(0) as Nanos
    }

    /// This search's part of the probe's totals.
    pub fn review(&mut self, (calls, overflow): (FileCalls, u64)) -> FileCalls {
        (self.latest, self.overflowed) = (calls, overflow > 0);
        let earlier = |key| self.earlier.get(key).copied().unwrap_or_default();
        self.latest.iter().map(|(key, &totals)| (key.clone(), since(earlier(key), totals))).collect()
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let ran_out = "File calls were too frequent to count them all within the budget, so their totals are \
                       those of a part of the time. A larger `--budget` counts more.";
        let full = "The table of file calls was full, so their totals lack some.";
        [(self.ran_out, ran_out), (self.overflowed, full)]
            .into_iter()
            .filter(|note| note.0)
            .map(|note| note.1.to_owned())
    }
}
