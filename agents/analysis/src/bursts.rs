//! At a high call rate the budget pays only for short bursts of events. Those say how a site's
//! time divides into waits, but not how much time it has: a burst ends soonest where calls are
//! densest. Samples cover the whole of such windows, so they set each site's size.

use std::collections::BTreeMap;
use std::mem::take;

use rankscope_data::{Nanos, Site};

use crate::amount::{Amount, ratio};
use crate::evidence::{Basis, Loss, SiteTime, Tally};
use crate::leaf::Losses;
use crate::merge::{Merge, Table, mergeable};
use crate::property::Property;

mergeable! {
    /// The windows whose events were bursts.
    pub struct Bursts {
        pub sampled: Basis,
        pub traced: Basis,
        pub waits: BTreeMap<(Site, Property), Loss>,
    }
}

impl Tally {
    /// For the tally of one window.
    pub(crate) fn set_aside_as_burst(&mut self) {
        self.bursts = Bursts {
            sampled: self.sampled.clone(),
            traced: take(&mut self.traced),
            waits: take(&mut self.waits),
        };
    }

    /// Sizes the bursts of the whole job, and adds them to the other windows with events.
    pub fn scale_bursts(&mut self) {
        let Bursts { sampled, traced, waits } = take(&mut self.bursts);
        if sampled.whole.total == 0 {
            self.traced.merge(traced);
            return Merge::merge(&mut self.waits, waits);
        }
        // Through a language binding, samples and events see one call at different addresses.
        let pool = |site: &Site| {
            let shared = sampled.sites.contains_key(site) && traced.sites.contains_key(site);
            (site.call.clone(), shared.then_some(site.address))
        };
        let (mut sizes, mut seen) = (BTreeMap::<_, Amount>::new(), BTreeMap::<_, Nanos>::new());
        sampled.sites.iter().for_each(|(site, times)| sizes.add(pool(site), times.time));
        traced.sites.iter().for_each(|(site, times)| seen.add(pool(site), times.time.total));
        let scale = |site: &Site, time: &Amount| {
            let all = seen.get(&pool(site)).copied().unwrap_or(0);
            sizes.get(&pool(site)).copied().unwrap_or_default().scaled(ratio(time.total, all))
        };

        self.traced.whole.merge(sampled.whole);
        for (site, times) in &traced.sites {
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
            self.traced.sites.add(site.clone(), times);
        }
        for (site, times) in sampled.sites.iter().filter(|(site, _)| !seen.contains_key(&pool(site))) {
            self.traced.sites.add(site.clone(), times.clone());
        }
        for (key, loss) in waits {
            let time = scale(&key.0, &loss.time);
            let doubt = (loss.doubt as f64 * ratio(time.total, loss.time.total)) as Nanos;
            self.waits.add(key, Loss { time, doubt, ..loss });
        }
    }
}

/// One rank's losses in a burst, scaled to its sampled time in MPI.
pub(crate) fn own_losses(mut losses: Losses, sampled: &[(Site, Nanos)]) -> Losses {
    let traced: Nanos = losses.iter().filter(|loss| loss.0.1.is_none()).map(|loss| loss.1).sum();
    if traced == 0 {
        return sampled.iter().map(|(site, nanos)| ((site.clone(), None), *nanos)).collect();
    }
    let factor = ratio(sampled.iter().map(|site| site.1).sum(), traced);
    losses.iter_mut().for_each(|loss| loss.1 = (loss.1 as f64 * factor) as Nanos);
    losses
}
