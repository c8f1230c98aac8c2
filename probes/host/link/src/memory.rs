//! The agent's end of the shared memory: finding, locking and mapping it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem::offset_of;
use std::num::NonZero;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use rankscope_contract::{AGENT_LOCK, MAGIC, MEMORY_NAME, Measurements, RANK_LOCK, Shared};

use crate::VERSION;
use crate::error::{LinkError, failed};

pub struct Memory {
    pub file: File,
    shared: NonNull<Shared>,
}

// SAFETY: the mapping belongs to this value, and holds only atomics.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl std::ops::Deref for Memory {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        // SAFETY: the file is sealed at this size, and any bytes are a valid Shared.
        unsafe { self.shared.as_ref() }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: no reference into the mapping outlives `self`.
        let _ = unsafe { munmap(self.shared.cast(), size_of::<Shared>()) };
    }
}

impl Memory {
    /// Looks among the descriptors of a process. A probe of another version is of no use to us,
    /// but must be idle, or the two would patch the same slots.
    pub fn find(pid: u32) -> Result<Self, LinkError> {
        let mut found = Err(LinkError::NotLoaded);
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).map_err(refusal)?;
        for path in descriptors.flatten().map(|entry| entry.path()) {
            let target = match fs::read_link(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                target => target.map_err(refusal)?,
            };
            let name = target.to_str().and_then(|target| target.strip_prefix("/memfd:"));
            let Some(version) = name.and_then(|name| name.strip_prefix(MEMORY_NAME)) else { continue };
            let file = open(&path)?;
            // A forked child inherits the descriptor, but not the lock.
            if holder(&file, RANK_LOCK) != Some(pid as i32) {
                continue;
            }
            if holder(&file, AGENT_LOCK).is_some() {
                return Err(LinkError::Busy);
            }
            if version.trim_end_matches(" (deleted)") == VERSION {
                found = Self::map(file);
            }
        }
        found
    }

    pub fn map(file: File) -> Result<Self, LinkError> {
        let seals = SealFlag::from_bits_truncate(fcntl(&file, FcntlArg::F_GET_SEALS).unwrap_or(0));
        let size = file.metadata().map_err(failed("inspect the probe's memory"))?.len();
        let size = NonZero::new(size as usize).filter(|size| size.get() == size_of::<Shared>());
        let size = size.filter(|_| seals.contains(SealFlag::F_SEAL_SHRINK)).ok_or(LinkError::NotLoaded)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let mapping = unsafe { mmap(None, size, access, MapFlags::MAP_SHARED, &file, 0) };
        let memory = Self { shared: mapping.map_err(failed("map the probe's memory"))?.cast(), file };
        if memory.header.magic.get() == MAGIC { Ok(memory) } else { Err(LinkError::NotLoaded) }
    }

    /// Makes this the only analysis until the file is closed, which the kernel does even on SIGKILL.
    pub fn lock(&self) -> Result<(), LinkError> {
        match fcntl(&self.file, FcntlArg::F_OFD_SETLK(&byte_lock(AGENT_LOCK))) {
            Err(Errno::EAGAIN | Errno::EACCES) => Err(LinkError::Busy),
            result => result.map(drop).map_err(failed("lock the probe's memory")),
        }
    }

    pub fn rank_is_alive(&self) -> bool {
        holder(&self.file, RANK_LOCK).is_some()
    }

    /// Wakes the probe's thread to look at the header, and returns the number of this request.
    pub fn ask(&self) -> u32 {
        let request = self.header.asked.fetch_add(1, AcqRel).wrapping_add(1);
        // SAFETY: the futex lies in the mapping.
        unsafe { libc::syscall(libc::SYS_futex, &self.header.asked, libc::FUTEX_WAKE, 1) };
        request
    }

    pub fn wait_until_served(&self, request: u32, patience: Duration) -> Result<(), LinkError> {
        let (start, recheck) = (Instant::now(), libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 });
        loop {
            match self.header.served.load(Acquire) {
                served if served == request => return Ok(()),
                _ if !self.rank_is_alive() => return Err(LinkError::Gone),
                _ if start.elapsed() > patience => return Err(LinkError::Unresponsive),
                // SAFETY: the futex lies in the mapping, and the timeout outlives the call.
                served => unsafe {
                    libc::syscall(libc::SYS_futex, &self.header.served, libc::FUTEX_WAIT, served, &recheck)
                },
            };
        }
    }

    /// Zeroes the measurements, and gives their pages back to the system.
    pub fn clear(&self) -> Result<(), LinkError> {
        let punch = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        fallocate(
            &self.file,
            punch,
            offset_of!(Shared, measurements) as i64,
            size_of::<Measurements>() as i64,
        )
        .map_err(failed("clear the probe's memory"))
    }

    /// Reads through the file, so that the rings of many ranks do not add to the agent's memory.
    pub fn read_ring(&self, start: usize, words: &mut [u64]) -> Result<(), LinkError> {
        // SAFETY: any bytes are valid words.
        let bytes = unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) };
        let offset = offset_of!(Shared, measurements.ring) + start * size_of::<u64>();
        self.file.read_exact_at(bytes, offset as u64).map_err(failed("read the probe's events"))
    }
}

pub fn open(descriptor: &Path) -> Result<File, LinkError> {
    File::options().read(true).write(true).open(descriptor).map_err(refusal)
}

fn refusal(error: io::Error) -> LinkError {
    match error.kind() {
        ErrorKind::PermissionDenied => LinkError::Denied,
        ErrorKind::NotFound => LinkError::Gone,
        _ if error.raw_os_error() == Some(libc::ESRCH) => LinkError::Gone,
        _ => failed("open the probe's memory")(error),
    }
}

fn byte_lock(byte: i64) -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: byte,
        l_len: 1,
        l_pid: 0,
    }
}

/// The process that has locked the byte; -1 for an agent.
fn holder(file: &File, byte: i64) -> Option<i32> {
    let mut lock = byte_lock(byte);
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock)).ok()?;
    (lock.l_type != libc::F_UNLCK as i16).then_some(lock.l_pid)
}
