//! The probe's end of the shared memory.

use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

use rankscope_contract::{Header, MAGIC, MEMORY_NAME, Measurements, RANK_LOCK, Shared};

/// Set by the build script of rankscope-link.
const VERSION: Option<&str> = option_env!("PROBE_VERSION");

/// The memfd is mapped over this, so wrappers reach it without a pointer, and it is never absent.
// SAFETY: the type consists of atomic integers.
static SHARED: Shared = unsafe { std::mem::zeroed() };

pub static HEADER: &Header = &SHARED.header;
pub static MEASUREMENTS: &Measurements = &SHARED.measurements;

/// Replaces the memory with a zeroed memfd, which `fill` prepares before any agent accepts it.
/// The descriptor stays open for agents to find. The probe must not use it later, when the
/// program may have closed it and given its number to a file.
pub fn share(fill: impl FnOnce()) -> Option<RawFd> {
    let name = CString::new(format!("{MEMORY_NAME}{}", VERSION.unwrap_or_default())).ok()?;
    let lock = libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: RANK_LOCK,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: these calls get valid pointers, and act on a descriptor that is ours alone.
    let file = unsafe {
        let created = libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING);
        let file = (created >= 0).then(|| OwnedFd::from_raw_fd(created))?;
        let ready = libc::ftruncate(created, size_of::<Shared>() as i64) == 0
            && libc::fcntl(created, libc::F_ADD_SEALS, libc::F_SEAL_SHRINK | libc::F_SEAL_GROW) == 0
            && libc::fcntl(created, libc::F_SETLK, &lock) == 0
            && libc::pthread_atfork(None, None, Some(unshare)) == 0;
        ready.then_some(file)?
    };
    map(libc::MAP_SHARED, file.as_raw_fd()).then(|| {
        fill();
        HEADER.magic.set(MAGIC);
        file.into_raw_fd()
    })
}

/// A forked child gets zeros of its own, which turn its wrappers off.
extern "C" fn unshare() {
    map(libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1);
}

fn map(flags: i32, file: RawFd) -> bool {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, flags | libc::MAP_FIXED);
    // SAFETY: the pages hold only SHARED, whose atomics may change at any time. The system call
    // is made directly, because MPI libraries hook libc's mmap.
    unsafe {
        libc::syscall(libc::SYS_mmap, &raw const SHARED, size_of::<Shared>(), access, flags, file, 0usize)
            != -1
    }
}
