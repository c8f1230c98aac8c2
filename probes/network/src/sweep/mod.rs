//! Parameterised LogP of one link, by the method of Kielmann, Bal and Verstoep.
//!
//! The sizes are visited in many short passes, not one after the other. A disturbance then spoils
//! one sample of several sizes instead of all samples of one, and drift shows in the intervals.

mod size;

use std::time::Instant;

use rankscope_logp::wire::Plan;
use rankscope_logp::{Estimate, switches, units};
use rankscope_report::network::{Controls, Link, Method, Point, Switch};

use self::size::{Pass, Size};
use crate::pair::{Batch, Pair};
use crate::series::Series;
use crate::{announce, controls};

const DEFAULT_MAX_BYTES: usize = 256 << 20;
const FIRST_PASSES: usize = 3;
/// With this much time, each size gets its least number of samples.
const USUAL_SECONDS: f64 = 2.5;
/// Shares of the plan's time: for one message, unless the user named the largest size; and for
/// locating switches.
const LONGEST_MESSAGE: f64 = 0.07;
const SEARCH: f64 = 0.15;
/// While an interval is wider than `WIDE`, which would hide a regression, the time stretches.
const OVERTIME: f64 = 1.25;
const WIDE: f64 = 0.12;

pub fn buffer_bytes(plan: &Plan) -> usize {
    max_bytes(plan).max(2 * controls::COPY_BYTES)
}

fn max_bytes(plan: &Plan) -> usize {
    plan.max_bytes.map_or(DEFAULT_MAX_BYTES, |bytes| bytes as usize)
}

/// The link without its ends, and why it lacks the largest sizes if it does.
pub fn measure(pair: Pair, plan: &Plan, same_host: bool) -> (Link, Option<String>) {
    let (queued_s, first_start) = (pair.run_queue_s(), Instant::now());
    let mut start = first_start;
    let mut sweep = Sweep {
        pair,
        link: Link { same_host, ..Link::default() },
        pass: Pass {
            saturates_all: plan.method == Method::Saturation,
            effort: (plan.seconds / USUAL_SECONDS).max(1.0),
            ..Pass::default()
        },
        sizes: Vec::new(),
        handover: Series::default(),
        copy: Vec::new(),
    };
    let shortfall = sweep.first_pass(plan);
    if sweep.pass.saturates_all {
        // Finding the bursts takes what it takes.
        start = Instant::now();
    }
    sweep.pass.prevailing_s = sweep.handover.prevailing();
    (1..FIRST_PASSES).for_each(|_| sweep.next_pass());
    let candidates = sweep.locate_switches(SEARCH * plan.seconds);
    let mut pass_s = 0.0;
    loop {
        let is_wide = sweep.points().iter().any(|point| Cost::OneWay.of(point).relative_error() > WIDE);
        let seconds = plan.seconds * if is_wide { OVERTIME } else { 1.0 };
        let is_late = start.elapsed().as_secs_f64() + pass_s > seconds;
        let is_settled = sweep.sizes.iter().all(|size| size.is_settled(&sweep.pass));
        if is_settled || is_late {
            break;
        }
        let began = Instant::now();
        sweep.next_pass();
        pass_s = began.elapsed().as_secs_f64();
    }
    sweep.link.controls.without_cpu =
        (sweep.pair.run_queue_s() - queued_s) / first_start.elapsed().as_secs_f64();
    (sweep.conclude(candidates, max_bytes(plan) as u64), shortfall)
}

struct Sweep<'a> {
    pair: Pair<'a>,
    link: Link,
    pass: Pass,
    /// Smallest first, from 0 bytes.
    sizes: Vec<Size>,
    handover: Series,
    copy: Vec<f64>,
}

