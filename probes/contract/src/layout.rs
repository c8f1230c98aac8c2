//! The layout of the shared memory. All zeros is a valid state, in which the probe is off.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

pub const FUNCTIONS: usize = 1 << 10;
pub const LANES: usize = 1 << 7;
pub const SITES: usize = 1 << 12;
pub const SITE_BUCKETS: usize = 4 * SITES;
pub const GROUP_WORDS: usize = 1 << 15;
pub const CHUNKS: usize = 1 << 8;
pub const CHUNK_WORDS: usize = 1 << 10;

/// A number with one writer at a time, which orders nothing else.
#[derive(Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// Text of at most `N` bytes.
#[repr(C)]
pub struct Text<const N: usize> {
    length: AtomicU32,
    bytes: [AtomicU8; N],
}

impl<const N: usize> Text<N> {
    pub fn set(&self, text: &[u8]) {
        self.bytes.iter().zip(text).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        self.length.store(text.len().min(N) as u32, Release);
    }

    pub fn length(&self) -> usize {
        self.length.load(Acquire) as usize
    }

    pub fn get(&self) -> Option<String> {
        let length = self.length();
        let bytes: Vec<u8> = self.bytes.iter().take(length).map(|byte| byte.load(Relaxed)).collect();
        (length > 0).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[repr(C)]
pub struct Shared {
    pub header: Header,
    pub measurements: Measurements,
}

/// What outlasts an analysis. Times are in [`ticks`](crate::ticks).
#[repr(C, align(4096))]
pub struct Header {
    pub magic: Word,

    // Written by the agent.
    /// A [`Pulse`](crate::Pulse).
    pub pulse: AtomicU64,
    /// The number of the latest window of events, from 1.
    pub window: Word,
    /// The [`family`](crate::family) bits that the agent wants.
    pub families: AtomicU32,
    /// The number of the agent's latest request, and the futex on which the probe waits.
    pub asked: AtomicU32,
    /// Set while what a preloaded probe has measured awaits its first agent.
    pub unclaimed: AtomicU32,

    // Written by the probe.
    /// The number of the latest request that was carried out, and the futex for waiting on that.
    pub served: AtomicU32,
    /// An [`mpi_state`](crate::mpi_state).
    pub mpi: AtomicU32,
    /// The families whose slots are patched, and since when.
    pub patched: AtomicU32,
    pub patched_at: Word,
    /// How often the lease ran out, and when it last did.
    pub lapses: AtomicU64,
    pub lapsed_at: Word,
    /// Ticks added to a thousand calls.
    pub count_cost: Word,
    pub events_cost: Word,
    /// The ticks between two readings of the clock.
    pub clock_cost: Word,
    /// Known to a preloaded probe only, like `maps`.
    pub rank: Word,
    pub size: Word,
    /// When `MPI_Init` returned and `MPI_Finalize` was called or, without MPI, the program began
    /// and exited. 0 until then.
    pub began_at: Word,
    pub finished_at: Word,
    pub mpi_version: Text<252>,
    /// The names of the functions in [`SiteKey`]s.
    pub functions: [Text<60>; FUNCTIONS],
    /// The lines of `/proc/self/maps` that name a file.
    pub maps: Text<{ 192 << 10 }>,
}

/// What one analysis measures. Its agent zeroes this, at any moment, by punching a hole.
#[repr(C, align(4096))]
pub struct Measurements {
    /// Calls that found no lane or no site.
    pub overflowed: AtomicU64,
    /// Calls of this window that were not recorded, and the time of the first.
    pub dropped: AtomicU64,
    pub dropped_at: AtomicU64,
    /// The highest index in use in `sites`.
    pub last_site: AtomicU32,
    pub group_words_used: AtomicU32,
    pub chunks: [Chunk; CHUNKS],
    pub lanes: [Lane; LANES],
    /// A hash table of indexes into `sites`.
    pub buckets: [AtomicU16; SITE_BUCKETS],
    /// Site 0 stands for none.
    pub sites: [Site; SITES],
    /// Lists, each after its length. A [`ListId`](crate::ListId) is the index of its first word.
    pub group_words: [AtomicU32; GROUP_WORDS],
    /// The chunks' [`Record`](crate::Record)s. Chunk 0 takes what nobody will read.
    pub ring: [Word; CHUNKS * CHUNK_WORDS],
    pub openmp: crate::OpenMpLog,
    pub named: crate::NamedCalls,
    pub files: crate::FileLog,
}

/// The state of one thread, which alone writes it.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Lane {
    /// The thread pointer, or 0 while the lane is free.
    pub owner: AtomicU64,
    pub tid: Word,
    /// The site of the call that the thread is in, or 0.
    pub open: Word,
    /// When that call began; if it is not timed, the last time that the thread read the clock.
    pub clock: Word,
    /// The call that a Fortran binding is about to pass to C, as a [`SiteKey`] of lane 0.
    pub forwarded: Word,
    pub random: Word,
    /// The window that the thread last recorded in, and the number of chunks that it took there.
    pub window: Word,
    pub chunks_taken: Word,
    /// The index in the ring of the next record.
    pub cursor: Word,
    /// The latest site of an unfinished run of polls or 0, its latest exit, and its ticks inside.
    pub run_site: Word,
    pub run_end: Word,
    pub run_inside: Word,
}

/// The totals of one function, called from one place by one lane.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Site {
    /// A [`SiteKey`].
    pub key: AtomicU64,
    pub count: Word,
    pub bytes: Word,
    pub ticks: Word,
    /// The `count` up to which calls are not timed.
    pub untimed_until: Word,
    /// The latest datatype, and its size plus 1 if that can never change.
    pub datatype: Word,
    pub datatype_size: Word,
    /// The latest communicator, window or file; and its list, above the generation of handles.
    pub handle: Word,
    pub handle_list: Word,
    /// How many calls the next timed one stands for, and the mean of that.
    pub weight: Word,
    pub period: Word,
    /// The time, `count` and `ticks` when the period was chosen, and the calls timed since.
    pub reviewed_at: Word,
    pub reviewed_count: Word,
    pub reviewed_ticks: Word,
    pub timed: Word,
}

