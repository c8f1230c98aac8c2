//! Numbers for distinct values, as formats with tables of names want them.

use std::collections::HashMap;
use std::hash::Hash;

pub struct Interner<T> {
    /// In the order in which they were first seen.
    pub values: Vec<T>,
    indexes: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn new() -> Self {
        Self { values: Vec::new(), indexes: HashMap::new() }
    }

    pub fn index(&mut self, value: T) -> usize {
        *self.indexes.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}
