//! The samples of one message size.

use rankscope_logp::Estimate;
use rankscope_report::network::Point;

use crate::pair::{Batch, Pair};
use crate::series::Series;

/// Long enough to hide the clock, short enough that most batches escape interruption.
const BATCH_S: f64 = 150e-6;
/// A size whose one-way time is longer than this is sampled no more than needed.
const COSTLY_S: f64 = 500e-6;
/// One that takes longer than this fits in no cache, and its overheads get the fewest samples.
const HUGE_S: f64 = 6e-3;
/// From this size on, the caches need up to a dozen messages to settle into a one-way stream.
const STREAMED_BYTES: usize = 256 << 10;
/// An interval this narrow, relative to its value, needs no more samples.
const NARROW: f64 = 0.03;
/// Kielmann's epsilon: how far a burst's rate may still move, and a round trip's part in the burst.
const SETTLED: f64 = 0.01;
/// A burst this long is not doubled again for the sake of noise, nor repeated in every pass.
const LONG_BURST_S: f64 = 4e-3;

pub struct Size {
    pub bytes: usize,
    /// The latest idea of the one-way time, from which batches are cut.
    pub pace_s: f64,
    one_way: Series,
    send_overhead: Series,
    receive_overhead: Series,
    /// RTT(m) - RTT(0).
    extra_round_trip: Series,
    /// The gap by saturation, if this size was saturated.
    saturated: Series,
    /// The messages in a burst that saturates the link, once known.
    burst: Option<usize>,
}

/// What a visit to a size needs to know of the pass that it is part of.
#[derive(Default)]
pub struct Pass {
    pub saturates_all: bool,
    /// Scales the number of samples; at least 1.
    pub effort: f64,
    /// The handover time of the placement that the result will describe.
    pub prevailing_s: f64,
    /// RTT(0), from the start of this pass.
    pub empty_round_trip_s: f64,
}

impl Size {
    pub fn new(bytes: usize, pace_s: f64) -> Self {
        let [one_way, send_overhead, receive_overhead, extra_round_trip, saturated] = Default::default();
        Self {
            bytes,
            pace_s,
            one_way,
            send_overhead,
            receive_overhead,
            extra_round_trip,
            saturated,
            burst: None,
        }
    }

    pub fn is_costly(&self) -> bool {
        self.pace_s > COSTLY_S
    }

    pub fn batch(&self) -> Batch {
        let repeats = ((BATCH_S / (2.0 * self.pace_s)) as usize).clamp(1, 1000);
        let warming = [COSTLY_S, 4.0 * COSTLY_S].iter().filter(|&&limit| self.pace_s < limit).count();
        Batch { warm_ups: repeats / 4 + warming, repeats }
    }

    fn stream_batch(&self) -> Batch {
        let batch = self.batch();
        let warm_ups = ((HUGE_S / self.pace_s) as usize).min(12);
        if self.bytes < STREAMED_BYTES { batch } else { Batch { warm_ups, ..batch } }
    }

    pub fn is_settled(&self, pass: &Pass) -> bool {
        let (least, most) = match self.pace_s {
            HUGE_S.. => (6.0, 8.0),
            COSTLY_S.. => (8.0, 12.0),
            _ => (12.0, 24.0),
        };
        let count = self.one_way.count(pass.prevailing_s) as f64 / pass.effort;
        count >= most
            || (count >= least && self.one_way.estimate(pass.prevailing_s).relative_error() < NARROW)
    }

