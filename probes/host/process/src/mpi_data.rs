//! A sign that a process makes MPI calls, for calls too brief for a sample to meet.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use object::{Object, ObjectSection, ReadCache};
use rankscope_data::stable_hash;

use crate::library::MPI_LIBRARIES;
use crate::proc::{self, Mapping};

/// Open MPI's progress engine is here.
const HELPERS: &[&str] = &["libopen-pal."];
const MOST_BYTES: u64 = 1 << 20;

/// A digest of the MPI library's static variables, among which are counters that every message moves.
pub fn mpi_data_digest(pid: u32) -> Option<u64> {
    let memory = File::open(proc::path(pid, "mem")).ok()?;
    let is_mpi = |mapping: &Mapping| mapping.is_named(MPI_LIBRARIES) || mapping.is_named(HELPERS);
    let libraries = proc::mappings(pid).ok()?.into_iter().filter(|first| first.offset == 0 && is_mpi(first));
    let digest = |range: Range<u64>| {
        let mut bytes = vec![0; (range.end - range.start).min(MOST_BYTES) as usize];
        memory.read_exact_at(&mut bytes, range.start).ok().map(|()| stable_hash(&bytes))
    };
    let digests = libraries.filter_map(|library| variables(pid, &library)).flatten().map(digest);
    Some(stable_hash(&digests.collect::<Option<Vec<_>>>()?))
}

fn variables(pid: u32, library: &Mapping) -> Option<Vec<Range<u64>>> {
    let path = proc::path(pid, "root").join(library.path.strip_prefix("/").ok()?);
    let cache = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&cache).ok()?;
    let range = |name| {
        let section = file.section_by_name(name)?;
        let start = library.addresses.start.checked_add(section.address())?;
        Some(start..start.checked_add(section.size())?)
    };
    Some([".data", ".bss"].into_iter().filter_map(range).collect())
}
