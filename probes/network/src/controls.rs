//! The machine's own speed, measured without MPI.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use memmap2::MmapRaw;
use nix::sys::memfd::{MFdFlags, memfd_create};

pub const COPY_BYTES: usize = 64 << 20;

/// Seconds a byte, copying one part of the buffer to another.
pub fn copy(buffer: &mut [u8]) -> f64 {
    let bytes = COPY_BYTES.min(buffer.len() / 2);
    let (from, to) = buffer.split_at_mut(bytes);
    let start = Instant::now();
    to[..bytes].copy_from_slice(from);
    std::hint::black_box(to);
    start.elapsed().as_secs_f64() / bytes as f64
}

/// How long this thread has been ready to run without a CPU; 0 if the kernel does not count it.
pub fn run_queue_s() -> f64 {
    let counters = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    counters.split(' ').nth(1).and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(0.0) * 1e-9
}

/// A counter in shared memory that two processes raise by turns.
pub struct Baton {
    file: File,
    page: MmapRaw,
    /// The count at which it is next this process's turn.
    turn: u64,
}

impl Baton {
    const NAME: &str = "rankscope-net";
    const BATCHES: u32 = 4;
    const PASSES: u32 = 16;

    pub fn new() -> Option<Self> {
        let file = File::from(memfd_create(Self::NAME, MFdFlags::MFD_CLOEXEC).ok()?);
        file.set_len(size_of::<AtomicU64>() as u64).ok()?;
        Some(Self { page: MmapRaw::map_raw(&file).ok()?, file, turn: 0 })
    }

    /// Where the other process finds it.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// The second side. In another PID namespace the path leads elsewhere, or to this very process.
    pub fn open(path: &str) -> Option<Self> {
        let target = fs::read_link(path).ok()?;
        target.to_str()?.strip_prefix("/memfd:")?.strip_prefix(Self::NAME)?;
        let file = File::options().read(true).write(true).open(path).ok()?;
        Some(Self { page: MmapRaw::map_raw(&file).ok()?, file, turn: 1 })
    }

    /// Both sides call this together. Seconds for one handover.
    pub fn time(&mut self) -> f64 {
        let batch = |_| {
            let start = Instant::now();
            (0..Self::PASSES).for_each(|_| self.pass());
            start.elapsed().as_secs_f64() / f64::from(2 * Self::PASSES)
        };
        // In the first batch, one side is still arriving.
        (0..Self::BATCHES).map(batch).collect::<Vec<_>>()[1..].iter().copied().fold(f64::MAX, f64::min)
    }

    fn pass(&mut self) {
        // SAFETY: the mapping is page-aligned, outlives this borrow, and is only used atomically.
        let count = unsafe { AtomicU64::from_ptr(self.page.as_mut_ptr().cast()) };
        while !(0..10_000).any(|_| count.load(Ordering::Acquire) == self.turn) {
            std::thread::yield_now();
        }
        count.store(self.turn + 1, Ordering::Release);
        self.turn += 2;
    }
}
