//! Calls that make file calls in turn: MPI-IO, and the streams of Fortran and C++.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;

use rankscope_contract::{FileId, Word, ticks};

use super::log;
use crate::machine::{Arguments, Wrapper, thread_pointer};
use crate::slots::Hook;
use crate::table::claim;

const THREADS: usize = 1 << 12;

// SAFETY: the type consists of atomic integers.
static ALL: [Outer; THREADS] = unsafe { std::mem::zeroed() };

/// What one thread is inside. A later thread with the same thread pointer inherits it.
#[repr(align(64))]
pub struct Outer {
    owner: AtomicU64,
    /// Where the program called its language's runtime, or 0.
    pub caller: Word,
    /// In an MPI-IO call its [`FileId`], or else 0; and how sure that is.
    file: Word,
    sureness: Word,
    bytes: Word,
}

/// Holds a value in a word until the call ends, even by an exception or by cancellation.
pub struct During(&'static Word, u64);

impl During {
    pub fn set(word: &'static Word, value: u64) -> Self {
        let before = Self(word, word.get());
        word.set(value);
        before
    }
}

impl Drop for During {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Outer {
    #[inline(always)]
    pub fn of_this_thread() -> Option<&'static Self> {
        claim(thread_pointer(), THREADS, |index| &ALL[index].owner).map(|index| &ALL[index])
    }

    pub fn is_in_mpi(&self) -> bool {
        self.file.get() != 0
    }

    /// MPI keeps locks and shared file pointers in files of its own. The program's is the one with
    /// most data or, failing that, the one after which the others are named.
    pub fn mpi_has_used(&self, file: FileId, bytes: u64) {
        let Some(length) = log::path_length(file) else { return };
        let sureness = bytes << u16::BITS | u64::from(!(length as u16));
        if sureness > self.sureness.get() {
            self.sureness.set(sureness);
            self.file.set(file.0.into());
        }
    }

    /// Gives the MPI-IO call that the thread is in, if any, its bytes.
    pub fn mpi_has_moved(bytes: impl FnOnce() -> u64) {
        Self::of_this_thread().filter(|outer| outer.is_in_mpi()).inspect(|outer| outer.bytes.set(bytes()));
    }
}

/// Counts an MPI-IO call as a file call, around the wrapper that the MPI probe has for it. Of a
/// Fortran binding and its C function, only the outer one counts.
pub struct InFiles<W>(PhantomData<W>);

impl<W: Wrapper> Wrapper for InFiles<W> {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        // SAFETY: the caller's promise is passed on.
        let call = || unsafe { arguments.hand_to::<W>(return_address, hook) };
        let outer = log::pay_to_count().then(Outer::of_this_thread).flatten();
        let Some(outer) = outer.filter(|outer| !outer.is_in_mpi()) else { return call() };
        let _inside = During::set(&outer.file, FileId::UNNAMED.0.into());
        outer.sureness.set(0);
        outer.bytes.set(0);
        let start = ticks();
        let result = call();
        let file = FileId(outer.file.get() as u16);
        log::count(hook.key(return_address), file, outer.bytes.get(), ticks().saturating_sub(start));
        result
    }
}
