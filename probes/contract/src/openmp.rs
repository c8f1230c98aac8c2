//! The OpenMP probe's log. It is filled once in each window, and is never drained: when the agent's
//! allowance of pages is used up, recording ends.

use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::Word;

pub const OPENMP_SITES: usize = 1 << 12;
pub const OPENMP_PAGES: usize = 1 << 12;
pub const OPENMP_PAGE_WORDS: usize = 1 << 7;

#[repr(C, align(4096))]
pub struct OpenMpLog {
    /// The number of the window, or 0 while nothing is to be recorded.
    pub window: Word,
    pub pages_allowed: AtomicU32,
    /// When a thread first found no page, or 0.
    pub full_at: AtomicU64,
    pub pages_taken: Apart<AtomicU32>,
    /// A hash table of [`SiteKey`](crate::SiteKey)s, with 0 for an unknown return address.
    pub sites: [AtomicU64; OPENMP_SITES],
    /// Each has a thread's id and then its [`Mark`]s, until one is older than the window.
    pub pages: [[Word; OPENMP_PAGE_WORDS]; OPENMP_PAGES],
}

/// In a cache line of its own.
#[repr(C, align(128))]
pub struct Apart<T>(pub T);

/// What a thread did and when, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

impl Mark {
    /// Codes below these are calls, by their index in the table of sites.
    pub const RETURN_FALSE: u16 = OPENMP_SITES as u16;
    pub const RETURN_TRUE: u16 = Self::RETURN_FALSE + 1;
    pub const BEGIN_REGION: u16 = Self::RETURN_FALSE + 2;
    pub const BEGIN_TASK: u16 = Self::RETURN_FALSE + 3;
    pub const END: u16 = Self::RETURN_FALSE + 4;

    #[inline(always)]
    pub fn now(code: u16) -> Self {
        Self(crate::ticks() << u16::BITS | u64::from(code))
    }

    /// Another step at the same time.
    #[inline(always)]
    pub fn and(self, code: u16) -> Self {
        Self(self.0 & !u64::from(u16::MAX) | u64::from(code))
    }

    pub fn code(self) -> u16 {
        self.0 as u16
    }

    /// The time, if it is at most about a day after `start`.
    pub fn ticks(self, start: u64) -> u64 {
        start.wrapping_add(self.0.wrapping_sub(start << u16::BITS) >> u16::BITS)
    }
}
