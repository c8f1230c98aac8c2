//! A hook joins a wrapper to the function that it calls. It is never changed or taken back,
//! because a program may hold its stub's address for ever.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rankscope_contract::{FUNCTIONS, SiteKey};

use super::Wrapping;
use crate::machine;
use crate::memory::HEADER;

pub const HOOK_COUNT: usize = 2048;

// SAFETY: a hook consists of atomic integers.
pub static HOOKS: [Hook; HOOK_COUNT] = unsafe { std::mem::zeroed() };

#[repr(C, align(32))]
pub struct Hook {
    /// First, because the stub jumps through it.
    entry: AtomicUsize,
    target: AtomicUsize,
    /// A [`SiteKey`] with the function alone, which is never 0.
    function: AtomicUsize,
    detail: AtomicUsize,
}

impl Hook {
    pub const TARGET_AT: usize = std::mem::offset_of!(Self, target);
    pub const FUNCTION_AT: usize = std::mem::offset_of!(Self, function);

    pub fn behind(address: usize) -> Option<&'static Hook> {
        HOOKS.get(machine::stub_index(address)?)
    }

    /// The stub of the one hook that belongs to no slot.
    pub fn unnamed(entry: usize, target: usize) -> usize {
        HOOKS[0].fill(entry, target, FUNCTIONS - 1, 0);
        machine::stub(0)
    }

    pub fn entry(&self) -> usize {
        self.entry.load(Relaxed)
    }

    #[inline(always)]
    pub fn target(&self) -> usize {
        self.target.load(Relaxed)
    }

    #[inline(always)]
    pub fn key(&self, return_address: u64) -> SiteKey {
        SiteKey(self.function.load(Relaxed) as u64 | return_address)
    }

    #[inline(always)]
    pub fn detail(&self) -> usize {
        self.detail.load(Relaxed)
    }

    fn fill(&self, entry: usize, target: usize, function: usize, detail: usize) {
        self.target.store(target, Relaxed);
        self.function.store(SiteKey::of_function(function).0 as usize, Relaxed);
        self.detail.store(detail, Relaxed);
        self.entry.store(entry, Release);
    }
}

/// Hands out hooks, and the same one again for the same need.
#[derive(Default)]
pub struct Hooks {
    functions: BTreeMap<&'static str, usize>,
    by_need: BTreeMap<[usize; 3], usize>,
}

impl Hooks {
    pub fn stub(&mut self, wrapping: &Wrapping, target: usize) -> Option<usize> {
        let function = self.function(wrapping.name)?;
        let need = [wrapping.entry, target, function];
        if !self.by_need.contains_key(&need) {
            let index = self.by_need.len() + 1;
            HOOKS.get(index)?.fill(wrapping.entry, target, function, wrapping.detail);
            self.by_need.insert(need, index);
        }
        self.by_need.get(&need).copied().map(machine::stub)
    }

    fn function(&mut self, name: &'static str) -> Option<usize> {
        if !self.functions.contains_key(name) {
            let index = self.functions.len() + 1;
            HEADER.functions.get(index)?.set(name.as_bytes());
            self.functions.insert(name, index);
        }
        self.functions.get(name).copied()
    }
}
