//! How a run's time divides among its functions. They are known by name alone, so that moved
//! lines and files do not matter.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::{Location, Report};

use crate::{FunctionChange, Timing};

/// Standard errors in half a 95% interval from the usual number of batches.
pub const REACH: f64 = 2.1;

#[derive(Clone, Debug, Default)]
pub struct Share {
    pub location: Location,
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Shares {
    pub functions: BTreeMap<String, Share>,
    /// The share of all functions, those too slight to be listed included. The rest is waiting.
    pub computing: f64,
}

impl Shares {
    pub fn of_job(report: &Report) -> Self {
        let mut shares = Self::default();
        let hot = &report.profile.functions;
        match report.pace.as_ref().filter(|pace| !pace.functions.is_empty()) {
            Some(pace) => {
                let places: BTreeMap<_, _> =
                    hot.iter().rev().map(|hot| (&hot.location.function, &hot.location)).collect();
                for each in &pace.functions {
                    let place = places.get(&each.function).copied().cloned().unwrap_or_default();
                    shares.add(
                        Location { function: each.function.clone(), ..place },
                        each.share,
                        each.margin / REACH,
                    );
                }
            }
            None => {
                hot.iter().for_each(|hot| shares.add(hot.location.clone(), hot.share, hot.margin / REACH))
            }
        }
        let listed: f64 = hot.iter().map(|hot| hot.share).sum();
        shares.computing += (report.time.user + report.time.io - listed).max(0.0);
        shares
    }

    pub fn add(&mut self, location: Location, value: f64, error: f64) {
        let location = nameless_as_one(location);
        let share = self.functions.entry(location.function.clone());
        let share = share.or_insert(Share { location, ..Share::default() });
        (share.value, share.error) = (share.value + value, share.error.hypot(error));
        self.computing += value;
    }

    pub fn of(&self, function: &str) -> (f64, f64) {
        self.functions.get(function).map_or((0.0, 0.0), |share| (share.value, share.error))
    }
}

/// Stripped code is named by addresses, which move with every build.
pub fn nameless_as_one(location: Location) -> Location {
    match location.function.rsplit_once("+0x") {
        Some((module, _)) => {
            Location { function: format!("unnamed code of {module}"), ..Location::default() }
        }
        None => location,
    }
}

/// Every function of either run, once.
pub fn names(shares: &[Shares; 2]) -> impl Iterator<Item = &String> {
    shares[0].functions.keys().merge(shares[1].functions.keys()).dedup()
}

pub fn changes(shares: &[Shares; 2], timing: Option<Timing>) -> Vec<FunctionChange> {
    let changes = names(shares).map(|name| FunctionChange {
        location: shares[1]
            .functions
            .get(name)
            .unwrap_or_else(|| &shares[0].functions[name])
            .location
            .clone(),
        shares: shares.each_ref().map(|shares| shares.of(name).0),
    });
    let ratio = 1.0 + timing.map_or(0.0, |timing| timing.change());
    let growth = |change: &FunctionChange| change.shares[1] * ratio - change.shares[0];
    changes.sorted_by(|a, b| growth(b).total_cmp(&growth(a))).collect()
}
