//! One window of events: its bounds, and the records taken out of the ring so far.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{CHUNK_WORDS, Chunk, ChunkOwner, Record, Shared};

use crate::LinkError;
use crate::clock::Reading;
use crate::memory::Memory;

/// The limit on calls also limits memory, to this many words for each and `SPARE_WORDS`.
const WORDS_PER_CALL: usize = 32;
const SPARE_WORDS: usize = 1 << 17;

pub struct Window {
    pub number: u64,
    pub opened: Reading,
    /// In ticks. The start is unknown until the slots are patched.
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub lanes: BTreeMap<usize, Stream>,
    pub calls: usize,
    words: usize,
}

/// One lane's records.
#[derive(Default)]
pub struct Stream {
    pub words: Vec<u64>,
    /// The chunk that is being read, and how much of it was.
    sequence: u64,
    read: usize,
    /// The time of the latest entry, and whether later records were thrown away.
    latest_entry: u64,
    pub cut: bool,
}

impl Window {
    pub fn new(number: u64, start: Option<u64>) -> Self {
        Self { number, opened: Reading::now(), start, end: None, lanes: BTreeMap::new(), calls: 0, words: 0 }
    }

    /// Prepares the next window, which begins with the next pulse in `Events` mode.
    pub fn open(shared: &Shared, settled: bool) -> Self {
        shared.header.window.add(1);
        shared.measurements.dropped.store(0, Relaxed);
        shared.measurements.dropped_at.store(0, Release);
        let window = Self::new(shared.header.window.get(), None);
        Self { start: settled.then_some(window.opened.ticks), ..window }
    }

    pub fn begin(&mut self, patched_at: u64) {
        self.start.get_or_insert(patched_at.max(self.opened.ticks));
    }

    pub fn close(&mut self, at: u64) {
        self.end = Some(self.end.map_or(at, |end| end.min(at)));
    }

    pub fn is_closed(&self) -> bool {
        self.end.is_some()
    }

    pub fn drain(&mut self, memory: &Memory, call_limit: usize) -> Result<(), LinkError> {
        let chunks = &memory.measurements.chunks;
        let owned =
            chunks.iter().enumerate().map(|(index, chunk)| (ChunkOwner(chunk.owner.load(Acquire)), index));
        let mut owned: Vec<_> = owned.filter(|(owner, _)| owner.0 != 0).collect();
        // Lanes take turns, so that the limit cuts them all at about the same time.
        owned.sort_unstable_by_key(|&(owner, _)| (owner.sequence(), owner.lane()));
        for (owner, index) in owned {
            let filled = chunks[index].filled.load(Acquire);
            let (sealed, length) = (filled & Chunk::SEALED != 0, (filled as u32 as usize).min(CHUNK_WORDS));
            if owner.is_in(self.number) && !self.take(memory, owner, index, length, sealed, call_limit)? {
                continue;
            }
            if sealed {
                chunks[index].filled.store(0, Relaxed);
                chunks[index].owner.store(0, Release);
            }
        }
        match memory.measurements.dropped_at.load(Acquire) {
            0 => {}
            at => self.close(at),
        }
        Ok(())
    }

    /// Copies what is new in a chunk. Returns false if an earlier one has to be finished first.
    fn take(
        &mut self,
        memory: &Memory,
        owner: ChunkOwner,
        index: usize,
        length: usize,
        sealed: bool,
        call_limit: usize,
    ) -> Result<bool, LinkError> {
        let stream = self.lanes.entry(owner.lane()).or_default();
        if owner != ChunkOwner::new(self.number, owner.lane(), stream.sequence) {
            return Ok(false);
        }
        let (from, kept) = (stream.read, stream.words.len());
        (stream.sequence, stream.read) =
            if sealed { (stream.sequence + 1, 0) } else { (stream.sequence, length) };
        if stream.cut || length <= from {
            return Ok(true);
        }
        stream.words.resize(kept + length - from, 0);
        memory.read_ring(index * CHUNK_WORDS + from, &mut stream.words[kept..])?;

        let is_full = self.words > call_limit.saturating_mul(WORDS_PER_CALL).saturating_add(SPARE_WORDS);
        let (mut unread, mut good) = (&stream.words[kept..], kept);
        while !unread.is_empty() && !stream.cut {
            good = stream.words.len() - unread.len();
            match Record::decode(&mut unread) {
                Some(Record::Enter { at, .. }) => {
                    stream.latest_entry = at;
                    stream.cut = self.calls >= call_limit || self.end.is_some_and(|end| at >= end);
                    self.calls += usize::from(!stream.cut);
                }
                Some(_) => stream.cut = is_full,
                None => stream.cut = true,
            }
        }
        self.words += length - from;
        if stream.cut {
            stream.words.truncate(good);
            let at = stream.latest_entry;
            self.close(at);
        }
        Ok(true)
    }
}
