//! The table of call sites. Entries lie side by side, so few sites touch few pages.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{SITE_BUCKETS, SITES, Site, SiteKey, ticks};

use super::hash;
use crate::memory::MEASUREMENTS;

#[inline(always)]
fn site(index: u16) -> &'static Site {
    &MEASUREMENTS.sites[index as usize % SITES]
}

/// The buckets, in order of preference.
#[inline(always)]
fn choices(place: u32) -> impl Iterator<Item = &'static AtomicU16> {
    let home = hash(place, SITE_BUCKETS.ilog2());
    (0..SITE_BUCKETS).map(move |step| &MEASUREMENTS.buckets[(home + step) % SITE_BUCKETS])
}

/// `place` is any number that is the same whenever the key is.
#[inline(always)]
pub fn find(place: u32, key: SiteKey) -> Option<(u16, &'static Site)> {
    let mut indexes = choices(place).map(|bucket| bucket.load(Acquire));
    let matches = |&index: &u16| site(index).key.load(Relaxed) == key.0;
    let index = indexes.next().filter(matches).or_else(|| {
        std::hint::cold_path();
        indexes.take_while(|&index| index != 0).find(matches)
    })?;
    Some((index, site(index)))
}

/// Fails if the table is full. A key holds its lane, so no other thread can be adding the same one.
pub fn add(place: u32, key: SiteKey) -> Option<(u16, &'static Site)> {
    let next = |last: u32| (last + 1 < SITES as u32).then_some(last + 1);
    let index = MEASUREMENTS.last_site.try_update(Relaxed, Relaxed, next).ok()? as u16 + 1;
    let site = site(index);
    // A call of the previous analysis may have written here after the memory was zeroed.
    for word in [&site.count, &site.bytes, &site.ticks, &site.untimed_until, &site.weight, &site.handle_list]
    {
        word.set(0);
    }
    site.reviewed_at.set(ticks());
    site.key.store(key.0, Release);
    choices(place)
        .any(|bucket| bucket.compare_exchange(0, index, Release, Relaxed).is_ok())
        .then_some((index, site))
}
