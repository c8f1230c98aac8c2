//! The probe on named functions.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rankscope_contract::{SiteKey, family, slot};
use rankscope_data::Site;

use crate::link::name_key;
use crate::{Link, Locate};

/// Why some or all of a function's calls are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncounted {
    NotImported,
    /// It has not been called yet. Its slot is patched when it is next asked for after that.
    NotCalledYet,
    AddressTaken,
}

impl Link {
    /// Counts the calls of these functions, and of no others.
    pub fn count_functions(&mut self, symbols: &[&str]) {
        if !symbols.is_empty() {
            for (index, function) in self.memory.measurements.named.functions.iter().enumerate() {
                let symbol = symbols.get(index).copied();
                if function.symbol.get().as_deref() != symbol {
                    function.symbol.set(symbol.unwrap_or_default().as_bytes());
                    function.slots.store(0, Relaxed);
                }
            }
            self.ask_again();
        }
        self.set_local(family::NAMED, !symbols.is_empty());
    }

    /// Since the analysis began, and the number of calls that found no room in the table.
    pub fn function_counts(&self, locate: Locate) -> (BTreeMap<Site, u64>, u64) {
        let named = &self.memory.measurements.named;
        let mut counts = BTreeMap::<Site, u64>::new();
        for counter in &named.counters {
            let Some(site) = name_key(&self.memory, SiteKey(counter.key.load(Acquire)), locate) else {
                continue;
            };
            let count = counts.entry(site).or_default();
            *count = count.saturating_add(counter.count.load(Relaxed));
        }
        (counts, named.overflow.count.load(Relaxed))
    }

    /// Of the functions that were last asked for.
    pub fn uncounted_functions(&self) -> Vec<(String, Uncounted)> {
        let functions = self.memory.measurements.named.functions.iter().filter_map(|function| {
            let why = match function.slots.load(Acquire) {
                0 => Uncounted::NotImported,
                slot::UNBOUND => Uncounted::NotCalledYet,
                slots if slots & slot::READ != 0 => Uncounted::AddressTaken,
                _ => return None,
            };
            Some((function.symbol.get()?, why))
        });
        functions.collect()
    }
}
