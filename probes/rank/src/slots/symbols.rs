//! Finds the address that the loader would give a symbol.
//!
//! `dlopen` is never used for that: it can run a library's constructors again while the program
//! exits, and its `dlclose` can run destructors on the wrong thread.

use std::ffi::CStr;

use super::module::{Module, with_modules};

const DT_HASH: u64 = 4;
const DT_GNU_HASH: u64 = 0x6fff_fef5;

/// Returns once every `dlopen` that was under way has finished, since `dlsym` takes the same lock.
pub fn wait_for_loader() {
    global(c"malloc");
}

fn global(symbol: &CStr) -> Option<usize> {
    // SAFETY: the name is a C string. Reading the error clears it for the program.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) as usize;
        libc::dlerror();
        (address != 0).then_some(address)
    }
}

/// The definition in the global scope or else, as in Python, the only one in a private scope.
pub fn lookup(symbol: &CStr) -> Option<usize> {
    let global = global(symbol);
    with_modules(|modules, _| {
        let mut definitions = modules.iter().filter_map(|module| module.definition(symbol));
        let executable = modules.first()?;
        match global {
            // An executable that takes a function's address answers with its own PLT entry, which
            // jumps through the very slot that is to be patched.
            Some(address) if executable.contains(address) => definitions.next(),
            Some(address) => Some(address),
            None => definitions.next().filter(|_| definitions.next().is_none()),
        }
    })
}

/// As [`lookup`], if the definition is in the same library as that of `other`.
pub fn lookup_beside(symbol: &CStr, other: &CStr) -> Option<usize> {
    let (address, other) = (lookup(symbol)?, lookup(other)?);
    with_modules(|modules, _| modules.iter().any(|module| module.contains(address) && module.contains(other)))
        .then_some(address)
}

/// The first definition in a library that was loaded after the probe, in whichever scope.
pub fn next_definition(symbol: &CStr) -> Option<usize> {
    with_modules(|modules, _| {
        let mut later = modules.iter().skip_while(|module| !module.is_the_probe()).skip(1);
        later.find_map(|module| module.definition(symbol))
    })
}

impl Module<'_> {
    fn definition(&self, name: &CStr) -> Option<usize> {
        let word = |table: usize, index: u32| {
            // SAFETY: indexes follow the layout of the hash tables, which the loader relies on too.
            unsafe { *(table as *const u32).add(index as usize) }
        };
        let defined_at = |index| {
            // SAFETY: the index comes from this module's hash table.
            let (symbol, definition) = unsafe { self.symbol(index) };
            definition.filter(|_| symbol == name)
        };
        let Some(table) = self.table(DT_GNU_HASH) else {
            return (0..word(self.table(DT_HASH)?, 1)).find_map(defined_at);
        };
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let (bucket_count, first_symbol, buckets) = (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
        let mut index = word(table, buckets + hash.checked_rem(bucket_count)?);
        while index != 0 {
            if let Some(address) = defined_at(index) {
                return Some(address);
            }
            let ends_chain = word(table, buckets + bucket_count + index - first_symbol) & 1 != 0;
            index = if ends_chain { 0 } else { index + 1 };
        }
        None
    }
}