    /// Takes one more sample of each quantity that needs it.
    pub fn visit(&mut self, pair: &mut Pair, pass: &mut Pass, handover_s: f64) {
        let (most_sends, most_receives) = match self.pace_s {
            _ if self.bytes == 0 => (usize::MAX, usize::MAX),
            HUGE_S.. => (3, 2),
            COSTLY_S.. => (5, 3),
            _ if self.bytes >= STREAMED_BYTES => (8, 8),
            _ => (usize::MAX, usize::MAX),
        };
        let Pass { prevailing_s, effort, .. } = *pass;
        let lacks = |series: &Series, most: usize| (series.count(prevailing_s) as f64) < most as f64 * effort;
        if !self.is_costly() || !self.is_settled(pass) {
            self.one_way.push(pair.one_way(self.bytes, self.batch()), handover_s);
            self.pace_s = self.one_way.estimate(handover_s).value;
        }
        let mut round_trip_s = self.pace_s + pass.empty_round_trip_s;
        if lacks(&self.send_overhead, most_sends) {
            let sending_s;
            (sending_s, round_trip_s) = pair.send(self.bytes, self.stream_batch());
            if self.bytes == 0 {
                pass.empty_round_trip_s = round_trip_s;
            }
            self.send_overhead.push(sending_s, handover_s);
            self.extra_round_trip.push(round_trip_s - pass.empty_round_trip_s, handover_s);
        }
        if lacks(&self.receive_overhead, most_receives) {
            self.receive_overhead.push(pair.receive(self.bytes, round_trip_s, self.batch()), handover_s);
        }
        if self.bytes == 0 || pass.saturates_all {
            self.saturate(pair, pass, round_trip_s, handover_s);
        }
    }

    fn saturate(&mut self, pair: &mut Pair, pass: &Pass, round_trip_s: f64, handover_s: f64) {
        let bytes = self.bytes;
        let mut gap =
            |count: usize| (pair.burst(bytes, count) - pass.empty_round_trip_s).max(1e-9) / count as f64;
        if let Some(count) = self.burst {
            if bytes == 0 || self.pace_s * (count as f64) < 10.0 * LONG_BURST_S {
                self.saturated.push(gap(count), handover_s);
            }
            return;
        }
        let (mut count, mut gaps) = (10, vec![gap(10)]);
        loop {
            count *= 2;
            let (previous, latest) = (gaps[gaps.len() - 1], gap(count));
            gaps.push(latest);
            let burst_s = latest * count as f64;
            let is_steady = (latest / previous - 1.0).abs() < SETTLED || burst_s > LONG_BURST_S;
            // On a distant link, outlasting a hundred round trips would take seconds.
            let is_long = SETTLED * burst_s > round_trip_s || (bytes == 0 && burst_s > 5.0 * LONG_BURST_S);
            if is_steady && is_long {
                break;
            }
        }
        self.burst = Some(count);
        gaps.iter().rev().take(3).for_each(|&gap| self.saturated.push(gap, handover_s));
    }

    /// The gap of a size that was not saturated follows from `empty`'s.
    pub fn point(&self, empty: &Size, prevailing_s: f64) -> Point {
        let [one_way, send, receive, extra, saturated, empty_gap, empty_send] = [
            &self.one_way,
            &self.send_overhead,
            &self.receive_overhead,
            &self.extra_round_trip,
            &self.saturated,
            &empty.saturated,
            &empty.send_overhead,
        ]
        .map(|series| series.estimate(prevailing_s));
        let derived = Estimate {
            value: empty_gap.value + extra.value.max(0.0),
            error: empty_gap.error.hypot(extra.error),
        };
        // A send that awaits an acknowledgement holds up the next, though the round trip hides that.
        // What empty sends save by following each other closely, the others save too.
        let sending = Estimate { value: send.value - (empty_send.value - empty_gap.value).max(0.0), ..send };
        let gap = match self.burst {
            Some(_) => saturated,
            None if sending.value > derived.value => sending,
            None => derived,
        };
        Point {
            bytes: self.bytes as u64,
            one_way_s: one_way.value,
            one_way_error_s: one_way.error,
            send_overhead_s: send.value,
            send_overhead_error_s: send.error,
            receive_overhead_s: receive.value,
            receive_overhead_error_s: receive.error,
            gap_s: gap.value,
            gap_error_s: gap.error,
        }
    }
}
