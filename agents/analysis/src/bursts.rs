//! At a high call rate the budget pays only for short bursts of events. Those say how a site's
//! time divides into waits, but not how much time it has: a burst ends soonest where calls are
//! densest. Samples cover the whole of such windows, so they set each site's size,
//! unless they are too few to correct a long burst.

use std::collections::BTreeMap;
use std::mem::take;

use rankscope_data::{MILLISECOND, Nanos, Site, Span, ThreadSamples, ThreadState};

use crate::amount::{Amount, ratio};
use crate::evidence::{Basis, Evidence, Loss, SiteTime, Tally};
use crate::leaf::Losses;
use crate::merge::{Merge, Table, mergeable};
use crate::observation::Observation;
use crate::property::Property;

/// A burst is long if it covers this much of its window.
const LONG: f64 = 0.1;
/// Samples are few if they give a share of one half with this standard error.
const COARSE: f64 = 0.015;
/// So many standard errors are no chance.
const CLEAR: f64 = 3.0;
/// Calls that take less than this on average hide no wait.
const QUICK_CALL: Nanos = 5_000;

mergeable! {
    /// The windows whose events were bursts.
    pub struct Bursts {
        pub sampled: Basis,
        pub traced: Basis,
        pub waits: BTreeMap<(Site, Property), Loss>,
        pub extent: Extent,
    }
}

mergeable! {
    /// How much the events and the samples of those windows can tell.
    pub struct Extent {
        pub recorded: Nanos,
        pub lasted: Nanos,
        /// The sum of the squares of the time that each sample on a CPU stands for. Threads with spot
        /// checks may all err alike, so for those the roots of their sums are added instead.
        pub grain: u128,
        pub common_grain: Nanos,
    }
}

impl Extent {
    pub(crate) fn of(seen: &Observation, events: Option<Span>) -> Self {
        let grain = |thread: &ThreadSamples| -> u128 {
            let running = thread.samples.iter().filter(|sample| sample.state == ThreadState::Running);
            running.map(|sample| u128::from(sample.span.length()).pow(2)).sum()
        };
        let grains = |spot_checked| {
            seen.threads.iter().filter(move |thread| thread.spot_checked == spot_checked).map(grain)
        };
        Self {
            recorded: events.map_or(0, |events| events.length()),
            lasted: seen.span.length(),
            grain: grains(false).sum(),
            common_grain: grains(true).map(|grain| grain.isqrt() as Nanos).sum(),
        }
    }
}

impl Bursts {
    /// Whether the events tell the sites' sizes better than the samples do.
    fn stand_alone(&self) -> bool {
        let grain = self.extent.grain as f64 + (self.extent.common_grain as f64).powi(2);
        let error = |share: f64| (share * (1.0 - share) * grain).sqrt() / self.sampled.whole.total as f64;
        let agrees = |site: &Site| {
            let [sampled, traced] = [&self.sampled, &self.traced].map(|basis| {
                ratio(basis.sites.get(site).map_or(0, |times| times.time.total), basis.whole.total)
            });
            (sampled - traced).abs() <= CLEAR * error(sampled.midpoint(traced))
        };
        ratio(self.extent.recorded, self.extent.lasted) >= LONG
            && error(0.5) >= COARSE
            && self.sampled.sites.keys().chain(self.traced.sites.keys()).all(agrees)
    }
}

impl Evidence {
    /// Sizes the bursts of the whole job, and adds them to the other windows with events.
    pub fn settle_bursts(&mut self) {
        self.tally.scale_bursts();
        // A site that every burst missed still has its counts.
        for (site, times) in self.tally.traced.sites.iter_mut().filter(|(_, times)| times.transfers == 0) {
            let call = site.call.to_ascii_lowercase();
            if let Some((totals, _)) = self.calls.get(site)
                && (call.contains("send") || call.contains("recv"))
                && totals.nanos < totals.count.saturating_mul(QUICK_CALL)
            {
                let scaled = |amount: u64| (amount as f64 * ratio(times.time.total, totals.nanos)) as u64;
                (times.transfers, times.bytes) = (scaled(totals.count), scaled(totals.bytes));
            }
        }
    }
}

