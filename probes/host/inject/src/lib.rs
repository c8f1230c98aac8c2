//! Loads a library into a running rank without harming it.
//!
//! MPI libraries keep a service thread that idles in `epoll_wait` or `poll`, where it holds no
//! lock. That thread is stopped, a request is written to the unused part of its stack, and its
//! registers are pointed at a routine that loads the library and then puts the thread back as it
//! was. Setting the registers is the only step that has an effect, and the routine needs no
//! tracer, so this process may die at any instant.

mod error;
#[doc(hidden)]
pub mod fuzz;
mod glibc;
mod image;
mod loan;
mod memory;
mod service;
mod tracee;
mod unwind;
mod x86_64;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use error::InjectError;
use rankscope_process::proc;

use crate::glibc::Glibc;
use crate::loan::{Library, Loan};
use crate::memory::Memory;

/// Loads `library` into process `pid`, and returns once its constructors have run. A library with
/// the same bytes is loaded only once, whoever asks and however often.
pub fn load(pid: u32, library: &[u8]) -> Result<(), InjectError> {
    let library = Library::new(library);
    let result = Memory::open(pid).and_then(|memory| {
        patiently(|_| memory.lock())?;
        patiently(|waited| attempt(&memory, &library, waited))
    });
    result.map_err(|error| if has_ended(pid) { InjectError::Ended } else { error })
}

fn attempt(memory: &Memory, library: &Library, waited: Duration) -> Result<(), InjectError> {
    match proc::status(memory.pid)?.state.as_bytes() {
        [b'T', ..] => return Err(InjectError::Stopped),
        [b'Z' | b'X', ..] => return Err(InjectError::Ended),
        _ => {}
    }
    let mappings = proc::mappings(memory.pid)?;
    if library.is_among(&mappings) {
        return Glibc::find(memory, &mappings)?.check_loader_is_free();
    }
    let thread = service::idle_thread(memory, &mappings, waited)?;
    Loan::begin(memory, thread, library)?.finish()
}

/// Repeats `work` for as long as its failure may pass.
fn patiently(mut work: impl FnMut(Duration) -> Result<(), InjectError>) -> Result<(), InjectError> {
    let start = Instant::now();
    loop {
        let waited = start.elapsed();
        match work(waited) {
            Err(error) if waited < error.patience() => {
                sleep((waited / 8).clamp(Duration::from_micros(50), Duration::from_millis(2)))
            }
            result => return result,
        }
    }
}

/// A process that is exiting gives up its memory before it becomes a zombie.
fn has_ended(pid: u32) -> bool {
    proc::status(pid).map_or(true, |status| status.vmsize.is_none())
}
