//! Names descriptors and adds up calls. Nothing here locks, allocates or changes `errno`, and no
//! file is touched: on a parallel file system even a `stat` would disturb its writers.

use std::ffi::c_int;
use std::io::Write;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rankscope_contract::{
    FILE_PATH_BYTES, FILE_PATHS, FILE_ROWS, FileId, FileLog, FileRow, SiteKey, family, file_name,
};

use crate::memory::{HEADER, MEASUREMENTS};
use crate::table::{GOLDEN_RATIO, claim};

// What each costs, in nanoseconds; `make bench ONLY=files` measures them.
const COUNTED_CALL: i64 = 50;
pub const NOTED_CALL: i64 = 15;
const PASSED_CALL: i64 = 8;
const LOOKUP: i64 = 4000;

static LOG: &FileLog = &MEASUREMENTS.files;

/// Whether there was any credit left to pay with. If not, passing the call on adds to the debt.
#[inline(always)]
pub fn pay(nanos: i64) -> bool {
    let has_credit = LOG.credit.0.load(Relaxed) > 0;
    LOG.credit.0.fetch_sub(if has_credit { nanos } else { PASSED_CALL }, Relaxed);
    has_credit
}

/// As [`pay`], for a call that is to be counted. Slots are patched and restored one library after
/// another, and a call through only some of its wrappers would lack its line or its bytes.
#[inline(always)]
pub fn pay_to_count() -> bool {
    HEADER.patched.load(Relaxed) & HEADER.families.load(Relaxed) & family::FILES != 0 && pay(COUNTED_CALL)
}

pub fn file_of(descriptor: c_int) -> FileId {
    let Ok(descriptor) = usize::try_from(descriptor) else { return FileId::NO_FILE };
    let cell = LOG.descriptors.get(descriptor);
    if let Some(known @ 1..) = cell.map(|cell| cell.load(Relaxed)) {
        return FileId(known);
    }
    let file = look_up(descriptor);
    cell.zip(file).inspect(|(cell, file)| cell.store(file.0, Relaxed));
    file.unwrap_or(FileId::NO_FILE)
}

/// For a number that is about to lead elsewhere, or has just begun to.
pub fn forget(descriptor: c_int) {
    LOG.descriptors.get(descriptor as usize).inspect(|cell| cell.store(0, Relaxed));
}

/// Gives nothing for a descriptor that is not open.
#[cold]
#[inline(never)]
fn look_up(descriptor: usize) -> Option<FileId> {
    LOG.credit.0.fetch_sub(LOOKUP, Relaxed);
    let (mut entry, mut link) = ([0u8; 48], [0u8; FILE_PATH_BYTES]);
    write!(&mut entry[..], "/proc/self/fd/{descriptor}").ok()?;
    // SAFETY: the name ends in a zero, and the kernel writes no more than the buffer's length.
    let read = || unsafe { libc::syscall(libc::SYS_readlink, entry.as_ptr(), link.as_mut_ptr(), link.len()) };
    let length = usize::try_from(crate::keeping_errno(read)).ok()?;
    Some(file_name(descriptor, link.get(..length)?).map_or(FileId::NO_FILE, number))
}

fn number(path: &[u8]) -> FileId {
    let mix = |hash: u64, &byte: &u8| (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(GOLDEN_RATIO);
    let index = claim(path.iter().fold(0, mix) | 1, FILE_PATHS, |index| &LOG.path_hashes[index]);
    index.inspect(|&index| LOG.paths[index].set(path)).map_or(FileId::UNNAMED, FileId::of_path)
}

pub fn path_length(file: FileId) -> Option<usize> {
    file.path(LOG).map(|path| path.length())
}

pub fn count(site: SiteKey, file: FileId, bytes: u64, ticks: u64) {
    let Some(row) = row(site, file).or_else(|| row(site, FileId::UNNAMED)) else {
        LOG.overflowed.fetch_add(1, Relaxed);
        return;
    };
    row.count.fetch_add(1, Relaxed);
    row.bytes.fetch_add(bytes, Relaxed);
    row.ticks.fetch_add(ticks.saturating_sub(HEADER.clock_cost.get()), Relaxed);
}

fn row(site: SiteKey, file: FileId) -> Option<&'static FileRow> {
    let key = site.0 ^ u64::from(file.0).wrapping_mul(GOLDEN_RATIO);
    let row = &LOG.rows[claim(key, FILE_ROWS, |index| &LOG.rows[index].key)?];
    if row.site.load(Relaxed) == 0 {
        row.file.set(file.0.into());
        row.site.store(site.0, Release);
    }
    Some(row)
}
