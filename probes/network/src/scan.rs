//! Timing pairs of hosts, through the first rank of each.

use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use rankscope_logp::scan::{self, Typical};
use rankscope_report::network::{HostPair, Scan};

use crate::announce;
use crate::job::{self, Job};
use crate::pair::{Batch, Pair};

const LARGE_BYTES: usize = 1 << 20;
/// Unless all pairs were asked for, each host meets this many others.
const ROUNDS: usize = 31;
/// A round is split into this many turns, so that few pairs compete for a switch.
const TURNS: usize = 8;
const RETRIES: usize = 2;
const MOST_RETRIED_PAIRS: usize = 64;

/// `None` with fewer than three hosts, and on ranks that take no part.
pub fn measure(job: &Job, all_pairs: bool) -> Option<Scan> {
    let firsts = job.first_ranks();
    if firsts.len() < 3 {
        return None;
    }
    let colour = if firsts.contains(&job.world.rank()) { Color::with_value(0) } else { Color::undefined() };
    let pairs = job.world.split_by_color(colour).map(|hosts| time_all(&hosts, all_pairs));
    job::rest(&job.world);
    Some(scan::judge(firsts.iter().map(|&rank| job.host(rank).into()).collect(), LARGE_BYTES as u64, pairs?))
}

fn time_all(hosts: &SimpleCommunicator, all_pairs: bool) -> Vec<HostPair> {
    let mut pairs = Vec::new();
    for round in scan::rounds(hosts.size() as u32).take(if all_pairs { usize::MAX } else { ROUNDS }) {
        for turn in round.chunks(round.len().div_ceil(TURNS)) {
            pairs.extend(time_together(hosts, turn));
        }
    }
    // A pair may have been slow for a moment only, or because of the others in its turn.
    let typical = Typical::of(&pairs);
    for _ in 0..RETRIES {
        for pair in pairs.iter_mut().filter(|pair| typical.is_slow(pair)).take(MOST_RETRIED_PAIRS) {
            let alone = time_together(hosts, &[pair.hosts])[0];
            (pair.small_s, pair.large_s) = (pair.small_s.min(alone.small_s), pair.large_s.min(alone.large_s));
        }
    }
    pairs
}

/// The pairs share no host. All hosts get all times.
fn time_together(hosts: &SimpleCommunicator, turn: &[[u32; 2]]) -> Vec<HostPair> {
    if hosts.rank() == 0 {
        announce::progress(|| format!("scanning pairs of {} hosts", hosts.size()));
    }
    let time = |ends: &[u32; 2]| match Pair::join(hosts, ends.map(|host| host as i32), LARGE_BYTES, false) {
        Some(mut pair) => [0, pair.capacity].map(|bytes| least_one_way(&mut pair, bytes)),
        None => [0.0; 2],
    };
    let own: Vec<f64> = turn.iter().flat_map(time).collect();
    job::rest(hosts);
    let mut all = own.clone();
    hosts.all_reduce_into(&own[..], &mut all[..], SystemOperation::max());
    let times = all.as_chunks().0.iter();
    turn.iter().zip(times).map(|(&hosts, &[small_s, large_s])| HostPair { hosts, small_s, large_s }).collect()
}

fn least_one_way(pair: &mut Pair, bytes: usize) -> f64 {
    const ENOUGH_S: f64 = 5e-3;
    let mut sample = || pair.one_way(bytes, Batch { warm_ups: 1, repeats: 1 });
    let first = sample().min(sample());
    (0..((ENOUGH_S / first / 4.0) as usize).min(50)).map(|_| sample()).fold(first, f64::min)
}
