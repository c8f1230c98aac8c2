//! Finds MPI's idle service thread without stopping any thread.

use std::time::Duration;
use std::{fs, io};

use nix::errno::Errno;
use rankscope_process::proc::Mapping;

use crate::InjectError;
use crate::memory::Memory;
use crate::x86_64::IDLE_CALLS;

/// Libraries whose threads run an event loop and none of the program's code. libfabric is left
/// out: one of its threads answers the page faults that loading could cause.
pub const SERVICE_LIBRARIES: &[&str] = &["libpmix", "mca_pmix_", "libopen-pal", "libucs"];

/// A running service thread may be finishing the work of an injector that was killed. Waiting for
/// it, and not turning to the next at once, keeps the library from being loaded twice.
const WAIT_FOR_FIRST: Duration = Duration::from_secs(1);

/// glibc's record of a thread has its start routine within this many words after its robust list.
const THREAD_RECORD_WORDS: u64 = 128;

pub fn idle_thread(memory: &Memory, mappings: &[Mapping], waited: Duration) -> Result<u32, InjectError> {
    let mut failure = InjectError::NoSafeThread;
    for entry in fs::read_dir(format!("/proc/{}/task", memory.pid))? {
        let entry = entry?;
        let Some(thread) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        // A thread may end while it is examined.
        if thread == memory.pid || !is_service(memory, mappings, thread).unwrap_or(false) {
            continue;
        }
        failure = InjectError::NeverIdle;
        let call = fs::read_to_string(entry.path().join("syscall"))?;
        match call.split(' ').next().and_then(|number| number.parse().ok()) {
            Some(number) if IDLE_CALLS.contains(&number) => return Ok(thread),
            None if waited < WAIT_FOR_FIRST => break,
            _ => {}
        }
    }
    Err(failure)
}

/// Whether a service library gave the thread its start routine.
fn is_service(memory: &Memory, mappings: &[Mapping], thread: u32) -> io::Result<bool> {
    let (mut robust_list, mut length) = (0u64, 0usize);
    // SAFETY: the kernel writes one pointer and one size to the two variables.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_get_robust_list, thread, &mut robust_list, &mut length)
    })?;
    let record: Vec<u64> = memory.values(robust_list, THREAD_RECORD_WORDS)?;
    let mut code =
        record.into_iter().filter_map(|word| containing(mappings, word)).filter(|to| to.executable);
    let in_service = |mapping: &Mapping| mapping.is_named(SERVICE_LIBRARIES);
    Ok(code.next().is_some_and(in_service) && code.all(in_service))
}

pub fn containing(mappings: &[Mapping], address: u64) -> Option<&Mapping> {
    let index = mappings.partition_point(|mapping| mapping.addresses.end <= address);
    mappings.get(index).filter(|mapping| mapping.addresses.contains(&address))
}