/// A return address, a function and a lane in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SiteKey(pub u64);

impl SiteKey {
    const ADDRESS_BITS: u32 = 47;
    const LANE_SHIFT: u32 = Self::ADDRESS_BITS + FUNCTIONS.ilog2();

    /// The return address goes in the low bits.
    pub fn of_function(function: usize) -> Self {
        Self((function as u64) << Self::ADDRESS_BITS)
    }

    #[inline(always)]
    pub fn in_lane(self, lane: usize) -> Self {
        Self(self.0 | (lane as u64) << Self::LANE_SHIFT)
    }

    pub fn return_address(self) -> u64 {
        self.0 & ((1 << Self::ADDRESS_BITS) - 1)
    }

    /// For keys of the same lane.
    #[inline(always)]
    pub fn has_function_of(self, other: Self) -> bool {
        (self.0 ^ other.0) >> Self::ADDRESS_BITS == 0
    }

    pub fn function(self) -> usize {
        (self.0 >> Self::ADDRESS_BITS) as usize % FUNCTIONS
    }
}

/// A piece of the ring. A lane takes a free one and fills it; the agent frees it once it is sealed.
#[repr(C, align(16))]
pub struct Chunk {
    /// A [`ChunkOwner`], or 0.
    pub owner: AtomicU64,
    /// The words that may be read, plus [`Chunk::SEALED`] once there will be no more.
    pub filled: AtomicU64,
}

impl Chunk {
    pub const SEALED: u64 = 1 << 32;
}

/// A window, a lane, and the number of chunks that the lane took in that window before this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkOwner(pub u64);

impl ChunkOwner {
    pub fn new(window: u64, lane: usize, sequence: u64) -> Self {
        Self(1 << 63 | window << 32 | (lane as u64) << 24 | sequence & 0xff_ffff)
    }

    pub fn is_in(self, window: u64) -> bool {
        self.0 >> 32 == Self::new(window, 0, 0).0 >> 32
    }

    pub fn sequence(self) -> u64 {
        self.0 & 0xff_ffff
    }

    pub fn lane(self) -> usize {
        (self.0 >> 24) as usize % LANES
    }
}

const _: () = assert!(SiteKey::LANE_SHIFT + LANES.ilog2() == u64::BITS);
const _: () = assert!(size_of::<Lane>() == 128 && size_of::<Site>() == 128);
const _: () = assert!(size_of::<Header>().is_multiple_of(4096), "measurements are cleared page by page");
