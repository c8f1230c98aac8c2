//! One rank's running totals, which cannot be had from sums over ranks.

use std::collections::BTreeMap;

use rankscope_data::{Activity, Nanos, Rank, RankSet, Site};

use super::traced::Losses;
use crate::amount::ratio;
use crate::evidence::{Evidence, Split, parts};
use crate::focus::{Blocks, Focus};
use crate::merge::{Merge, Table};
use crate::node::NodeAccount;
use crate::property::Property;

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub split: Split,
    /// The rank's time in windows with events.
    pub traced: Nanos,
    pub iterations: u32,
    pub node: NodeAccount,
    sampled_losses: Losses,
    traced_losses: Losses,
}

/// A rank that loses less than this many parts in a million is not listed as losing time.
const LEAST_LISTED: u64 = 1 << 10;

impl Account {
    pub fn add_sampled(&mut self, split: Split, sites: Vec<(Site, Nanos)>) {
        self.split.merge(split);
        add(&mut self.sampled_losses, sites.into_iter().map(|(site, nanos)| ((site, None), nanos)));
    }

    pub fn add_traced(&mut self, whole: Nanos, iterations: u32, losses: Losses) {
        self.traced += whole;
        self.iterations += iterations;
        add(&mut self.traced_losses, losses.into_iter());
    }

    /// The best measure of the rank's losses that there is, and the time that they are part of.
    fn losses(&self) -> (&Losses, Nanos) {
        if self.traced > 0 {
            (&self.traced_losses, self.traced)
        } else {
            (&self.sampled_losses, self.split.total())
        }
    }

    pub fn mpi_share(&self) -> f64 {
        let (losses, whole) = self.losses();
        let mpi = losses.iter().filter(|((_, property), _)| property.is_none()).map(|loss| loss.1).sum();
        ratio(mpi, whole).min(1.0)
    }

    pub fn shares(&self) -> BTreeMap<Activity, f64> {
        let sampled = self.split.activities.keys().map(|&activity| (activity, self.split.share(activity)));
        sampled.chain([(Activity::Mpi, self.mpi_share())]).collect()
    }

    pub fn enter(&self, rank: Rank, host: u64, focus: &Focus, evidence: &mut Evidence) {
        let (losses, whole) = self.losses();
        if whole == 0 {
            return;
        }
        let blocks = Blocks::listed(focus.size);
        evidence.blocks.add(blocks.of(rank), self.split.clone());
        evidence.progress.all_iterations.add(self.iterations.min(1 << 10), u64::from(self.traced > 0));

        let useful = parts(1.0 - self.mpi_share());
        evidence.balance.hosts.add(host, (useful, 1));
        evidence.balance.busiest.insert((useful, rank));
        if focus.profiles(rank) {
            evidence.balance.profiled.insert(rank, useful);
        }
        // In a large job only some ranks' waits are found, and sets of single ranks could be huge.
        let listed = blocks.ranks(blocks.of(rank));
        for (key, nanos) in losses {
            let share = parts(ratio(*nanos, whole));
            if share >= LEAST_LISTED && (focus.is_whole() || key.1.is_none()) {
                let levels: &mut BTreeMap<u32, RankSet> = evidence.losers.entry(key.clone()).or_default();
                levels.entry(share.ilog2()).or_default().add(&listed);
            }
        }
    }
}

fn add(losses: &mut Losses, more: impl Iterator<Item = ((Site, Option<Property>), Nanos)>) {
    losses.extend(more);
    losses.sort_by(|a, b| a.0.cmp(&b.0));
    losses.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        kept.1 += if same { later.1 } else { 0 };
        same
    });
}
