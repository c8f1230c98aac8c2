//! Which files a rank uses, and in how many calls. The files themselves are never touched: on a
//! parallel file system even a `stat` would disturb their writer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::libc;
use rankscope_contract::file_name;
use rankscope_data::{FileUse, MILLISECOND, Nanos, Span};

use crate::field;

const FIRST_STEP: Nanos = 20 * MILLISECOND;
/// Looks grow rarer as a window grows, which bounds their number and cost.
const AGE_PER_STEP: u64 = 50;
/// Going through the descriptors is the dearest part of a look.
const LOOKS_PER_LISTING: u32 = 3;
/// Most of a rank's descriptors are MPI's sockets and pipes, which seldom close.
const LOOKS_PER_FULL_LISTING: u32 = 8 * LOOKS_PER_LISTING;
const MOST_DESCRIPTORS: usize = 256;
/// The system calls whose first argument is a descriptor.
const ON_DESCRIPTOR: &[libc::c_long] = &[
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_pread64,
    libc::SYS_pwrite64,
    libc::SYS_readv,
    libc::SYS_writev,
    libc::SYS_preadv,
    libc::SYS_pwritev,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_ftruncate,
    libc::SYS_fallocate,
    libc::SYS_flock,
];

/// Follows some threads through one window.
pub struct FileWatch {
    pid: u32,
    window_start: Nanos,
    looked: Nanos,
    /// Each thread's calls and bytes, and each file's position, at the last look.
    threads: BTreeMap<u32, (u64, u64)>,
    positions: BTreeMap<Arc<str>, u64>,
    /// The descriptors that have led to no file since the last full listing.
    others: BTreeSet<u32>,
    looks: u32,
    uses: Vec<FileUse>,
}

impl FileWatch {
    pub fn new(pid: u32, tids: impl Iterator<Item = u32>, window_start: Nanos, now: Nanos) -> Self {
        let threads = tids.filter_map(|tid| Some((tid, transfers(pid, tid)?))).collect();
        let mut others = BTreeSet::new();
        let positions = positions(pid, &mut others);
        Self { pid, window_start, looked: now, threads, positions, others, looks: 0, uses: Vec::new() }
    }

    pub fn poll(&mut self, now: Nanos) {
        let span = Span::new(self.looked - self.window_start, now - self.window_start);
        if span.length() < FIRST_STEP.max(span.end / AGE_PER_STEP) {
            return;
        }
        let mut open = Arc::default();
        if self.looks.is_multiple_of(LOOKS_PER_LISTING) {
            let before = std::mem::replace(&mut self.positions, positions(self.pid, &mut self.others));
            open = self
                .positions
                .iter()
                .map(|(path, at)| (path.clone(), before.get(path) != Some(at)))
                .collect();
        }
        self.looks += 1;
        if self.looks.is_multiple_of(LOOKS_PER_FULL_LISTING) {
            self.others.clear();
        }
        for (&tid, before) in &mut self.threads {
            let Some(totals) = transfers(self.pid, tid) else { continue };
            let (calls, bytes) = (totals.0.saturating_sub(before.0), totals.1.saturating_sub(before.1));
            let blocked_on = blocked_on(self.pid, tid);
            self.uses.push(FileUse { tid, span, calls, bytes, blocked_on, open: Arc::clone(&open) });
            *before = totals;
        }
        self.looked = now;
    }

    pub fn uses(&self) -> Vec<FileUse> {
        self.uses.clone()
    }
}

fn transfers(pid: u32, tid: u32) -> Option<(u64, u64)> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{tid}/io")).ok()?;
    let sum = |read, written| Some(field(&text, read)? + field(&text, written)?);
    Some((sum("syscr", "syscw")?, sum("rchar", "wchar")?))
}

fn positions(pid: u32, others: &mut BTreeSet<u32>) -> BTreeMap<Arc<str>, u64> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let position = |entry: fs::DirEntry| {
        let descriptor =
            entry.file_name().to_str()?.parse().ok().filter(|number| !others.contains(number))?;
        // One that has just been closed may be the next file's.
        let link = link(pid, descriptor)?;
        let Some(path) = name(descriptor, &link).filter(|path| path.starts_with('/')) else {
            others.insert(descriptor);
            return None;
        };
        Some((path, field(&fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?, "pos")?))
    };
    entries.take(MOST_DESCRIPTORS).filter_map(position).collect()
}

fn link(pid: u32, descriptor: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()
}

fn name(descriptor: u32, link: &Path) -> Option<Arc<str>> {
    Some(String::from_utf8_lossy(file_name(descriptor as usize, link.as_os_str().as_encoded_bytes())?).into())
}

fn blocked_on(pid: u32, tid: u32) -> Option<Arc<str>> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{tid}/syscall")).ok()?;
    let mut words = text.split(' ');
    words.next()?.parse().ok().filter(|call| ON_DESCRIPTOR.contains(call))?;
    let descriptor = u32::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
    name(descriptor, &link(pid, descriptor)?)
}
