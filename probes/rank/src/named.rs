//! Functions that the agent names, of which nothing else is known.
//!
//! Their wrapper counts and jumps. Timing them would take a frame or a changed return address,
//! and neither is safe with every signature, with `setjmp` or with functions that look at their caller.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Release;

use rankscope_contract::{NamedFunction, family, slot};

use crate::machine;
use crate::memory::MEASUREMENTS;
use crate::slots::{Catalogue, Import, Module, Wrapping};

pub struct NamedFunctions;

struct Names {
    wanted: Vec<(&'static str, &'static NamedFunction)>,
    /// Hooks keep their names for ever, so each is allocated once.
    ever: BTreeSet<&'static str>,
}

static NAMES: Mutex<Names> = Mutex::new(Names { wanted: Vec::new(), ever: BTreeSet::new() });

impl Catalogue for NamedFunctions {
    fn prepare(&self) {
        let Ok(mut names) = NAMES.lock() else { return };
        names.wanted.clear();
        for function in &MEASUREMENTS.named.functions {
            let Some(symbol) = function.symbol.get() else { break };
            let name = names.ever.get(symbol.as_str()).copied().unwrap_or_else(|| symbol.leak());
            names.ever.insert(name);
            names.wanted.push((name, function));
        }
    }

    fn find(&self, _: &Module, symbol: &str) -> Option<Wrapping> {
        let (name, _) = wanted(symbol)?;
        Some(Wrapping { name, families: family::NAMED, entry: machine::counting_entry(), detail: 0 })
    }

    fn toggled(&self, _: u32) {}
}

fn wanted(symbol: &str) -> Option<(&'static str, &'static NamedFunction)> {
    NAMES.lock().ok()?.wanted.iter().copied().find(|&(name, _)| name == symbol)
}

/// Whether the program cannot tell if this slot is patched. Only the loader knows which of
/// several definitions or versions an unbound slot will get, so that one waits for the next request.
pub fn may_patch(module: &Module, import: &Import, name: &str) -> bool {
    let state = if module.is_unbound(import) {
        slot::UNBOUND
    } else if import.value != 0 && module.only_calls_through(import) {
        slot::PATCHED
    } else {
        slot::READ
    };
    if let Some((_, function)) = wanted(name) {
        function.slots.fetch_or(state, Release);
    }
    state == slot::PATCHED
}
