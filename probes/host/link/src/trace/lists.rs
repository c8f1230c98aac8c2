//! The lists of ranks that records refer to.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rankscope_contract::{ListId, Members, Shared, Topology};
use rankscope_data::{Communicator, Neighbours, Rank, stable_hash};
use rustc_hash::FxHashMap;

/// Most ranks in all the lists of one trace together.
const MOST_RANKS: usize = 1 << 25;

pub struct Lists<'a> {
    shared: &'a Shared,
    indexes: FxHashMap<ListId, Option<u32>>,
    latest: Option<(ListId, u32)>,
    ranks_left: usize,
    /// Side by side.
    members: Vec<Members>,
    pub communicators: Vec<Communicator>,
    neighbours: FxHashMap<(u32, ListId), Option<Arc<Neighbours>>>,
}

impl<'a> Lists<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self {
            shared,
            indexes: FxHashMap::default(),
            latest: None,
            ranks_left: MOST_RANKS,
            members: Vec::new(),
            communicators: Vec::new(),
            neighbours: FxHashMap::default(),
        }
    }

    fn words(&self, list: ListId) -> Option<Vec<u32>> {
        let (length, rest) = self.shared.measurements.group_words.get(list as usize..)?.split_first()?;
        Some(rest.get(..length.load(Relaxed) as usize)?.iter().map(|word| word.load(Relaxed)).collect())
    }

    /// The index of the list's communicator in the trace.
    #[inline(always)]
    pub fn communicator(&mut self, list: ListId) -> Option<u32> {
        match self.latest {
            Some((latest, index)) if latest == list => Some(index),
            _ => self.look_up(list),
        }
    }

    fn look_up(&mut self, list: ListId) -> Option<u32> {
        let index = self.indexes.get(&list).copied().unwrap_or_else(|| {
            let index = self.add(list);
            self.indexes.insert(list, index);
            index
        })?;
        self.latest = Some((list, index));
        Some(index)
    }

    fn add(&mut self, list: ListId) -> Option<u32> {
        let members = Members::decode(&self.words(list).filter(|_| self.ranks_left > 0)?)?;
        let Members { position, local, remote } = &members;
        self.ranks_left = self.ranks_left.saturating_sub(local.len() + remote.len());
        self.communicators.push(Communicator {
            id: stable_hash(&(local.min(remote), local.max(remote))),
            members: Arc::new(local.iter().chain(remote).copied().collect()),
            position: *position,
        });
        self.members.push(members);
        Some(self.members.len() as u32 - 1)
    }

    /// World ranks, by the numbers that peers and roots have in the communicator.
    #[inline(always)]
    pub fn peers(&self, communicator: u32) -> &[Rank] {
        self.members[communicator as usize].peers()
    }

    #[inline(always)]
    pub fn peer(&self, communicator: u32, peer: i32) -> Option<Rank> {
        self.peers(communicator).get(peer as usize).copied()
    }

    pub fn own_rank(&self, communicator: u32) -> Option<Rank> {
        let members = &self.members[communicator as usize];
        members.local.get(members.position as usize).copied()
    }

    pub fn neighbours(&mut self, communicator: u32, list: ListId) -> Option<Arc<Neighbours>> {
        if !self.neighbours.contains_key(&(communicator, list)) {
            let in_world = |ranks: &[u32]| {
                ranks.iter().filter_map(|&rank| self.peer(communicator, rank as i32)).collect()
            };
            let neighbours = self.words(list).and_then(|words| Topology::decode(&words)).map(|topology| {
                Arc::new(Neighbours {
                    sources: in_world(&topology.sources),
                    destinations: in_world(&topology.destinations),
                })
            });
            self.neighbours.insert((communicator, list), neighbours);
        }
        self.neighbours[&(communicator, list)].clone()
    }
}
