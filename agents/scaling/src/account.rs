//! One run's time by function and by kind of wait, in shares that add up to 1.

use std::collections::BTreeMap;

use rankscope_report::scaling::LossKind;

use crate::helpers::Helpers;
use crate::{Run, kinds};

pub const OPENMP: &str = "(OpenMP)";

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
        for work in &ledger.work {
            let (function, share) = (helpers.owner(&work.path), work.share * scale);
            account.enter(LossKind::ExtraWork, function, function, share, work.margin * scale);
            *account.computing.entry(function.to_owned()).or_default() += share * (1.0 - work.asleep);
            account.queued += share * work.queued;
            account.enter(
                LossKind::LoadImbalance,
                function,
                OPENMP,
                (1.0 - used) * work.share / all_work,
                0.0,
            );
        }
        for (kind, function, wait, part) in kinds::divide(run, base, helpers) {
            let place = if wait.property.starts_with("omp-") { OPENMP } else { &wait.site.call };
            account.enter(kind, function, place, wait.share * part * scale, wait.margin * part * scale);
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
