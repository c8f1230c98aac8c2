//! Writes threads' marks into the shared log. No thread waits for another, or shares a cache line.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rankscope_contract::{Mark, OPENMP_PAGE_WORDS, OPENMP_SITES, OpenMpLog, SiteKey, Word, ticks};

use crate::machine::thread_pointer;
use crate::memory::MEASUREMENTS;
use crate::table::claim;

const WRITERS: usize = 1 << 12;

static LOG: &OpenMpLog = &MEASUREMENTS.openmp;

// SAFETY: a writer consists of atomic integers.
static ALL_WRITERS: [Writer; WRITERS] = unsafe { std::mem::zeroed() };

/// One thread's place in the log. A later thread with the same thread pointer inherits it.
#[repr(align(64))]
pub struct Writer {
    owner: AtomicU64,
    window: Word,
    /// The index of the next word, over all pages.
    cursor: Word,
}

/// The code of a call from this site.
#[inline(always)]
pub fn site(key: SiteKey) -> Option<u16> {
    claim(key.0, OPENMP_SITES, |index| &LOG.sites[index]).map(|index| index as u16).or_else(give_up)
}

/// Ends the window's recording, since a log with holes is of no use.
#[cold]
pub fn give_up<T>() -> Option<T> {
    let _ = LOG.full_at.compare_exchange(0, ticks(), Relaxed, Relaxed);
    LOG.window.set(0);
    None
}

impl Writer {
    #[inline(always)]
    pub fn of_this_thread() -> Option<&'static Self> {
        let index = claim(thread_pointer(), WRITERS, |index| &ALL_WRITERS[index].owner);
        index.map(|index| &ALL_WRITERS[index]).or_else(give_up)
    }

    #[inline(always)]
    pub fn mark(&self, code: u16) {
        self.write(|| Mark::now(code));
    }

    #[inline(always)]
    pub fn write(&self, mark: impl FnOnce() -> Mark) {
        let (window, mut cursor) = (LOG.window.get(), self.cursor.get() as usize);
        if window == 0 {
            return;
        }
        if window != self.window.get() || cursor.is_multiple_of(OPENMP_PAGE_WORDS) {
            let Some(fresh) = self.turn_page(window) else { return };
            cursor = fresh;
        }
        if let Some(word) = LOG.pages.as_flattened().get(cursor) {
            word.set(mark().0);
        }
        self.cursor.set(cursor as u64 + 1);
    }

    #[cold]
    fn turn_page(&self, window: u64) -> Option<usize> {
        let index = LOG.pages_taken.0.fetch_add(1, Relaxed);
        let page = LOG.pages.get(index as usize).filter(|_| index < LOG.pages_allowed.load(Relaxed));
        // SAFETY: this system call takes nothing, and cannot fail.
        page.or_else(give_up)?[0].set(unsafe { libc::syscall(libc::SYS_gettid) } as u64);
        self.window.set(window);
        Some(index as usize * OPENMP_PAGE_WORDS + 1)
    }
}
