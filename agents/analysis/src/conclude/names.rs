//! Turns addresses into the user's own functions and lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{CodeAddress, Stack, Symbol};
use rankscope_report::Location;

/// Each address's symbols, innermost inlined frame first; none if no agent could name it.
#[derive(Debug, Default)]
pub struct Names(pub BTreeMap<CodeAddress, Arc<[Symbol]>>);

impl Names {
    fn symbols(&self, address: CodeAddress) -> &[Symbol] {
        self.0.get(&address).map_or(&[], |symbols| symbols)
    }

    /// The user's frames of a stack, innermost first, with inlined ones.
    pub fn path(&self, frames: &[CodeAddress]) -> impl Iterator<Item = Location> {
        frames[self.nameless_frames(frames)..].iter().flat_map(|&address| {
            let own = self.symbols(address).iter().filter(|symbol| !symbol.runtime);
            own.map(move |symbol| location(symbol, address))
        })
    }

    /// A stripped library still names the function through which it was entered, which says more
    /// than an address inside it. This counts the frames below that one.
    fn nameless_frames(&self, frames: &[CodeAddress]) -> usize {
        let is_named = |&address: &CodeAddress| {
            self.symbols(address)
                .first()
                .is_some_and(|symbol| !symbol.function.starts_with(&format!("{}+0x", symbol.module)))
        };
        let in_library = |address: &&CodeAddress| {
            address.module == frames[0].module
                && self.symbols(**address).first().is_some_and(|symbol| symbol.module.contains(".so"))
        };
        frames.iter().take_while(in_library).position(is_named).unwrap_or(0)
    }

    /// The innermost of the user's frames, or else whatever is known of the innermost one.
    pub fn place(&self, frames: &[CodeAddress]) -> Location {
        let any =
            || frames.first().and_then(|&address| Some(location(self.symbols(address).first()?, address)));
        let unknown = || Location { function: UNKNOWN.to_owned(), ..Location::default() };
        self.path(frames).next().or_else(any).unwrap_or_else(unknown)
    }

    /// The line of the innermost loop in any of these frames, and the calls through which its function
    /// was inlined. A loop in an inlined header of the language belongs to the line that uses it.
    pub fn innermost_loop(&self, frames: &[CodeAddress]) -> Option<Vec<Location>> {
        frames.iter().find_map(|&address| {
            let symbols = self.symbols(address);
            let (index, found) =
                symbols.iter().enumerate().find_map(|(index, symbol)| Some((index, symbol.in_loop?)))?;
            let repeating = Symbol { line: found.line, ..symbols[index].clone() };
            let own = [&repeating].into_iter().chain(&symbols[index + 1..]).filter(|symbol| !symbol.runtime);
            let own = own.map(|symbol| location(symbol, CodeAddress { offset: found.offset, ..address }));
            Some(own.collect::<Vec<_>>()).filter(|own| !own.is_empty())
        })
    }

    pub fn is_users(&self, address: CodeAddress) -> bool {
        self.symbols(address).iter().any(|symbol| !symbol.runtime)
    }

    pub fn callers(&self, stack: &Stack) -> Vec<Location> {
        self.path(&stack.frames).skip(1).collect()
    }
}

pub const UNKNOWN: &str = "(unknown)";

fn location(symbol: &Symbol, address: CodeAddress) -> Location {
    Location {
        function: symbol.function.clone(),
        file: symbol.file.clone(),
        line: symbol.line,
        module: symbol.module.clone(),
        offset: symbol.line.is_none().then_some(address.offset),
    }
}

/// What makes two locations the same function.
pub type Function = (String, String);

pub fn function(location: &Location) -> Function {
    (location.function.clone(), location.module.clone())
}

/// What makes two locations the same place to a reader: without a line, the whole function.
pub fn as_shown(location: &Location) -> Location {
    Location { offset: None, ..location.clone() }
}

/// The key with the greatest weight.
pub fn heaviest<K: Ord>(weighted: impl IntoIterator<Item = (K, f64)>) -> Option<K> {
    let mut sums: BTreeMap<K, f64> = BTreeMap::new();
    weighted.into_iter().for_each(|(key, weight)| *sums.entry(key).or_default() += weight);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(key, _)| key)
}
