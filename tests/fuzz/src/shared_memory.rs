//! A rank that writes anything into the memory that it shares with its agent.

use std::fs::File;
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use rankscope_contract::{self as contract, CHUNK_WORDS, Chunk, ChunkOwner, Pulse, Shared, SiteKey, ticks};
use rankscope_data::{CodeAddress, Family, ModuleId};
use rankscope_link::{Link, Mode};

const RING: usize = offset_of!(Shared, measurements.ring);
const CHUNK_BYTES: usize = 8 * CHUNK_WORDS;
const SITE_1: usize = offset_of!(Shared, measurements.sites) + size_of::<contract::Site>();

/// The memory has megabytes, so the input writes onward from these places.
const PLACES: [usize; 19] = [
    RING + CHUNK_BYTES,
    RING + 2 * CHUNK_BYTES,
    SITE_1,
    offset_of!(Shared, header.pulse),
    offset_of!(Shared, header.patched_at),
    offset_of!(Shared, header.functions),
    offset_of!(Shared, header.maps),
    offset_of!(Shared, measurements),
    offset_of!(Shared, measurements.chunks),
    offset_of!(Shared, measurements.lanes),
    offset_of!(Shared, measurements.group_words),
    offset_of!(Shared, measurements.openmp),
    offset_of!(Shared, measurements.openmp.sites),
    offset_of!(Shared, measurements.openmp.pages),
    offset_of!(Shared, measurements.named),
    offset_of!(Shared, measurements.named.counters),
    offset_of!(Shared, measurements.files),
    offset_of!(Shared, measurements.files.paths),
    offset_of!(Shared, measurements.files.rows),
];

pub fn read_all(input: &[u8]) {
    let memory = recording_rank();
    let path = format!("/proc/self/fd/{}", memory.as_raw_fd());
    let arrival = serde_json::json!({"rank": 0, "size": 1, "pid": 0, "memory": path});
    let mut link = Link::adopt(&serde_json::from_value(arrival).unwrap()).unwrap();
    link.record_openmp(1000, 4);
    write(&memory, offset_of!(Shared, measurements.openmp.pages_taken), 2);
    scribble(&memory, input);

    let locate = &mut |offset| CodeAddress { module: ModuleId::UNKNOWN, offset };
    let trace = link.trace(locate);
    assert!(trace.calls.iter().all(|call| (call.site as usize) < trace.sites.len()));
    let _ = (link.totals(locate), link.openmp_trace(locate));
    let _ = (link.function_counts(locate), link.uncounted_functions(), link.mpi_version(), link.saved_maps());
    link.count_file_calls(1000);
    let _ = (link.file_calls(locate), link.stop_file_calls());
    let _ = link.set(Mode::Events, &[Family::Collective]);
    link.trace(locate);
}

/// As a preloaded probe leaves it, with one call site and a chunk of the ring for each of two threads.
fn recording_rank() -> File {
    let memory = File::from(memfd_create("fuzz", MFdFlags::MFD_ALLOW_SEALING).unwrap());
    memory.set_len(size_of::<Shared>() as u64).unwrap();
    fcntl(&memory, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK)).unwrap();
    for (offset, word) in [
        (offset_of!(Shared, header.magic), contract::MAGIC),
        (offset_of!(Shared, header.pulse), Pulse::now(contract::Mode::Events).0),
        (offset_of!(Shared, header.window), 1),
        (offset_of!(Shared, header.unclaimed), 1),
        (offset_of!(Shared, header.mpi), contract::mpi_state::READY.into()),
        (offset_of!(Shared, header.functions), u64::from_le_bytes(*b"\x04\0\0\0MPI_")),
        (offset_of!(Shared, measurements.last_site), 1),
        (SITE_1, SiteKey::of_function(0).0 | 0x1000),
    ] {
        write(&memory, offset, word);
    }
    for lane in 0..2 {
        let chunk = offset_of!(Shared, measurements.chunks) + (lane + 1) * size_of::<Chunk>();
        write(&memory, chunk + offset_of!(Chunk, owner), ChunkOwner::new(1, lane, 0).0);
        write(&memory, chunk + offset_of!(Chunk, filled), 64);
    }
    memory
}

/// Nine bytes are a place with flags, and the next word there. The flags make the word a time of the window.
fn scribble(memory: &File, input: &[u8]) {
    let (mut places, now) = (PLACES, ticks());
    for [choice, word @ ..] in input.as_chunks::<9>().0 {
        let place = &mut places[usize::from(choice & 63) % PLACES.len()];
        let base = [0, now, now << 8, now << 16][usize::from(choice >> 6)];
        write(memory, *place, u64::from_le_bytes(*word).wrapping_add(base));
        *place += 8;
    }
}

fn write(memory: &File, offset: usize, word: u64) {
    if offset + 8 <= size_of::<Shared>() {
        memory.write_all_at(&word.to_le_bytes(), offset as u64).unwrap();
    }
}
