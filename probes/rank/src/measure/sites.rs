//! The table of call sites. Entries lie side by side, so few sites touch few pages.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{SITE_BUCKETS, SITES, Site, SiteKey, ticks};

use super::hash;
use crate::memory::MEASUREMENTS;

/// The site and its index, unless the table is full.
#[inline(always)]
pub fn find(key: SiteKey) -> Option<(u16, &'static Site)> {
    let home = hash(key.0, SITE_BUCKETS.ilog2());
    let mut index = MEASUREMENTS.buckets[home].load(Acquire);
    if site(index).key.load(Relaxed) != key.0 {
        index = find_or_add(key, home)?;
    }
    Some((index, site(index)))
}

#[inline(always)]
fn site(index: u16) -> &'static Site {
    &MEASUREMENTS.sites[index as usize % SITES]
}

/// A key holds its lane, so no other thread can be adding the same one.
#[cold]
fn find_or_add(key: SiteKey, home: usize) -> Option<u16> {
    let mut from_home =
        (home..home + SITE_BUCKETS).map(|bucket| &MEASUREMENTS.buckets[bucket % SITE_BUCKETS]);
    let mut taken = from_home.clone().map(|bucket| bucket.load(Acquire)).take_while(|&index| index != 0);
    if let Some(index) = taken.find(|&index| site(index).key.load(Relaxed) == key.0) {
        return Some(index);
    }
    let next = |last: u32| (last + 1 < SITES as u32).then_some(last + 1);
    let index = MEASUREMENTS.last_site.fetch_update(Relaxed, Relaxed, next).ok()? as u16 + 1;
    let site = site(index);
    // A call of the previous analysis may have written here after the memory was zeroed.
    for word in [&site.count, &site.bytes, &site.ticks, &site.skip, &site.weight, &site.handle_list] {
        word.set(0);
    }
    site.reviewed_at.set(ticks());
    site.key.store(key.0, Release);
    from_home.any(|bucket| bucket.compare_exchange(0, index, Release, Relaxed).is_ok()).then_some(index)
}
