//! One run's time by function and by kind of wait, in shares that add up to 1.

use std::collections::BTreeMap;

use rankscope_report::ledger::Work;
use rankscope_report::scaling::LossKind;

use crate::helpers::{Helpers, UNKNOWN};
use crate::{Run, kinds};

pub const OPENMP: &str = "(OpenMP)";
/// More work without a stack than this part is listed as unknown.
const MOST_UNSEEN: f64 = 0.25;
/// Fewer samples a second than a thread gets in a run that is short enough for them to matter.
const LEAST_HERTZ: f64 = 100.0;

/// A function's work is entered as [`LossKind::ExtraWork`], which is what any growth of it is.
pub type Key = (LossKind, String);

/// A value, with half the width of its 95% interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    pub value: f64,
    pub margin: f64,
}

#[derive(Default)]
pub struct Account {
    pub seconds: f64,
    pub entries: BTreeMap<Key, Measure>,
    /// By function, MPI call or [`OPENMP`].
    pub places: BTreeMap<String, f64>,
    /// The shares of work that needed a core, by function; and of all that which had none.
    pub computing: BTreeMap<String, f64>,
    pub queued: f64,
}

impl Account {
    pub fn of(run: &Run, base: &Run, helpers: &Helpers, seconds: f64) -> Self {
        let ledger = run.ledger();
        let shares =
            ledger.work.iter().map(|work| work.share).chain(ledger.waits.iter().map(|wait| wait.share));
        // Threads that the program was given and never made idle as workers do in serial code.
        let used = (f64::from(run.report.job.threads.max(1)) / f64::from(run.threads())).min(1.0);
        let scale = used / shares.sum::<f64>().max(f64::MIN_POSITIVE);
        let all_work: f64 = ledger.work.iter().map(|work| work.share).sum();
        let mut account = Self { seconds, ..Self::default() };
        // Sleeps that end before their stack is read are taken to be like the others.
        let is_unseen = |work: &&Work| work.path == [UNKNOWN];
        let unseen: f64 = ledger.work.iter().filter(is_unseen).map(|work| work.share).sum();
        let unseen = if unseen < MOST_UNSEEN * all_work { unseen } else { 0.0 };
        // Phases make batches differ, which leaves no doubt about a run that was seen whole.
        let samples = ledger.run_seconds.map(|seconds| seconds * LEAST_HERTZ * run.processors() as f64);
        let doubt = |share: f64, margin: f64| {
            samples.map_or(margin, |samples| {
                margin.min(1.96 * (share * (1.0 - share).max(0.0) / samples).sqrt())
            })
        };
        for work in ledger.work.iter().filter(|work| unseen == 0.0 || !is_unseen(work)) {
            let part = work.share / (all_work - unseen);
            let (function, share) = (helpers.owner(&work.path), part * all_work * scale);
            account.enter(LossKind::ExtraWork, function, function, share, doubt(share, work.margin * scale));
            *account.computing.entry(function.to_owned()).or_default() += share * (1.0 - work.asleep);
            account.queued += share * work.queued;
            account.enter(LossKind::LoadImbalance, function, OPENMP, (1.0 - used) * part, 0.0);
        }
        for (kind, function, wait, part) in kinds::divide(run, base, helpers) {
            let place = if wait.property.starts_with("omp-") { OPENMP } else { &wait.site.call };
            let share = wait.share * part * scale;
            account.enter(kind, function, place, share, doubt(share, wait.margin * part * scale));
        }
        account
    }

    fn enter(&mut self, kind: LossKind, function: &str, place: &str, share: f64, margin: f64) {
        if share > 0.0 {
            let entry = self.entries.entry((kind, function.to_owned())).or_default();
            *entry = Measure { value: entry.value + share, margin: entry.margin.hypot(margin) };
            *self.places.entry(place.to_owned()).or_default() += share;
        }
    }

    pub fn work(&self) -> f64 {
        let work = self.entries.iter().filter(|(key, _)| key.0 == LossKind::ExtraWork);
        work.map(|(_, share)| share.value).sum()
    }
}