impl Sweep<'_> {
    /// Adds the powers of two for which there is memory and time.
    fn first_pass(&mut self, plan: &Plan) -> Option<String> {
        announce::progress(|| format!("{}: connecting", self.link.title()));
        // Libraries connect, and set up their fast paths, only after some traffic.
        let mut pace_s = self.pair.one_way(0, Batch { warm_ups: 1, repeats: 1 });
        pace_s = self.pair.one_way(0, Batch { warm_ups: ((5e-3 / pace_s) as usize).min(500), repeats: 2 });
        let largest = max_bytes(plan);
        let powers = (0..usize::BITS).map(|power| 1 << power).take_while(|&bytes| bytes < largest);
        for bytes in std::iter::once(0).chain(powers).chain([largest]) {
            let left_out =
                format!("{}, sizes from {} were left out", self.link.title(), units::size(bytes as u64));
            if bytes > self.pair.capacity {
                return Some(format!("{left_out} for lack of memory. Give the job more."));
            }
            let is_too_slow = |pace_s: f64| 2.0 * pace_s > LONGEST_MESSAGE * plan.seconds;
            if plan.max_bytes.is_none() && bytes > 64 << 10 && is_too_slow(pace_s) {
                // One disturbed sample must not end the sweep.
                pace_s = self.pair.one_way(bytes / 2, Batch { warm_ups: 0, repeats: 1 });
                if is_too_slow(pace_s) {
                    return Some(format!("{left_out} to save time. Ask for them with --max-size."));
                }
            }
            self.sizes.push(Size::new(bytes, 2.0 * pace_s));
            self.visit(self.sizes.len() - 1);
            pace_s = self.sizes[self.sizes.len() - 1].pace_s;
        }
        None
    }

    fn next_pass(&mut self) {
        self.copy.push(self.pair.copy());
        self.pair.place += 1;
        (0..self.sizes.len()).for_each(|index| self.visit(index));
        self.pass.prevailing_s = self.handover.prevailing();
    }

    fn visit(&mut self, index: usize) {
        let size = &mut self.sizes[index];
        let (title, number) = (self.link.title(), self.pair.place + 1);
        announce::progress(|| format!("{title}: pass {number}, {}", units::size(size.bytes as u64)));
        let handover_s = self.pair.handover();
        self.handover.push(handover_s, handover_s);
        size.visit(&mut self.pair, &mut self.pass, handover_s);
    }

    fn points(&self) -> Vec<Point> {
        self.sizes.iter().map(|size| size.point(&self.sizes[0], self.pass.prevailing_s)).collect()
    }

    /// Searches wherever a curve leaves its line, and adds the sizes on both sides of each jump.
    fn locate_switches(&mut self, seconds: f64) -> Vec<Switch> {
        let start = Instant::now();
        let points = self.points();
        let mut suspects = Vec::new();
        for cost in Cost::ALL {
            let curve: Vec<_> = points.iter().map(|point| (point.bytes, cost.of(point).value)).collect();
            suspects.extend(switches::suspects(&curve).into_iter().map(|bracket| (bracket, cost)));
        }
        // A long send lasts as long as its transfer, so it would show the same switches again.
        suspects
            .retain(|(bracket, cost)| matches!(cost, Cost::OneWay) || !self.like(bracket.bytes).is_costly());
        suspects.sort_by_key(|(bracket, _)| self.like(bracket.bytes).is_costly());
        let mut found: Vec<Switch> = Vec::new();
        for (bracket, cost) in suspects {
            let is_known =
                found.iter().any(|at| (bracket.before_bytes..bracket.bytes).contains(&at.before_bytes));
            if is_known || start.elapsed().as_secs_f64() > seconds {
                continue;
            }
            let size = self.like(bracket.bytes);
            let (resolution, rounds) = if size.is_costly() { (bracket.before_bytes / 16, 1) } else { (1, 3) };
            let time = |sizes: &[u64]| cost.least(&mut self.pair, sizes, size.batch(), rounds);
            found.extend(switches::locate(bracket, resolution.max(1), time));
        }
        for bytes in found.iter().flat_map(|switch| [switch.before_bytes, switch.bytes]) {
            if let Err(index) = self.sizes.binary_search_by_key(&bytes, |size| size.bytes as u64) {
                self.sizes.insert(index, self.like(bytes));
                (0..FIRST_PASSES).for_each(|_| self.visit(index));
            }
        }
        found.sort_by_key(|switch| switch.bytes);
        found
    }

    /// A size without samples, at the pace of the next larger one.
    fn like(&self, bytes: u64) -> Size {
        let index = self.sizes.partition_point(|size| (size.bytes as u64) < bytes);
        Size::new(bytes as usize, self.sizes[index].pace_s)
    }

    fn conclude(self, mut switches: Vec<Switch>, largest: u64) -> Link {
        let mut points = self.points();
        switches.retain(|switch| {
            let after = points.partition_point(|point| point.bytes < switch.bytes);
            Cost::ALL.iter().any(|cost| cost.jumps(&points[after - 1], &points[after]))
        });
        points.retain(|&Point { bytes, .. }| {
            let is_at_switch =
                switches.iter().any(|switch| bytes == switch.before_bytes || bytes == switch.bytes);
            bytes.count_ones() <= 1 || bytes == largest || is_at_switch
        });
        let (copy, handover) = (Estimate::of(&self.copy), self.handover.estimate(self.pass.prevailing_s));
        let link = Link {
            latency_s: points[0].one_way_s - points[0].gap_s,
            latency_error_s: points[0].one_way_error_s.hypot(points[0].gap_error_s),
            controls: Controls {
                copy_per_byte_s: copy.value,
                copy_per_byte_error_s: copy.error,
                handover_s: handover.value,
                handover_error_s: handover.error,
                ..self.link.controls
            },
            bytes_sent: self.pair.bytes_sent,
            points,
            switches,
            ..self.link
        };
        Link { loggp: rankscope_logp::loggp(&link), ..link }
    }
}

/// The curves in which a switch shows. A handshake can cost the sender much, yet delay little.
#[derive(Clone, Copy)]
enum Cost {
    OneWay,
    Sending,
}

impl Cost {
    const ALL: [Self; 2] = [Self::OneWay, Self::Sending];

    fn of(self, point: &Point) -> Estimate {
        match self {
            Self::OneWay => Estimate { value: point.one_way_s, error: point.one_way_error_s },
            Self::Sending => Estimate { value: point.send_overhead_s, error: point.send_overhead_error_s },
        }
    }

    /// The least time of each size, over rounds that take the sizes in turn.
    fn least(self, pair: &mut Pair, sizes: &[u64], batch: Batch, rounds: usize) -> Vec<f64> {
        announce::progress(|| format!("looking for a protocol switch near {}", units::size(sizes[0])));
        let mut least = vec![f64::MAX; sizes.len()];
        for (index, &bytes) in sizes.iter().enumerate().cycle().take(rounds * sizes.len()) {
            least[index] = least[index].min(match self {
                Self::OneWay => pair.one_way(bytes as usize, batch),
                Self::Sending => pair.send(bytes as usize, batch).0,
            });
        }
        least
    }

    /// Beyond noise, and by enough to matter to the message as a whole.
    fn jumps(self, before: &Point, after: &Point) -> bool {
        let (from, to) = (self.of(before), self.of(after));
        // A wide bracket rests on few samples.
        let noise = from.error.hypot(to.error) * if after.bytes - before.bytes > 1 { 2.0 } else { 1.0 };
        let least_step = noise.max(0.15 * before.one_way_s.min(after.one_way_s));
        let bracket = Switch { before_bytes: before.bytes, bytes: after.bytes };
        switches::is_jump(bracket, from.value, to.value) && (to.value - from.value).abs() > least_step
    }
}
