//! Which ranks send details. Choosing by a hash of the rank bounds what crosses the network, and
//! gives the same choice in any tree.

use rankscope_data::{Rank, RankSet, stable_hash};
use serde::{Deserialize, Serialize};

/// Up to this many ranks, every message is matched.
pub const ALL_MATCHED: u32 = 1024;
/// About this many ranks stand for a larger job's point-to-point waits.
const MATCHED: u32 = 512;
/// About this many ranks send their stacks.
const PROFILED: u32 = 64;
/// A rank with more peers than this is a hub, whose incoming messages are not all matched.
pub const MOST_PEERS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    pub size: u32,
    /// The busiest ranks, which may be culprits however few they are.
    pub suspects: RankSet,
    /// Their peers, whose waits lead to them.
    pub witnesses: RankSet,
    pub hubs: RankSet,
}

impl Focus {
    pub fn is_whole(&self) -> bool {
        self.size <= ALL_MATCHED
    }

    /// How many ranks' point-to-point waits this rank stands for; 0 if it is not in the sample.
    pub fn weight(&self, rank: Rank) -> f64 {
        match self.is_whole() {
            true => 1.0,
            false if self.drawn(rank, MATCHED) && !self.hubs.contains(rank) => {
                f64::from(self.size) / f64::from(self.matched_ranks())
            }
            false => 0.0,
        }
    }

    /// Whether this rank's messages are matched with their other ends.
    pub fn matches(&self, rank: Rank) -> bool {
        self.is_whole()
            || (self.drawn(rank, MATCHED) || self.suspects.contains(rank) || self.witnesses.contains(rank))
                && !self.hubs.contains(rank)
    }

    pub fn profiles(&self, rank: Rank) -> bool {
        self.represents(rank) || self.suspects.contains(rank) || self.witnesses.contains(rank)
    }

    /// Whether this rank's stacks are part of the unbiased sample of the job.
    pub fn represents(&self, rank: Rank) -> bool {
        self.drawn(rank, PROFILED)
    }

    /// Ranks whose waits at one site are taken to have the same causes.
    pub fn group(&self, rank: Rank) -> u32 {
        if self.is_whole() { Blocks::new(self.size, 64).of(rank) } else { 0 }
    }

    /// How many ranks stand for a large job's point-to-point waits.
    pub fn matched_ranks(&self) -> u32 {
        Blocks::new(self.size, MATCHED).count()
    }

    /// One rank is drawn from each block of neighbours, so the sample has a known size and
    /// covers the whole job.
    fn drawn(&self, rank: Rank, count: u32) -> bool {
        let blocks = Blocks::new(self.size, count);
        let (first, last) = blocks.bounds(blocks.of(rank));
        first == last || u64::from(rank - first) == stable_hash(&first) % u64::from(last - first + 1)
    }
}

/// A job's ranks cut into a bounded number of runs of neighbours.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    size: u32,
    width: u32,
}

impl Blocks {
    pub fn new(size: u32, most: u32) -> Self {
        Self { size: size.max(1), width: size.div_ceil(most).max(1) }
    }

    /// The blocks in which a report lists ranks.
    pub fn listed(size: u32) -> Self {
        Self::new(size, 1024)
    }

    /// The blocks of the communication matrix.
    pub fn of_traffic(size: u32) -> Self {
        Self::new(size, 64)
    }

    pub fn of(self, rank: Rank) -> u32 {
        rank / self.width
    }

    pub fn ranks(self, block: u32) -> RankSet {
        let (first, last) = self.bounds(block);
        RankSet::from(first..=last)
    }

    fn count(self) -> u32 {
        self.size.div_ceil(self.width)
    }

    fn bounds(self, block: u32) -> (Rank, Rank) {
        let first = block * self.width;
        (first, first.saturating_add(self.width - 1).min(self.size - 1).max(first))
    }
}
