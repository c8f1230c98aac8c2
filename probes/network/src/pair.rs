//! Experiments between two ranks: the first leads and times, the second does as it is told.

use std::time::{Duration, Instant};

use memmap2::MmapMut;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::*;

use crate::announce;
use crate::controls::{self, Baton};
use crate::memory::{self, PAGE_BYTES};

const ORDER_TAG: i32 = 1;
/// A batch of messages this large may be a single round trip, so it is timed until the peer confirms
/// that its last send has returned. In a longer batch the next round trip would wait for that.
const CONFIRMED_BYTES: usize = 4 << 20;

/// The first word of an order.
const STOP: usize = 0;
const ANSWER: usize = 1;
const PASS_BATON: usize = 2;
const TELL_RUN_QUEUE: usize = 3;

/// How often an experiment is repeated.
#[derive(Clone, Copy)]
pub struct Batch {
    pub warm_ups: usize,
    pub repeats: usize,
}

pub struct Pair<'a> {
    peer: Process<'a>,
    /// Each side sends from where it receives, as NetPIPE does.
    buffer: MmapMut,
    /// The largest message that both sides have room for.
    pub capacity: usize,
    /// Chooses the part of the buffer in use. Which pages a message lies on sways its speed in the
    /// caches, so varying them brings that luck into the confidence interval.
    pub place: usize,
    baton: Option<Baton>,
    /// What a reading of the clock adds to an interval.
    clock_s: f64,
    pub bytes_sent: u64,
}

impl<'a> Pair<'a> {
    /// Gives the first of `ranks` the pair. The second serves it until it is dropped.
    pub fn join(
        all: &'a SimpleCommunicator,
        ranks: [i32; 2],
        wanted: usize,
        same_host: bool,
    ) -> Option<Self> {
        let side = ranks.iter().position(|&rank| rank == all.rank())?;
        let peer = all.process_at_rank(ranks[1 - side]);
        let mut buffer = memory::buffer(wanted.min(memory::allowance(if same_host { 2 } else { 1 })));
        if side == 1 {
            let (path, _) = peer.receive_vec::<u8>();
            let baton = Baton::open(&String::from_utf8_lossy(&path));
            peer.send(&[buffer.len(), usize::from(baton.is_some())]);
            let (capacity, _) = peer.receive::<usize>();
            follow(&peer, &mut buffer[..capacity], baton);
            return None;
        }
        let baton = same_host.then(Baton::new).flatten();
        peer.send(baton.as_ref().map(Baton::path).unwrap_or_default().as_bytes());
        let mut answer = [0usize; 2];
        peer.receive_into(&mut answer);
        let (capacity, baton) = (answer[0].min(buffer.len()), baton.filter(|_| answer[1] == 1));
        peer.send(&capacity);
        let clock_s = (0..100).map(|_| Instant::now().elapsed()).min().unwrap_or_default().as_secs_f64();
        Some(Self { peer, buffer, capacity, place: 0, baton, clock_s, bytes_sent: 0 })
    }

    /// Half a round trip with this size both ways.
    pub fn one_way(&mut self, bytes: usize, batch: Batch) -> f64 {
        let (peer, message) = self.order(1, bytes, bytes, batch);
        let mut bounce = |_| {
            peer.send(&*message);
            peer.receive_into(message);
        };
        (0..batch.warm_ups).for_each(&mut bounce);
        let start = Instant::now();
        (0..batch.repeats).for_each(bounce);
        if bytes >= CONFIRMED_BYTES {
            peer.receive_into(&mut message[..0]);
        }
        start.elapsed().as_secs_f64() / (2 * batch.repeats) as f64
    }

    /// A message with an empty reply: the time in the send call, and the round trip.
    pub fn send(&mut self, bytes: usize, batch: Batch) -> (f64, f64) {
        let (peer, message) = self.order(1, bytes, 0, batch);
        let mut timed = |repeats| {
            let (start, mut sending) = (Instant::now(), Duration::ZERO);
            for _ in 0..repeats {
                let entry = Instant::now();
                peer.send(&*message);
                sending += entry.elapsed();
                peer.receive_into(&mut message[..0]);
            }
            (sending, start.elapsed())
        };
        timed(batch.warm_ups);
        let (sending, all) = timed(batch.repeats);
        (self.in_each_call(sending, batch), all.as_secs_f64() / batch.repeats as f64)
    }

