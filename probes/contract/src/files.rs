//! The totals of the probe on file calls. Any thread or signal handler may add to any of them.

use std::sync::atomic::{AtomicI64, AtomicU16, AtomicU64};

use crate::{Apart, Text, Word};

pub const FILE_PATHS: usize = 1 << 10;
pub const FILE_ROWS: usize = 1 << 12;
pub const FILE_DESCRIPTORS: usize = 1 << 12;
/// A longer path is cut at its end.
pub const FILE_PATH_BYTES: usize = 508;

#[repr(C, align(4096))]
pub struct FileLog {
    /// The nanoseconds that the probe may still take. Without any it only passes calls on, which runs
    /// up a debt, and misses what becomes of descriptors.
    pub credit: Apart<AtomicI64>,
    /// Calls that found no row.
    pub overflowed: AtomicU64,
    /// What each descriptor leads to: 0 while that is to be looked up, or else a [`FileId`].
    pub descriptors: [AtomicU16; FILE_DESCRIPTORS],
    /// A hash table of the hashes of `paths`.
    pub path_hashes: [AtomicU64; FILE_PATHS],
    pub paths: [Text<FILE_PATH_BYTES>; FILE_PATHS],
    pub rows: [FileRow; FILE_ROWS],
}

/// One function's calls from one place to one file.
#[repr(C, align(64))]
pub struct FileRow {
    /// A hash of the next two, or 0.
    pub key: AtomicU64,
    pub file: Word,
    /// A [`SiteKey`](crate::SiteKey) of lane 0, which is written after `file`.
    pub site: AtomicU64,
    pub count: AtomicU64,
    pub bytes: AtomicU64,
    pub ticks: AtomicU64,
}

/// Never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(pub u16);

impl FileId {
    /// A socket, a pipe, a device or shared memory.
    pub const NO_FILE: Self = Self(u16::MAX);
    /// The call names no open file, or there is no room for the path.
    pub const UNNAMED: Self = Self(u16::MAX - 1);

    pub fn of_path(index: usize) -> Self {
        Self(index as u16 + 1)
    }

    pub fn path(self, log: &FileLog) -> Option<&Text<FILE_PATH_BYTES>> {
        log.paths.get(usize::from(self.0).checked_sub(1)?)
    }
}

/// What to call the file behind a descriptor, given its link in `/proc`; nothing if using it is not
/// file I/O. The standard streams count whatever they lead to, which under a launcher is a pipe.
pub fn file_name(descriptor: usize, link: &[u8]) -> Option<&[u8]> {
    let starts = |start: &&str| link.starts_with(start.as_bytes());
    let is_special = ["/dev/", "/proc/", "/sys/", "/memfd:"].iter().any(starts);
    // MPI keeps its shared memory there too, mostly unlinked.
    let in_memory = starts(&"/dev/shm/")
        && !link.ends_with(b" (deleted)")
        && !link.array_windows().any(|part| part == b"_segment");
    let stream = ["standard input", "standard output", "standard error"].get(descriptor);
    (starts(&"/") && (!is_special || in_memory)).then_some(link).or(stream.map(|name| name.as_bytes()))
}
