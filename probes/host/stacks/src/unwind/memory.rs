//! A thread's stack, as copied in a sample and as it is now.

use std::io::IoSliceMut;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

const PAGE: u64 = 4096;

/// Fills `bytes` as far as the process's memory can be read, and returns how far that is.
pub fn read_memory(pid: u32, address: u64, bytes: &mut [u8]) -> usize {
    let remote = [RemoteIoVec { base: address as usize, len: bytes.len() }];
    process_vm_readv(Pid::from_raw(pid as i32), &mut [IoSliceMut::new(bytes)], &remote).unwrap_or(0)
}

/// Reads a running process, without stopping it, and remembers the last pages read.
pub struct LiveMemory {
    pid: u32,
    start: u64,
    bytes: Vec<u8>,
    /// The first address that was found unreadable.
    end: u64,
}

impl LiveMemory {
    pub fn new(pid: u32) -> Self {
        Self { pid, start: 0, bytes: Vec::new(), end: u64::MAX }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        word_at(&self.bytes, self.start, address).or_else(|| {
            self.fetch(address);
            word_at(&self.bytes, self.start, address)
        })
    }

    /// Reads ahead, and further the longer the reads have been in sequence.
    fn fetch(&mut self, address: u64) {
        let start = address - address % PAGE;
        if start == self.end {
            return;
        }
        let in_sequence = start == self.start + self.bytes.len() as u64;
        let length = if in_sequence { self.bytes.len() * 2 } else { 0 }.clamp(2 * PAGE as usize, 256 << 10);
        self.bytes.resize(length, 0);
        let read = read_memory(self.pid, start, &mut self.bytes);
        self.bytes.truncate(read);
        self.start = start;
        if read < length {
            self.end = start + read as u64;
        }
    }
}

fn word_at(bytes: &[u8], start: u64, address: u64) -> Option<u64> {
    let rest = bytes.get(address.checked_sub(start)? as usize..)?;
    rest.first_chunk().copied().map(u64::from_le_bytes)
}

pub struct StackMemory<'a> {
    start: u64,
    copy: &'a [u8],
    live: &'a mut LiveMemory,
}

impl<'a> StackMemory<'a> {
    /// The stack of a thread that has run on since `copy` was taken from `sp` upwards.
    pub fn sampled(sp: u64, copy: &'a [u8], live: &'a mut LiveMemory) -> Self {
        Self { start: sp, copy, live }
    }

    /// The stack of a thread that is not running.
    pub fn at_rest(live: &'a mut LiveMemory) -> Self {
        Self { start: 0, copy: &[], live }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        word_at(self.copy, self.start, address).or_else(|| self.live.word(address))
    }

    /// Whether the words below `top` may have changed since the registers were taken.
    pub fn is_stale(&self, top: u64) -> bool {
        !self.copy.is_empty() && top.wrapping_sub(self.start) > self.copy.len() as u64
    }
}
