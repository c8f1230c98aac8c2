//! The probe on functions that an agent names. It counts calls; their time comes from samples.

use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::Text;

pub const NAMED_FUNCTIONS: usize = 32;
pub const NAMED_BUCKETS: usize = 1 << 12;
/// A key's counter is among this many, from its bucket on.
pub const NAMED_TRIES: usize = 16;

#[repr(C, align(4096))]
pub struct NamedCalls {
    pub functions: [NamedFunction; NAMED_FUNCTIONS],
    /// For the calls that find no counter.
    pub overflow: Counter,
    pub counters: [Counter; NAMED_BUCKETS + NAMED_TRIES],
}

#[repr(C)]
pub struct NamedFunction {
    /// Written by the agent, before it asks for the slots to be patched.
    pub symbol: Text<60>,
    /// The [`slot`] bits of all that the probe found; 0 if nothing imports the function.
    pub slots: AtomicU32,
}

pub mod slot {
    pub const PATCHED: u32 = 1 << 0;
    /// The loader has yet to fill it, at the first call.
    pub const UNBOUND: u32 = 1 << 1;
    /// Code reads the address, and may compare it or use it as data.
    pub const READ: u32 = 1 << 2;
}

/// In a cache line of its own, as threads seldom share one.
#[repr(C, align(64))]
pub struct Counter {
    /// A [`SiteKey`](crate::SiteKey) with a hash of the thread for its lane, or 0.
    pub key: AtomicU64,
    pub count: AtomicU64,
}
