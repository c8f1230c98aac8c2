//! Finds the file that is really mapped, though its name may be gone or mean another file here.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::sys::memfd::{MFdFlags, memfd_create};

use super::elf::Elf;
use super::maps::Mapping;
use crate::unwind::read_memory;

/// The most that is copied out of a rank for one mapping of a file that cannot be opened.
const LARGEST_COPY: u64 = 256 << 20;

/// The path under which this host sees a file of process `pid`.
pub fn seen_from_outside(pid: u32, path: &Path) -> PathBuf {
    Path::new(&format!("/proc/{pid}/root")).join(path.strip_prefix("/").unwrap_or(path))
}

pub fn mapped_file(pid: Option<u32>, mapping: &Mapping, all: &[Mapping]) -> Option<Elf> {
    open(pid, mapping).map_or_else(|| copy_from_memory(pid?, mapping, all), Elf::parse)
}

fn open(pid: Option<u32>, mapping: &Mapping) -> Option<File> {
    let same_inode = |path: &Path| {
        let found = fs::metadata(path).ok()?;
        (found.is_file() && found.ino() == mapping.file.inode).then(|| File::open(path).ok())?
    };
    let Some(pid) = pid else { return same_inode(&mapping.path) };
    let (start, end) = (mapping.addresses.start, mapping.addresses.end);
    let inside = seen_from_outside(pid, &mapping.path);
    // Only root may open map_files. Stacked file systems show another inode than the mapped one.
    File::open(format!("/proc/{pid}/map_files/{start:x}-{end:x}"))
        .ok()
        .or_else(|| same_inode(Path::new(&format!("/proc/{pid}/exe"))))
        .or_else(|| same_inode(&inside))
        .or_else(|| same_inode(&mapping.path))
        .or_else(|| (!mapping.deleted).then(|| File::open(&inside).ok())?)
}

/// The loaded parts of a file, each at its own offset.
fn copy_from_memory(pid: u32, mapping: &Mapping, all: &[Mapping]) -> Option<Elf> {
    // Every 64-bit process has the same vdso, and our own needs no permission.
    if mapping.file.inode == 0 && pid != std::process::id() {
        let own = super::maps::parse(&fs::read("/proc/self/maps").ok()?);
        return copy_from_memory(std::process::id(), own.iter().find(|m| m.path == mapping.path)?, &own);
    }

    let copy = File::from(memfd_create("module", MFdFlags::MFD_CLOEXEC).ok()?);
    for part in all.iter().rev().filter(|part| part.file == mapping.file) {
        let mut bytes = vec![0; (part.addresses.end - part.addresses.start).min(LARGEST_COPY) as usize];
        let length = read_memory(pid, part.addresses.start, &mut bytes);
        copy.write_all_at(&bytes[..length], part.offset).ok()?;
    }
    Elf::parse_copy(copy, all.iter().find(|part| part.file == mapping.file)?.addresses.start)
}
