//! Writes records into chunks of the ring. When none is free, the lane gives up on the window:
//! it never waits for the agent.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{CHUNK_WORDS, CHUNKS, Chunk, ChunkOwner, Lane, Record, ticks};

use super::lanes;
use crate::memory::{HEADER, MEASUREMENTS};

/// Marks the window of a lane that has lost records in it.
const GIVEN_UP: u64 = 1 << 63;

/// A cursor with no room, in the chunk that nobody reads.
const NO_CHUNK: usize = CHUNK_WORDS - 1;

/// Whether the lane can record in the current window.
#[inline(always)]
pub fn is_ready(lane: &Lane) -> bool {
    lane.window.get() == HEADER.window.get()
}

/// Makes the lane ready, unless it has given up on the current window.
#[inline(never)]
pub fn join_window(lane: &Lane) -> bool {
    let window = HEADER.window.get();
    if lane.window.get() & !GIVEN_UP != window {
        leave_chunk(lane);
        lane.run_site.set(0);
        lane.chunks_taken.set(0);
        lane.window.set(window);
    }
    lane.window.get() == window
}

pub fn leave_chunk(lane: &Lane) {
    Writer::new(lane).seal(lane);
    lane.cursor.set(NO_CHUNK as u64);
}

#[cold]
pub fn note_loss() {
    let _ = MEASUREMENTS.dropped_at.compare_exchange(0, ticks(), Relaxed, Relaxed);
    MEASUREMENTS.dropped.fetch_add(1, Release);
}

#[derive(Clone, Copy)]
pub struct Writer {
    cursor: usize,
}

impl Writer {
    #[inline(always)]
    pub fn new(lane: &Lane) -> Self {
        Self { cursor: lane.cursor.get() as usize }
    }

    #[inline(always)]
    pub fn push(&mut self, lane: &Lane, record: Record) {
        let (first, second) = record.encode();
        if self.cursor % CHUNK_WORDS >= CHUNK_WORDS - 2 {
            *self = self.next_chunk(lane);
        }
        let ring = &MEASUREMENTS.ring;
        ring[self.cursor % ring.len()].set(first);
        self.cursor += 1;
        if let Some(second) = second {
            ring[self.cursor % ring.len()].set(second);
            self.cursor += 1;
        }
    }

    #[inline(always)]
    pub fn publish(self, lane: &Lane) {
        lane.cursor.set(self.cursor as u64);
        self.chunk().filled.store((self.cursor % CHUNK_WORDS) as u64, Release);
    }

    #[inline(always)]
    fn chunk(self) -> &'static Chunk {
        &MEASUREMENTS.chunks[self.cursor / CHUNK_WORDS % CHUNKS]
    }

    fn seal(self, lane: &Lane) {
        if lanes::index_of(lane) == Some(ChunkOwner(self.chunk().owner.load(Relaxed)).lane()) {
            self.chunk().filled.store((self.cursor % CHUNK_WORDS) as u64 | Chunk::SEALED, Release);
        }
    }

    /// Takes the lowest free chunk, so that a slow program keeps using the same few pages.
    #[cold]
    fn next_chunk(self, lane: &Lane) -> Self {
        self.seal(lane);
        let window = lane.window.get();
        let Some(index) = lanes::index_of(lane).filter(|_| window & GIVEN_UP == 0) else {
            return Self { cursor: 0 };
        };
        let owner = ChunkOwner::new(window, index, lane.chunks_taken.get());
        let take = |chunk: &Chunk| {
            chunk.owner.load(Relaxed) == 0
                && chunk.owner.compare_exchange(0, owner.0, Acquire, Relaxed).is_ok()
        };
        let taken = (1..CHUNKS).find(|&chunk| take(&MEASUREMENTS.chunks[chunk]));
        lane.chunks_taken.add(1);
        if taken.is_none() {
            lane.window.set(window | GIVEN_UP);
            note_loss();
        }
        let writer = Self { cursor: taken.unwrap_or(0) * CHUNK_WORDS };
        writer.publish(lane);
        writer
    }
}
