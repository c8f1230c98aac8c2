//! Switches the probes that watch a leaf's ranks from outside, and hands over what they have read.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::sync::Arc;

use rankscope_data::{CodeAddress, CounterGroup, Nanos, NodeReading, Rank};
use rankscope_node::{CoreWatch, Counters, FileWatch, MemoryWatch};
use rankscope_tree::now;

/// Each probe that counts events, by its name in a strategy.
const COUNTING: [(&str, CounterGroup); 3] =
    [("faults", CounterGroup::Faults), ("counters", CounterGroup::Pace), ("misses", CounterGroup::Misses)];
/// Files are watched in the rank's first threads only, since each adds to the cost of a look.
const MOST_THREADS: usize = 8;

/// One rank's probes.
pub struct NodeProbes {
    pid: u32,
    memory: MemoryWatch,
    files: Option<FileWatch>,
    counters: BTreeMap<CounterGroup, Counters>,
}

impl NodeProbes {
    pub fn new(pid: u32) -> Self {
        Self { pid, memory: MemoryWatch::new(pid), files: None, counters: BTreeMap::new() }
    }

    pub fn open_window(&mut self) {
        self.memory.open_window();
        self.files = None;
        self.counters.clear();
    }

    /// A probe that is on stays so until the next window, whose analysis needs all that it has read.
    pub fn switch_on(
        &mut self,
        wanted: &[&str],
        tids: impl Iterator<Item = u32>,
        window_start: Nanos,
        notes: &mut BTreeSet<String>,
    ) {
        if wanted.contains(&"io") && self.files.is_none() {
            let tids = [self.pid].into_iter().chain(tids).take(MOST_THREADS);
            self.files = Some(FileWatch::new(self.pid, tids, window_start, now()));
        }
        for (_, group) in COUNTING.into_iter().filter(|probe| wanted.contains(&probe.0)) {
            let Entry::Vacant(off) = self.counters.entry(group) else { continue };
            match Counters::open(self.pid, group) {
                Ok(counters) => drop(off.insert(counters)),
                Err(error) => notes.extend(refusal(group, &error)),
            }
        }
    }

    pub fn poll(&mut self) {
        self.memory.poll(now());
        self.files.iter_mut().for_each(|files| files.poll(now()));
        self.counters.values_mut().for_each(Counters::poll);
    }

    pub fn read(&mut self, mut locate: impl FnMut(u64) -> Option<CodeAddress>) -> NodeReading {
        let files = self.files.as_ref().map(FileWatch::uses).unwrap_or_default();
        let mut reading = NodeReading { memory: self.memory.read(), files, ..NodeReading::default() };
        for (&group, counters) in &mut self.counters {
            for (counter, address, count) in counters.read() {
                let Some(address) = locate(address) else { continue };
                *reading.counts.entry((group, counter, address)).or_default() += count;
            }
        }
        reading
    }
}

fn refusal(group: CounterGroup, error: &std::io::Error) -> Option<String> {
    match (group, error.kind()) {
        _ if error.raw_os_error() == Some(nix::libc::ESRCH) => None,
        (CounterGroup::Faults, _) => Some(format!("Page faults could not be traced to a line: {error}.")),
        (_, ErrorKind::NotFound | ErrorKind::Unsupported) => Some(
            "The host has no hardware counters, so memory-bound and branch-misses were not tested."
                .to_owned(),
        ),
        _ => Some(format!("The hardware counters could not be used: {error}.")),
    }
}

/// The host's cores. They are watched for all of its ranks, since any may be the one in the way.
#[derive(Default)]
pub struct CoreProbe {
    watch: Option<CoreWatch>,
    wanted: BTreeSet<Rank>,
}

impl CoreProbe {
    pub fn switch(&mut self, wanted: BTreeSet<Rank>, pids: impl Iterator<Item = (Rank, u32)>) {
        let watch = self.watch.take();
        self.watch =
            (!wanted.is_empty()).then(|| watch.unwrap_or_else(|| CoreWatch::new(pids.collect(), now())));
        self.wanted = wanted;
    }

    pub fn complete<'a>(&self, host_name: &str, readings: impl Iterator<Item = (Rank, &'a mut NodeReading)>) {
        let (host_name, load) =
            (Arc::<str>::from(host_name), self.watch.as_ref().map(|watch| watch.load(now())));
        for (rank, reading) in readings {
            let watched = self.watch.as_ref().zip(load.as_ref()).filter(|_| self.wanted.contains(&rank));
            reading.cores = watched.and_then(|(watch, load)| watch.cores(rank, load));
            reading.host_name = host_name.clone();
        }
    }
}
