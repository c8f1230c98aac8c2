//! Which pairs of hosts to time, and which host or link the times point to.

use rankscope_report::network::{HostPair, Scan, Slow};

use crate::estimate::quantile;

/// More switches on the path can nearly double a small message's time on a sound network.
const SLOW_SMALL: f64 = 2.0;
const SLOW_LARGE: f64 = 1.4;
/// The share of a host's pairs that must be slow for the host to take the blame.
const HOST_SHARE: f64 = 0.75;

/// A round-robin tournament: no host is twice in a round, and every two meet once.
pub fn rounds(hosts: u32) -> impl Iterator<Item = Vec<[u32; 2]>> {
    let circle = hosts.next_multiple_of(2).saturating_sub(1);
    (0..circle).map(move |round| {
        let across = (1..=circle / 2).map(|step| [(round + step) % circle, (round + circle - step) % circle]);
        let pairs = std::iter::once([round, circle]).chain(across);
        pairs.map(|[one, other]| [one.min(other), one.max(other)]).filter(|pair| pair[1] < hosts).collect()
    })
}

/// The times of a sound pair. One bad host of three spoils two pairs, so this is no median.
#[derive(Clone, Copy)]
pub struct Typical {
    small_s: f64,
    large_s: f64,
}

impl Typical {
    pub fn of(pairs: &[HostPair]) -> Self {
        let share = if pairs.len() > 3 { 0.25 } else { 0.0 };
        Self {
            small_s: quantile(pairs.iter().map(|pair| pair.small_s), share),
            large_s: quantile(pairs.iter().map(|pair| pair.large_s), share),
        }
    }

    pub fn is_slow(self, pair: &HostPair) -> bool {
        pair.small_s > SLOW_SMALL * self.small_s || pair.large_s > SLOW_LARGE * self.large_s
    }
}

/// Blames a host whose pairs are nearly all slow, then links for the slow pairs that remain.
pub fn judge(hosts: Vec<String>, large_bytes: u64, pairs: Vec<HostPair>) -> Scan {
    let typical = Typical::of(&pairs);
    let describe = |blamed: &[u32], evidence: &[&HostPair]| Slow {
        hosts: blamed.iter().map(|&host| hosts[host as usize].clone()).collect(),
        small_ratio: quantile(evidence.iter().map(|pair| pair.small_s / typical.small_s), 0.5),
        large_ratio: quantile(evidence.iter().map(|pair| pair.large_s / typical.large_s), 0.5),
    };
    let mut open: Vec<&HostPair> = pairs.iter().collect();
    let mut slow = Vec::new();
    while let Some(host) = worst_host(hosts.len(), &open, typical) {
        let own: Vec<_> = open.extract_if(.., |pair| pair.hosts.contains(&host)).collect();
        slow.push(describe(&[host], &own));
    }
    slow.extend(open.iter().filter(|pair| typical.is_slow(pair)).map(|pair| describe(&pair.hosts, &[pair])));
    let worst = |slow: &Slow| slow.small_ratio.max(slow.large_ratio);
    slow.sort_by(|one, other| worst(other).total_cmp(&worst(one)));
    let Typical { small_s: typical_small_s, large_s: typical_large_s } = typical;
    Scan { hosts, large_bytes, pairs, typical_small_s, typical_large_s, slow }
}

fn worst_host(hosts: usize, pairs: &[&HostPair], typical: Typical) -> Option<u32> {
    let mut slow_of_all = vec![(0u32, 0u32); hosts];
    for pair in pairs {
        for host in pair.hosts {
            let (slow, all) = &mut slow_of_all[host as usize];
            *slow += u32::from(typical.is_slow(pair));
            *all += 1;
        }
    }
    let shares = (0..).zip(slow_of_all).filter(|(_, (slow, _))| *slow >= 2);
    let shares = shares.map(|(host, (slow, all))| (host, f64::from(slow) / f64::from(all)));
    let worst = shares.max_by(|one, other| one.1.total_cmp(&other.1))?;
    (worst.1 >= HOST_SHARE).then_some(worst.0)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn blamed(hosts: u32, is_slow: impl Fn([u32; 2]) -> bool) -> Vec<String> {
        let time =
            |hosts| HostPair { hosts, small_s: 1e-6, large_s: if is_slow(hosts) { 3e-4 } else { 1e-4 } };
        let names = (0..hosts).map(|host| format!("n{host}")).collect();
        let scan = judge(names, 1 << 20, rounds(hosts).flatten().map(time).collect());
        scan.slow.iter().map(|slow| slow.hosts.join("-")).sorted().collect()
    }

    #[test]
    fn every_two_hosts_meet_once_and_none_is_busy_twice() {
        for hosts in 2..40 {
            assert!(rounds(hosts).all(|round| round.iter().flatten().all_unique()));
            let expected: Vec<[_; 2]> = (0..hosts).array_combinations().collect();
            assert_eq!(rounds(hosts).flatten().sorted().collect_vec(), expected);
        }
    }

    #[test]
    fn hosts_and_links_are_told_apart() {
        assert!(blamed(8, |_| false).is_empty());
        assert_eq!(blamed(3, |pair| pair.contains(&1)), ["n1"]);
        assert_eq!(blamed(3, |pair| pair == [0, 2]), ["n0-n2"]);
        assert_eq!(
            blamed(9, |pair| pair.contains(&4) || pair.contains(&5) || pair == [0, 7]),
            ["n0-n7", "n4", "n5"]
        );
    }
}
