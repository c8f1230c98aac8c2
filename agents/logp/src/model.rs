//! Predicted times of messages and collectives.

use rankscope_report::network::{Collective, Link, LogGp, Network, Operation, Point};
use serde::{Deserialize, Serialize};

/// A measured network, small enough to hand to every agent. All results are in seconds.
///
/// If only one kind of link was measured it stands in for the other; see [`Model::covers`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// One or two.
    links: Vec<Curves>,
    copy_per_byte_s: f64,
    deliveries: Vec<Collective>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Curves {
    same_host: bool,
    /// At least one, of distinct sizes, smallest first.
    points: Vec<Point>,
}

impl Model {
    /// `None` if the result holds no usable point.
    pub fn new(network: &Network) -> Option<Self> {
        let links: Vec<_> = network.links().filter_map(Curves::new).collect();
        let deliveries = network.collectives.iter().filter(|timed| {
            let is_firm = timed.measured_s > 2.0 * timed.measured_error_s.abs();
            Operation::DELIVERIES.contains(&timed.operation) && is_firm && timed.ranks > 1
        });
        (!links.is_empty()).then(|| Self {
            links,
            copy_per_byte_s: network.link.controls.copy_per_byte_s.max(0.0),
            deliveries: deliveries.copied().collect(),
        })
    }

    /// Whether this kind of link was measured.
    pub fn covers(&self, same_host: bool) -> bool {
        self.link(same_host).same_host == same_host
    }

    /// From the start of a send until the end of a receive that was waiting for it.
    pub fn one_way(&self, bytes: u64, same_host: bool) -> f64 {
        self.link(same_host).at(bytes, |point| point.one_way_s)
    }

    /// What each message of a stream takes.
    pub fn gap(&self, bytes: u64, same_host: bool) -> f64 {
        self.link(same_host).gap(bytes)
    }

    pub fn send_overhead(&self, bytes: u64, same_host: bool) -> f64 {
        self.link(same_host).at(bytes, |point| point.send_overhead_s)
    }

    /// Delivering one block by `MPI_Bcast` among `ranks`, the root included, spread over `hosts`.
    pub fn broadcast(&self, bytes: u64, ranks: u32, hosts: u32) -> f64 {
        self.calibrated(Operation::Broadcast, bytes, ranks, hosts)
    }

    /// Delivering one block by a loop of blocking sends; the arguments are those of `broadcast`.
    pub fn send_loop(&self, bytes: u64, ranks: u32, hosts: u32) -> f64 {
        self.calibrated(Operation::SendLoop, bytes, ranks, hosts)
    }

    /// A library picks its own algorithms, so a like measurement corrects the formula.
    fn calibrated(&self, operation: Operation, bytes: u64, ranks: u32, hosts: u32) -> f64 {
        let doublings = |one: u64, other: u64| (one.max(1) as f64 / other.max(1) as f64).log2().abs();
        let distance = |timed: &&Collective| {
            3.0 * doublings(timed.ranks.into(), ranks.into()) + doublings(timed.bytes, bytes)
        };
        let nearest = (self.deliveries.iter())
            .filter(|timed| timed.operation == operation && (timed.hosts > 1) == (hosts > 1))
            .min_by(|one, other| distance(one).total_cmp(&distance(other)))
            .filter(|timed| distance(timed) < 3.0);
        let correction = nearest.map_or(1.0, |timed| {
            timed.measured_s / self.predict(operation, timed.bytes, timed.ranks, timed.hosts)
        });
        self.predict(operation, bytes, ranks, hosts) * correction
    }

    /// The time of the textbook algorithm, from the point-to-point values alone.
    pub fn predict(&self, operation: Operation, bytes: u64, ranks: u32, hosts: u32) -> f64 {
        if ranks < 2 {
            return 0.0;
        }
        let hosts = hosts.clamp(1, ranks);
        let per_host = ranks.div_ceil(hosts);
        let (near, far) = (self.link(true), self.link(false));
        let (neighbours, strangers) = (f64::from(per_host - 1), f64::from(ranks - per_host));
        let widest = self.link(hosts == 1);
        match operation {
            Operation::Broadcast => far.binomial(bytes, hosts) + near.binomial(bytes, per_host),
            Operation::SendLoop => {
                widest.latency() + neighbours * near.gap(bytes) + strangers * far.gap(bytes)
            }
            Operation::NonblockingSends => {
                let all = neighbours * near.overlapped(bytes) + strangers * far.overlapped(bytes);
                widest.latency() + widest.gap(bytes) + all - widest.overlapped(bytes)
            }
            Operation::Allreduce => {
                let summing = bytes as f64 * self.copy_per_byte_s;
                far.exchanges(bytes, hosts) + near.exchanges(bytes, per_host) + summing
            }
            // The ranks of a host share its link.
            Operation::Alltoall => {
                let crossing = f64::from(per_host) * strangers;
                widest.latency() + neighbours * near.gap(bytes) + crossing * far.gap(bytes)
            }
        }
    }

    fn link(&self, same_host: bool) -> &Curves {
        self.links.iter().find(|link| link.same_host == same_host).unwrap_or(&self.links[0])
    }
}

impl Curves {
    fn new(link: &Link) -> Option<Self> {
        let usable = |point: &&Point| point.one_way_s > 0.0 && point.gap_s > 0.0;
        let mut points: Vec<Point> = link.points.iter().filter(usable).copied().collect();
        points.sort_by_key(|point| point.bytes);
        points.dedup_by_key(|point| point.bytes);
        (!points.is_empty()).then_some(Self { same_host: link.same_host, points })
    }

