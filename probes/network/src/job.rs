//! The ranks, their hosts, and ways for all of them to agree.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::environment;

const NAME_BYTES: usize = 256;

pub struct Job {
    pub world: SimpleCommunicator,
    /// By rank.
    host_names: Vec<String>,
    /// The ranks of each host, in the order of their first.
    hosts: Vec<Vec<i32>>,
}

impl Job {
    pub fn new(world: SimpleCommunicator) -> Self {
        let mut own =
            mpi::environment::processor_name().map_or_else(|raw| raw.into_bytes(), String::into_bytes);
        own.resize(NAME_BYTES, 0);
        let mut all = vec![0u8; NAME_BYTES * world.size() as usize];
        world.all_gather_into(&own[..], &mut all[..]);
        let name = |padded| String::from_utf8_lossy(padded).trim_end_matches('\0').to_owned();
        let host_names: Vec<String> = all.chunks(NAME_BYTES).map(name).collect();
        let mut by_name: HashMap<&str, Vec<i32>> = HashMap::new();
        for (rank, name) in (0..).zip(&host_names) {
            by_name.entry(name).or_default().push(rank);
        }
        let mut hosts: Vec<_> = by_name.into_values().collect();
        hosts.sort();
        Self { world, host_names, hosts }
    }

    pub fn host(&self, rank: i32) -> &str {
        &self.host_names[rank as usize]
    }

    /// The first rank of each host.
    pub fn first_ranks(&self) -> Vec<i32> {
        self.hosts.iter().map(|ranks| ranks[0]).collect()
    }

    pub fn most_ranks_on_a_host(&self) -> usize {
        self.hosts.iter().map(Vec::len).max().unwrap_or(1)
    }

    pub fn pair_between_hosts(&self) -> Option<[i32; 2]> {
        self.first_ranks().first_chunk().copied()
    }

    pub fn pair_within_host(&self) -> Option<[i32; 2]> {
        self.hosts.iter().find_map(|ranks| ranks.first_chunk().copied())
    }

    /// A warning if the first host's ranks take turns on its CPUs.
    pub fn crowding(&self) -> Option<String> {
        let (ranks, cpus) = (self.hosts[0].len(), environment::online_cpus());
        (ranks > cpus).then(|| {
            format!(
                "{} ran {ranks} ranks on {cpus} CPUs, so times include waiting for a CPU. Start fewer ranks on it.",
                self.host(0)
            )
        })
    }

    /// Gives every rank the value that `root` makes.
    pub fn share<T: Serialize + DeserializeOwned>(&self, root: i32, make: impl FnOnce() -> T) -> T {
        let own = (self.world.rank() == root).then(|| serde_json::to_vec(&make()).expect("plain data"));
        let mut json = own.unwrap_or_default();
        let mut length = json.len();
        self.world.process_at_rank(root).broadcast_into(&mut length);
        json.resize(length, 0);
        self.world.process_at_rank(root).broadcast_into(&mut json[..]);
        serde_json::from_slice(&json).expect("all ranks run one program")
    }
}

pub fn greatest(ranks: &SimpleCommunicator, own: f64) -> f64 {
    let mut greatest = own;
    ranks.all_reduce_into(&own, &mut greatest, SystemOperation::max());
    greatest
}

/// A barrier that sleeps, and so leaves the cores and the memory bus to those who measure.
pub fn rest(ranks: &SimpleCommunicator) {
    let since = Instant::now();
    let mut barrier = ranks.immediate_barrier();
    while let Err(pending) = barrier.test() {
        barrier = pending;
        std::thread::sleep((since.elapsed() / 16).min(Duration::from_millis(20)));
    }
}
