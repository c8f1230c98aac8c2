//! Why a rank's threads wait for a core.

use itertools::Itertools;
use rankscope_data::{CoreSet, Cores, Launcher, MILLISECOND, Nanos, Rank, ThreadLoad};
use serde::{Deserialize, Serialize};

use crate::amount::ratio;
use crate::evidence::{WHOLE, parts};

/// A core's busy time is counted in ticks of 10 ms.
const SHORTEST: Nanos = 200 * MILLISECOND;
/// A thread that wants a core for less than this part of the time needs none of its own.
const ACTIVE: f64 = 0.05;
const MOST_STRANGERS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shortage {
    #[default]
    BadBinding,
    Oversubscription,
    Interference,
}

/// The situation of the rank's thread that waits longest.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Diagnosis {
    pub shortage: Shortage,
    pub rank: Rank,
    /// The cores that the thread may use, and how many of the job's active threads are on them.
    pub cores: String,
    pub sharers: u64,
    /// Whether those outnumber the cores.
    pub crowded: bool,
    /// The allocated cores on which the job does nothing.
    pub unused: String,
    /// The rank's active threads.
    pub threads: u64,
    /// In hundredths of a core, if it is a cgroup's quota that holds the rank back.
    pub quota: Option<u64>,
    pub strangers: Vec<String>,
    pub launcher: Launcher,
    explained: u64,
}

impl Diagnosis {
    /// The part of the waiting that is not rankscope's own doing.
    pub fn explained(&self) -> f64 {
        ratio(self.explained, WHOLE)
    }
}

pub fn diagnose(rank: Rank, cores: &Cores) -> Option<Diagnosis> {
    let host = &*cores.host;
    let is_active = |thread: &&ThreadLoad| ratio(thread.ran + thread.queued, host.nanos) >= ACTIVE;
    let active = host.threads.iter().filter(is_active).collect_vec();
    let own = || active.iter().filter(|thread| thread.rank == rank);
    let worst = own().max_by_key(|thread| thread.queued).filter(|_| host.nanos >= SHORTEST)?;
    let mask = &worst.allowed;
    let sharers = active.iter().filter(|thread| mask.contains(thread.core)).count() as u64;
    let crowded = sharers > mask.len();
    let used: CoreSet = active.iter().map(|thread| thread.core).collect();
    let unused = cores.allocated.without(&used).without(mask);

    // Who had those cores.
    let job: Nanos =
        host.threads.iter().filter(|thread| mask.contains(thread.core)).map(|thread| thread.ran).sum();
    let not_job = mask.iter().filter_map(|core| host.busy.get(&core)).sum::<Nanos>().saturating_sub(job);
    let agent = not_job.min(host.agent * mask.len() / cores.allocated.len().max(1));
    let others = not_job - agent;
    let is_own_doing = crowded && job > others;

    let quota = cores.quota.filter(|_| cores.throttled > worst.queued / 2);
    let (shortage, explained) = match quota {
        Some(_) => (Shortage::Oversubscription, 1.0),
        None if is_own_doing && unused.is_empty() => (Shortage::Oversubscription, 1.0),
        None if is_own_doing => (Shortage::BadBinding, 1.0),
        None => (Shortage::Interference, ratio(others, not_job).min(ratio(others, worst.queued) * 1.5)),
    };
    let strangers = host.strangers.iter().filter(|stranger| mask.contains(stranger.0));
    Some(Diagnosis {
        shortage,
        rank,
        cores: mask.to_string(),
        sharers,
        crowded,
        unused: unused.to_string(),
        threads: own().count() as u64,
        quota: quota.map(|quota| (quota * 100.0).round() as u64),
        strangers: strangers.map(|stranger| stranger.1.clone()).take(MOST_STRANGERS).collect(),
        launcher: cores.launcher,
        explained: parts(explained),
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rankscope_data::{HostLoad, SECOND};

    use super::*;

    /// Ranks with these masks that each get half of their core, on a host with two.
    fn cores(threads: &[(&str, u32)], agent: Nanos) -> Cores {
        let load = |(rank, &(allowed, core)): (Rank, &(&str, u32))| ThreadLoad {
            rank,
            allowed: allowed.parse().unwrap(),
            core,
            ran: SECOND / 2,
            queued: SECOND / 2,
        };
        let host = HostLoad {
            nanos: SECOND,
            busy: threads.iter().map(|thread| (thread.1, SECOND)).collect(),
            threads: (0..).zip(threads).map(load).collect(),
            agent,
            strangers: Vec::new(),
        };
        Cores { host: Arc::new(host), allocated: CoreSet::world(2), ..Cores::default() }
    }

    fn verdict(cores: &Cores) -> (Shortage, f64) {
        diagnose(0, cores).map(|found| (found.shortage, found.explained())).unwrap()
    }

    #[test]
    fn tells_who_has_the_core() {
        let shared = cores(&[("0", 0), ("0", 0)], 0);
        assert_eq!(verdict(&shared), (Shortage::BadBinding, 1.0));
        assert_eq!(verdict(&Cores { allocated: CoreSet::one(0), ..shared }).0, Shortage::Oversubscription);
        let full = cores(&[("0-1", 0), ("0-1", 0), ("0-1", 1), ("0-1", 1)], 0);
        assert_eq!(verdict(&full).0, Shortage::Oversubscription);
        let alone = cores(&[("0", 0)], 0);
        assert_eq!(verdict(&alone), (Shortage::Interference, 1.0));
        let held_back = Cores { quota: Some(0.5), throttled: SECOND / 2, ..alone };
        assert_eq!(verdict(&held_back).0, Shortage::Oversubscription);
    }

    #[test]
    fn does_not_take_rankscope_for_a_stranger() {
        assert_eq!(verdict(&cores(&[("0", 0), ("1", 1)], SECOND)).1, 0.0);
    }
}
