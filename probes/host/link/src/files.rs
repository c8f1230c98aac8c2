//! The agent's side of the probe on file calls.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rankscope_contract::{FileId, SiteKey, family};
use rankscope_data::{FileCalls, Nanos};

use crate::clock::nanos_per_tick;
use crate::link::name_key;
use crate::{Link, Locate};

impl Link {
    /// Patches the slots, and lets the probe take this much more of the rank's time.
    pub fn count_file_calls(&mut self, credit: Nanos) {
        let log = &self.memory.measurements.files;
        log.credit.0.fetch_add(credit as i64, Relaxed);
        // While the probe had no credit, descriptors may have been closed and given out again.
        log.descriptors.iter().for_each(|descriptor| descriptor.store(0, Relaxed));
        self.set_local(family::FILES, true);
    }

    /// Below zero once the probe has stopped counting, by what it has cost since.
    pub fn file_credit(&self) -> i64 {
        self.memory.measurements.files.credit.0.load(Relaxed)
    }

    /// Restores the slots, and gives the credit that was left.
    pub fn stop_file_calls(&mut self) -> i64 {
        self.set_local(family::FILES, false);
        self.memory.measurements.files.credit.0.swap(0, Relaxed)
    }

    /// Since the analysis began, and the number of calls that found no room. A call counts at its end.
    pub fn file_calls(&self, locate: Locate) -> (FileCalls, u64) {
        let (log, mut calls) = (&self.memory.measurements.files, FileCalls::new());
        for row in &log.rows {
            let Some(site) = name_key(&self.memory, SiteKey(row.site.load(Acquire)), locate) else {
                continue;
            };
            let path = FileId(row.file.get() as u16).path(log).and_then(|path| path.get());
            let totals = calls.entry((site, path.unwrap_or_default().into())).or_default();
            let nanos = (row.ticks.load(Relaxed) as f64 * nanos_per_tick()) as Nanos;
            totals.count = totals.count.saturating_add(row.count.load(Relaxed));
            totals.bytes = totals.bytes.saturating_add(row.bytes.load(Relaxed));
            totals.nanos = totals.nanos.saturating_add(nanos);
        }
        (calls, log.overflowed.load(Relaxed))
    }
}
