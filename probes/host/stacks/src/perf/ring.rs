//! The ring into which the kernel writes an event's records.

use std::io;
use std::mem::offset_of;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::perf_event_mmap_page as Control;

const CONTROL_PAGE: usize = 4096;
const HEADER: usize = 8;

pub struct Ring {
    memory: MmapRaw,
    size: usize,
    tail: u64,
}

impl Ring {
    pub fn map(event: &OwnedFd, size: usize) -> io::Result<Self> {
        Ok(Self { memory: MmapOptions::new().len(CONTROL_PAGE + size).map_raw(event)?, size, tail: 0 })
    }

    fn counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned u64 in the control page, which lives as long as `self`.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }

    fn head(&self) -> u64 {
        self.counter(offset_of!(Control, data_head)).load(Ordering::Acquire)
    }

    pub fn has_news(&self) -> bool {
        self.head() != self.tail
    }

    /// Up to `length` unread bytes from `position`; fewer where the ring wraps.
    fn unread(&self, position: u64, length: usize) -> &[u8] {
        let start = position as usize & (self.size - 1);
        // SAFETY: the bytes are inside the mapping, and the kernel leaves them alone until the tail passes.
        unsafe {
            std::slice::from_raw_parts(
                self.memory.as_ptr().add(CONTROL_PAGE + start),
                length.min(self.size - start),
            )
        }
    }

    /// Passes each record, with its header, in place. Returns the room that the ring had left.
    pub fn drain(&mut self, mut each: impl FnMut(&[u8])) -> usize {
        let (head, mut position) = (self.head(), self.tail);
        if head == position {
            return self.size;
        }
        while position < head {
            let header = self.unread(position, HEADER);
            let length = usize::from(u16::from_le_bytes([header[6], header[7]])).max(HEADER);
            let first = self.unread(position, length);
            if first.len() == length {
                each(first);
            } else {
                each(&[first, self.unread(0, length - first.len())].concat());
            }
            position += length as u64;
        }
        let room = self.size.saturating_sub((head - self.tail) as usize);
        self.tail = head;
        self.counter(offset_of!(Control, data_tail)).store(head, Ordering::Release);
        room
    }
}