impl Tally {
    /// For the tally of one window.
    pub(crate) fn set_aside_as_burst(&mut self, extent: Extent) {
        self.bursts = Bursts {
            sampled: self.sampled.clone(),
            traced: take(&mut self.traced),
            waits: take(&mut self.waits),
            extent,
        };
    }

    fn scale_bursts(&mut self) {
        let stand_alone = self.bursts.sampled.whole.total == 0 || self.bursts.stand_alone();
        let Bursts { sampled, traced, waits, .. } = take(&mut self.bursts);
        if stand_alone {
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

/// Whether a wait, at a site with so many calls in a burst, may be one moment in which an agent had
/// the peer's core. That is likelier then than at other times, and would be scaled up to the whole window.
pub(crate) fn is_hiccup(wait: Nanos, calls: usize, burst: Nanos) -> bool {
    calls >= 100 && (burst / 20..2 * MILLISECOND).contains(&wait)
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

#[cfg(test)]
mod tests {
    use rankscope_data::{CodeAddress, MICROSECOND, ModuleId, RankSet, SECOND, Totals};

    use super::*;

    fn site(call: &str) -> Site {
        Site { call: call.into(), address: CodeAddress { module: ModuleId(1), offset: 1 } }
    }

    /// One second, with so many milliseconds in each call.
    fn basis(calls: &[(&str, u64)]) -> Basis {
        let amount = |nanos| Amount::new(0, nanos, [nanos / 6; 6]);
        let times = |millis| SiteTime { time: amount(millis * MILLISECOND), ..SiteTime::default() };
        let sites = calls.iter().map(|&(call, millis)| (site(call), times(millis)));
        Basis { whole: amount(SECOND), sites: sites.collect() }
    }

    fn evidence(sampled: &[(&str, u64)], traced: &[(&str, u64)], recorded: Nanos, samples: u64) -> Evidence {
        let extent =
            Extent { recorded, lasted: SECOND, grain: (SECOND / samples * SECOND).into(), common_grain: 0 };
        let bursts = Bursts { sampled: basis(sampled), traced: basis(traced), extent, ..Bursts::default() };
        Evidence { tally: Tally { bursts, ..Tally::default() }, ..Evidence::default() }
    }

    #[test]
    fn only_a_long_burst_that_few_samples_do_not_contradict_keeps_its_size() {
        for (sampled, recorded, samples, millis) in
            [(310, 400, 150, 250), (310, 50, 150, 310), (260, 400, 5000, 260), (500, 400, 150, 500)]
        {
            let mut evidence =
                evidence(&[("MPI_Send", sampled)], &[("MPI_Send", 250)], recorded * MILLISECOND, samples);
            evidence.settle_bursts();
            assert_eq!(evidence.tally.traced.mpi().total, millis * MILLISECOND, "{recorded} ms, {samples}");
        }
    }

    #[test]
    fn only_a_short_wait_that_dominates_a_hot_sites_burst_is_a_hiccup() {
        assert!(is_hiccup(200 * MICROSECOND, 2000, MILLISECOND));
        assert!(!is_hiccup(5 * MICROSECOND, 2000, MILLISECOND));
        assert!(!is_hiccup(200 * MICROSECOND, 3, MILLISECOND));
        assert!(!is_hiccup(30 * MILLISECOND, 2000, 400 * MILLISECOND));
    }

    #[test]
    fn quick_messages_that_the_bursts_missed_are_known_from_their_counts() {
        let calls = [("MPI_Isend", 1_000, 100_000), ("MPI_Recv", 2_000, 50_000), ("MPI_Send", 80_000, 0)];
        let mut evidence = evidence(&calls.map(|(call, ..)| (call, 100)), &[], MILLISECOND, 500);
        for (call, each, _) in calls {
            let totals = Totals { count: 1000, bytes: 8000, nanos: 1000 * each };
            evidence.calls.insert(site(call), (totals, RankSet::one(0)));
        }
        evidence.settle_bursts();
        for (call, _, transfers) in calls {
            let times = &evidence.tally.traced.sites[&site(call)];
            assert_eq!((times.transfers, times.bytes), (transfers, 8 * transfers), "{call}");
        }
    }
}