    /// Linear between points, and along the last doubling's slope beyond them.
    fn at(&self, bytes: u64, value: fn(&Point) -> f64) -> f64 {
        let slope = |from: &Point, to: &Point| (value(to) - value(from)) / (to.bytes - from.bytes) as f64;
        let (below, above) = self.points.split_at(self.points.partition_point(|point| point.bytes <= bytes));
        let Some((last, earlier)) = below.split_last() else { return value(&above[0]) };
        let per_byte = match (above.first(), earlier.iter().rfind(|point| point.bytes <= last.bytes / 2)) {
            (Some(next), _) => slope(last, next),
            (None, Some(half)) => slope(half, last).min(value(last) / last.bytes as f64).max(0.0),
            (None, None) => 0.0,
        };
        value(last) + per_byte * (bytes - last.bytes) as f64
    }

    fn gap(&self, bytes: u64) -> f64 {
        self.at(bytes, |point| point.gap_s)
    }

    fn latency(&self) -> f64 {
        (self.points[0].one_way_s - self.points[0].gap_s).max(0.0)
    }

    fn gap_per_byte(&self) -> f64 {
        let largest = self.points[self.points.len() - 1].bytes.max(1);
        ((self.gap(largest) - self.gap(0)) / largest as f64).max(0.0)
    }

    /// The gap when the handshakes of several messages overlap.
    fn overlapped(&self, bytes: u64) -> f64 {
        self.gap(bytes).min(self.gap(0) + bytes as f64 * self.gap_per_byte())
    }

    fn binomial(&self, bytes: u64, members: u32) -> f64 {
        f64::from(members.ilog2()) * self.latency() + f64::from(rounds(members)) * self.gap(bytes)
    }

    /// Recursive doubling, or halving followed by doubling, whichever is faster.
    fn exchanges(&self, bytes: u64, members: u32) -> f64 {
        let step = |bytes| self.at(bytes, |point| point.one_way_s);
        let halving: f64 = (1..=rounds(members)).map(|round| 2.0 * step(bytes >> round)).sum();
        halving.min(f64::from(rounds(members)) * step(bytes))
    }
}

fn rounds(members: u32) -> u32 {
    u64::from(members).next_power_of_two().ilog2()
}

/// The fixed-size models' values, as Kielmann, Bal and Verstoep derive them.
pub fn loggp(link: &Link) -> LogGp {
    let Some(curves) = Curves::new(link) else { return LogGp::default() };
    let overheads = curves.at(1, |point| point.send_overhead_s + point.receive_overhead_s);
    LogGp {
        latency_s: link.latency_s + curves.gap(1) - overheads,
        overhead_s: overheads / 2.0,
        gap_s: curves.gap(1),
        gap_per_byte_s: curves.gap_per_byte(),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// L = 10 us, o = 0.5 us, and g(m) = 1 us + 1 ns a byte, up to 256 MiB.
    pub(crate) fn network() -> Network {
        let point = |bytes: u64| {
            let gap_s = 1e-6 + 1e-9 * bytes as f64;
            let (send_overhead_s, receive_overhead_s) = (5e-7, 5e-7);
            Point {
                bytes,
                one_way_s: 1e-5 + gap_s,
                gap_s,
                send_overhead_s,
                receive_overhead_s,
                ..Point::default()
            }
        };
        let points = std::iter::once(0).chain((0..=28).map(|power| 1 << power)).map(point).collect();
        Network { link: Link { points, latency_s: 1e-5, ..Link::default() }, ..Network::default() }
    }

    #[track_caller]
    fn assert_close(seconds: f64, microseconds: f64) {
        assert!((seconds * 1e6 / microseconds - 1.0).abs() < 1e-6, "{seconds} s is not {microseconds} us");
    }

    #[test]
    fn sizes_between_and_beyond_the_points_follow_the_line() {
        let model = Model::new(&network()).unwrap();
        assert_close(model.one_way(3000, false), 14.0);
        assert_close(model.gap(1_000_000_000, false), 1_000_001.0);
        assert!(model.covers(false) && !model.covers(true));
        assert_eq!(Model::new(&Network::default()), None);
    }

    #[test]
    fn a_tree_beats_a_loop_for_large_blocks_and_loses_for_small_ones() {
        let model = Model::new(&network()).unwrap();
        assert_close(model.broadcast(99_000, 8, 8), 330.0);
        assert_close(model.send_loop(99_000, 8, 8), 710.0);
        assert_close(model.broadcast(0, 8, 8), 33.0);
        assert_close(model.send_loop(0, 8, 8), 17.0);
    }

    #[test]
    fn a_like_measurement_corrects_the_prediction() {
        let mut network = network();
        network.collectives.push(Collective {
            operation: Operation::Broadcast,
            ranks: 8,
            hosts: 8,
            bytes: 99_000,
            measured_s: 660e-6,
            measured_error_s: 0.0,
            predicted_s: 330e-6,
        });
        let model = Model::new(&network).unwrap();
        assert_close(model.broadcast(199_000, 8, 8), 1260.0);
        assert_close(model.broadcast(99_000, 64, 64), 660.0);
    }

    #[test]
    fn loggp_takes_the_overheads_out_of_the_latency() {
        let values = loggp(&network().link);
        assert_close(values.latency_s, 10.001);
        assert_close(values.overhead_s, 0.5);
        assert_close(values.gap_per_byte_s, 0.001);
    }
}
