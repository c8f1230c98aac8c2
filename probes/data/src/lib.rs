//! What the probes measure, as plain values: the nouns that probes, agents and reports share.

#![forbid(unsafe_code)]

mod calls;
mod code;
mod node;
mod openmp;
mod ranks;
mod samples;

pub use calls::*;
pub use code::*;
pub use node::*;
pub use openmp::*;
pub use ranks::*;
pub use samples::*;

/// A duration, or an instant on the measuring host's `CLOCK_MONOTONIC`.
pub type Nanos = u64;

pub const MICROSECOND: Nanos = 1_000;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000_000_000;

pub fn seconds(nanos: Nanos) -> f64 {
    nanos as f64 / SECOND as f64
}

/// A hash that is the same in every agent, so that all of them name and sample things alike.
pub fn stable_hash(value: &impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The time from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
}

impl Span {
    pub fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> Nanos {
        self.end.saturating_sub(self.start)
    }

    /// The part that lies inside `other`; its length is 0 if there is none.
    pub fn within(self, other: Span) -> Span {
        Span::new(self.start.max(other.start), self.end.min(other.end))
    }
}
