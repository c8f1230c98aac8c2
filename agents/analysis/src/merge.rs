//! Merging. Every implementation is associative and commutative, so the shape of the agent tree
//! and the order in which replies arrive cannot change a report.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rankscope_data::{RankSet, Totals};
use serde::{Deserialize, Serialize};

pub trait Merge {
    fn merge(&mut self, other: Self);
}

/// Defines a struct that travels up the tree and is merged field by field.
macro_rules! mergeable {
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$note:meta])* pub $field:ident: $kind:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $name { $($(#[$note])* pub $field: $kind,)* }

        impl $crate::merge::Merge for $name {
            fn merge(&mut self, other: Self) {
                $($crate::merge::Merge::merge(&mut self.$field, other.$field);)*
            }
        }
    };
}
pub(crate) use mergeable;

pub fn merged<T: Merge + Default>(parts: impl IntoIterator<Item = T>) -> T {
    let whole = parts.into_iter().reduce(|mut whole, part| {
        whole.merge(part);
        whole
    });
    whole.unwrap_or_default()
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Merge for u128 {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Merge for bool {
    fn merge(&mut self, other: Self) {
        *self |= other;
    }
}

impl Merge for RankSet {
    fn merge(&mut self, other: Self) {
        self.add(&other);
    }
}

impl Merge for Totals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.bytes.merge(other.bytes);
        self.nanos.merge(other.nanos);
    }
}

/// A shared value is the same wherever its key is.
impl<T: ?Sized> Merge for Arc<T> {
    fn merge(&mut self, _: Self) {}
}

impl<T: Merge> Merge for Option<T> {
    fn merge(&mut self, other: Self) {
        match (self.as_mut(), other) {
            (Some(mine), Some(other)) => mine.merge(other),
            (None, other) => *self = other,
            (Some(_), None) => {}
        }
    }
}

impl<A: Merge, B: Merge> Merge for (A, B) {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
        self.1.merge(other.1);
    }
}

impl<T: Ord> Merge for BTreeSet<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

impl<K: Ord, V: Merge> Merge for BTreeMap<K, V> {
    fn merge(&mut self, mut other: Self) {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        for (key, value) in other {
            self.add(key, value);
        }
    }
}

pub trait Table<K, V> {
    /// Merges a value into the one that has this key.
    fn add(&mut self, key: K, value: V);
}

impl<K: Ord, V: Merge> Table<K, V> for BTreeMap<K, V> {
    fn add(&mut self, key: K, value: V) {
        match self.entry(key) {
            Entry::Occupied(mut mine) => mine.get_mut().merge(value),
            Entry::Vacant(free) => drop(free.insert(value)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Most<T>(pub T);

impl<T: Ord> Merge for Most<T> {
    fn merge(&mut self, other: Self) {
        if other.0 > self.0 {
            *self = other;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Least<T>(pub T);

impl<T: Ord> Merge for Least<T> {
    fn merge(&mut self, other: Self) {
        if other.0 < self.0 {
            *self = other;
        }
    }
}

/// The few greatest values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Top<T: Ord>(BTreeSet<T>);

impl<T: Ord> Top<T> {
    const KEPT: usize = 8;

    pub fn insert(&mut self, value: T) {
        self.0.insert(value);
        if self.0.len() > Self::KEPT {
            self.0.pop_first();
        }
    }

    /// Greatest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().rev()
    }
}

impl<T: Ord> Default for Top<T> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<T: Ord> Merge for Top<T> {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|value| self.insert(value));
    }
}
