//! Hash tables that any thread or signal handler may add to, without waiting for another.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How many places of a table are tried, so that a full one costs little.
const TRIES: usize = 32;
pub const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The index of the cell that holds `key`, which is put into a free one if need be.
#[inline(always)]
pub fn claim<'a>(key: u64, length: usize, cell: impl Fn(usize) -> &'a AtomicU64) -> Option<usize> {
    let home = (key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - length.ilog2())) as usize;
    (home..home + TRIES).map(|index| index % length).find(|&index| match cell(index).load(Relaxed) {
        0 => cell(index).compare_exchange(0, key, Relaxed, Relaxed).err().is_none_or(|taken| taken == key),
        taken => taken == key,
    })
}