    /// The time in a receive that is called once the message has had `round_trip_s` to arrive.
    pub fn receive(&mut self, bytes: usize, round_trip_s: f64, batch: Batch) -> f64 {
        let pause = Duration::from_secs_f64(1.2 * round_trip_s);
        let (peer, message) = self.order(1, 0, bytes, batch);
        let mut fetch = |_| {
            peer.send(&message[..0]);
            let entry = crate::clock::spin_until(Instant::now() + pause);
            peer.receive_into(message);
            entry.elapsed()
        };
        (0..batch.warm_ups).for_each(|repeat| _ = fetch(repeat));
        let receiving = (0..batch.repeats).map(fetch).sum();
        self.in_each_call(receiving, batch)
    }

    /// The time of `count` messages in a row and one empty reply.
    pub fn burst(&mut self, bytes: usize, count: usize) -> f64 {
        let (peer, message) = self.order(count, bytes, 0, Batch { warm_ups: 0, repeats: 1 });
        let start = Instant::now();
        for _ in 0..count {
            peer.send(&*message);
            if bytes >= 1 << 20 {
                announce::progress(|| {
                    format!("saturating with {}", rankscope_logp::units::size(bytes as u64))
                });
            }
        }
        peer.receive_into(&mut message[..0]);
        start.elapsed().as_secs_f64()
    }

    /// 0 if the ranks share no memory.
    pub fn handover(&mut self) -> f64 {
        let Some(baton) = &mut self.baton else { return 0.0 };
        self.peer.send_with_tag(&[PASS_BATON], ORDER_TAG);
        baton.time()
    }

    /// How long both sides have waited for a CPU so far, added up.
    pub fn run_queue_s(&self) -> f64 {
        self.peer.send_with_tag(&[TELL_RUN_QUEUE], ORDER_TAG);
        controls::run_queue_s() + self.peer.receive::<f64>().0
    }

    pub fn copy(&mut self) -> f64 {
        controls::copy(&mut self.buffer)
    }

    /// Tells the peer to answer every `count` messages of `out` bytes with one of `back` bytes.
    fn order(&mut self, count: usize, out: usize, back: usize, batch: Batch) -> (&Process<'a>, &mut [u8]) {
        let (bytes, answers) = (out.max(back), batch.warm_ups + batch.repeats);
        let stride = bytes.max(1).next_multiple_of(PAGE_BYTES);
        let offset = self.place % (self.capacity / stride).max(1) * stride;
        self.peer.send_with_tag(&[ANSWER, answers, count, offset, out, back], ORDER_TAG);
        self.bytes_sent += (answers * (count * out + back)) as u64;
        (&self.peer, &mut self.buffer[offset..][..bytes])
    }

    fn in_each_call(&self, total: Duration, batch: Batch) -> f64 {
        (total.as_secs_f64() / batch.repeats as f64 - self.clock_s).max(1e-9)
    }
}

impl Drop for Pair<'_> {
    fn drop(&mut self) {
        self.peer.send_with_tag(&[STOP], ORDER_TAG);
    }
}

fn follow(leader: &Process, buffer: &mut [u8], mut baton: Option<Baton>) {
    loop {
        let mut order = [0usize; 6];
        leader.receive_into_with_tag(&mut order, ORDER_TAG);
        match order {
            [ANSWER, answers, count, offset, out, back] => {
                let message = &mut buffer[offset..];
                for _ in 0..answers {
                    (0..count).for_each(|_| _ = leader.receive_into(&mut message[..out]));
                    leader.send(&message[..back]);
                }
                if out.min(back) >= CONFIRMED_BYTES {
                    leader.send(&message[..0]);
                }
            }
            [PASS_BATON, ..] => _ = baton.as_mut().map(Baton::time),
            [TELL_RUN_QUEUE, ..] => leader.send(&controls::run_queue_s()),
            _ => return,
        }
    }
}
