//! At a high call rate the budget pays only for short bursts of events. Those say how a site's
//! time divides into waits, but not how much time it has: a burst ends soonest where calls are
//! densest. Samples cover all the time, so they set each site's size.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::Site;

use crate::amount::{Amount, ratio};
use crate::evidence::{SiteTime, Tally};
use crate::merge::Table;

impl Tally {
    /// Does nothing unless events covered only a small part of their windows.
    pub fn scale_bursts(&mut self) {
        if !is_bursts(self.covered, self.traced.whole.total) || self.sampled.whole.total == 0 {
            return;
        }
        // Through a language binding, samples and events see one call at different addresses.
        let pool = |site: &Site| {
            let shared = self.sampled.sites.contains_key(site) && self.traced.sites.contains_key(site);
            (site.call.clone(), shared.then_some(site.address))
        };
        let (mut sampled, mut traced) = (BTreeMap::<_, Amount>::new(), BTreeMap::<(Arc<str>, _), u64>::new());
        self.sampled.sites.iter().for_each(|(site, times)| sampled.add(pool(site), times.time));
        self.traced.sites.iter().for_each(|(site, times)| traced.add(pool(site), times.time.total));

        let scale = |site: &Site, time: &Amount| {
            let all = traced.get(&pool(site)).copied().unwrap_or(0);
            sampled.get(&pool(site)).copied().unwrap_or_default().scaled(ratio(time.total, all))
        };
        let seen = self.traced.sites.iter().map(|(site, times)| {
            let time = scale(site, &times.time);
            let count = |count: u64| (count as f64 * ratio(time.total, times.time.total)) as u64;
            let times = SiteTime {
                time,
                looped: scale(site, &times.looped),
                transfers: count(times.transfers),
                bytes: count(times.bytes),
                collective: count(times.collective),
                between_hosts: count(times.between_hosts),
                ..times.clone()
            };
            (site.clone(), times)
        });
        let unseen = self.sampled.sites.iter().filter(|(site, _)| !traced.contains_key(&pool(site)));
        let sites = seen.chain(unseen.map(|(site, times)| (site.clone(), times.clone()))).collect();
        let waits: Vec<Amount> = self.waits.iter().map(|((site, _), loss)| scale(site, &loss.time)).collect();

        for (loss, time) in self.waits.values_mut().zip(waits) {
            loss.doubt = (loss.doubt as f64 * ratio(time.total, loss.time.total)) as u64;
            loss.time = time;
        }
        (self.traced.sites, self.traced.whole) = (sites, self.sampled.whole);
    }
}

/// Whether events covered so little of the time that they stand for.
pub fn is_bursts(covered: u64, nominal: u64) -> bool {
    covered < nominal / 3
}
