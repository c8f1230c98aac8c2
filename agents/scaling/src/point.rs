//! The repeats of one point, taken together.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rankscope_logp::{Estimate, student_t};
use rankscope_report::scaling::{FunctionTime, LossKind};

use crate::Run;
use crate::account::{Account, Key, Measure};
use crate::helpers::Helpers;

/// Work that needs a core for less than this part of its time is sleep, with its wake-ups.
const AWAKE: f64 = 0.25;
/// Too many threads for the cores leave at least this part of the work in the run queue.
const CROWDED: f64 = 0.05;

pub struct Point<'a> {
    /// At least one.
    pub runs: Vec<&'a Run>,
    accounts: Vec<Account>,
    /// The usual time of a run, which one slow run does not move.
    pub seconds: f64,
    pub margin: f64,
    /// In seconds of one processor. They add up to the cost.
    pub entries: BTreeMap<Key, Measure>,
}

impl<'a> Point<'a> {
    pub fn of(runs: Vec<&'a Run>, base: &Run, helpers: &Helpers, per_iteration: bool) -> Self {
        let account = |run: &&Run| Account::of(run, base, helpers, run.seconds(per_iteration).unwrap_or(0.0));
        let accounts = runs.iter().map(account).collect_vec();
        let times = accounts.iter().map(|account| account.seconds).collect_vec();
        let (seconds, margin) = (Estimate::of(&times).value, margin_of_mean(&times).unwrap_or(0.0));
        let mut point = Self { runs, accounts, seconds, margin, entries: BTreeMap::new() };
        let keys: BTreeSet<&Key> = point.accounts.iter().flat_map(|account| account.entries.keys()).collect();
        point.entries = keys.into_iter().map(|key| (key.clone(), point.entry(key))).collect();
        point
    }

    fn entry(&self, key: &Key) -> Measure {
        let share = |account: &Account| account.entries.get(key).copied().unwrap_or_default();
        let times = self.accounts.iter().map(|account| share(account).value * account.seconds).collect_vec();
        let margin = margin_of_mean(&times).unwrap_or(share(&self.accounts[0]).margin * self.seconds);
        Measure {
            value: self.mean(|account| share(account).value) * self.cost(),
            margin: margin * self.run().processors() as f64,
        }
    }

    fn mean(&self, value: impl Fn(&Account) -> f64) -> f64 {
        self.accounts.iter().map(value).sum::<f64>() / self.accounts.len() as f64
    }

    pub fn run(&self) -> &'a Run {
        self.runs[0]
    }

    pub fn cost(&self) -> f64 {
        self.seconds * self.run().processors() as f64
    }

    /// The share of all entries of one kind.
    pub fn share(&self, kind: LossKind) -> Measure {
        let entries = self.entries.iter().filter(|(key, _)| key.0 == kind).map(|(_, entry)| entry);
        let (value, margin) =
            entries.fold((0.0, 0.0_f64), |sum, entry| (sum.0 + entry.value, sum.1.hypot(entry.margin)));
        Measure { value: value / self.cost(), margin: margin / self.cost() }
    }

    /// The seconds of one processor for which a function needed a core.
    pub fn computing(&self, function: &str) -> f64 {
        self.mean(|account| account.computing.get(function).copied().unwrap_or(0.0)) * self.cost()
    }

    pub fn working_functions(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().filter(|key| key.0 == LossKind::ExtraWork).map(|key| key.1.as_str())
    }

    /// The part of its work that was spent waiting for a core.
    pub fn queued(&self) -> f64 {
        self.mean(|account| account.queued) / self.mean(Account::work).max(f64::MIN_POSITIVE)
    }

    /// Ranks that sleep need no core, nor do those that only poll in MPI. Ranks that a launcher
    /// has bound to too few cores have no more than those.
    pub fn is_oversubscribed(&self) -> bool {
        let (run, work) = (self.run(), self.mean(Account::work));
        let awake = self.mean(|account| account.computing.values().sum()) / work.max(f64::MIN_POSITIVE);
        let too_many = awake * run.processors() as f64 > f64::from(run.ledger().cores);
        let is_bound = run.report.findings.iter().any(|finding| finding.property == "bad-binding");
        awake >= AWAKE && self.queued() >= CROWDED && (too_many || is_bound)
    }

    pub fn repeats(&self) -> Vec<f64> {
        self.accounts.iter().map(|account| account.seconds).collect()
    }

    pub fn functions(&self) -> Vec<FunctionTime> {
        let places: BTreeSet<&String> =
            self.accounts.iter().flat_map(|account| account.places.keys()).collect();
        let times = places.into_iter().map(|place| {
            let seconds =
                |account: &Account| account.places.get(place).map_or(0.0, |share| share * account.seconds);
            FunctionTime { function: place.clone(), seconds: self.accounts.iter().map(seconds).collect() }
        });
        let total = |time: &FunctionTime| time.seconds.iter().sum::<f64>();
        times.sorted_by(|a, b| total(b).total_cmp(&total(a))).collect()
    }
}

fn margin_of_mean(values: &[f64]) -> Option<f64> {
    let (count, freedom) = (values.len() as f64, values.len().checked_sub(1).filter(|&freedom| freedom > 0)?);
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / freedom as f64;
    Some(student_t(freedom) * (variance / count).sqrt())
}
