//! Who is in a communicator, window or file. The first call that uses a handle asks MPI, on its
//! own thread, and publishes the answer as a list. Equal lists are stored once.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rankscope_contract::{ListId, Members, Site, Topology};

use super::call::{Call, MpiShape, invoke};
use super::library::{Library, ask};
use crate::keeping_errno;
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::memory::MEASUREMENTS;
use crate::slots::Hook;

/// Past this many handles in use, they are all looked up afresh.
const MOST_HANDLES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Comm,
    /// The neighbours in a communicator's topology.
    Topology,
    Win,
    File,
}

/// Also the lock for adding to the shared lists.
static KNOWN: Mutex<BTreeMap<(usize, Kind), Option<ListId>>> = Mutex::new(BTreeMap::new());

/// Changes when a handle is freed, which voids what the sites have cached.
static GENERATION: AtomicU64 = AtomicU64::new(1);

fn known() -> MutexGuard<'static, BTreeMap<(usize, Kind), Option<ListId>>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives nothing for a null handle, a group with processes outside the world, or if memory is full.
#[inline(always)]
pub fn list(library: &Library, kind: Kind, handle: usize, site: &Site) -> Option<ListId> {
    let (cached, generation) = (site.handle_list.get(), GENERATION.load(Acquire));
    if site.handle.get() == handle as u64 && cached >> ListId::BITS == generation {
        return Some(cached as ListId);
    }
    std::hint::cold_path();
    let list = shared_list(library, kind, handle)?;
    site.handle.set(handle as u64);
    site.handle_list.set(generation << ListId::BITS | u64::from(list));
    Some(list)
}

/// Like [`list`], without a site's cache.
#[inline(never)]
pub fn shared_list(library: &Library, kind: Kind, handle: usize) -> Option<ListId> {
    let null = match kind {
        Kind::Comm | Kind::Topology => library.comm_null,
        Kind::Win => library.win_null,
        Kind::File => library.file_null,
    };
    if handle == 0 || handle == null {
        return None;
    }
    keeping_errno(|| {
        if let Some(&list) = known().get(&(handle, kind)) {
            return list;
        }
        // SAFETY: the program is passing this handle to MPI as one of this kind.
        let words = unsafe {
            match kind {
                Kind::Topology => topology(library, handle).map(|topology| topology.encode()),
                _ => members(library, kind, handle).map(|members| members.encode()),
            }
        };
        let mut known = known();
        if known.len() >= MOST_HANDLES {
            known.clear();
        }
        *known.entry((handle, kind)).or_insert(words.and_then(|words| publish(&words)))
    })
}

/// The list of a group, whose handle is not worth remembering.
///
/// # Safety
/// MPI has accepted the group in a call.
pub unsafe fn group_list(library: &Library, group: usize) -> Option<ListId> {
    keeping_errno(|| {
        // SAFETY: the caller vouches for the group.
        let words = Members { local: unsafe { world_ranks(library, group) }?, ..Members::default() }.encode();
        let _lock = known();
        publish(&words)
    })
}

fn publish(words: &[u32]) -> Option<ListId> {
    let store = &MEASUREMENTS.group_words;
    let used = MEASUREMENTS.group_words_used.load(Relaxed) as usize;
    let mut start = 0;
    while start < used {
        let stored = store.get(start + 1..)?.get(..store[start].load(Relaxed) as usize)?;
        if stored.iter().map(|word| word.load(Relaxed)).eq(words.iter().copied()) {
            return Some(start as ListId);
        }
        start += 1 + stored.len();
    }
    let end = used + 1 + words.len();
    let values = [words.len() as u32].into_iter().chain(words.iter().copied());
    store.get(used..end)?.iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
    MEASUREMENTS.group_words_used.store(end as u32, Release);
    Some(used as ListId)
}

/// Runs `work` on a group that `get` makes, and frees it.
unsafe fn with_group<T>(
    library: &Library,
    get: unsafe extern "C" fn(usize, *mut usize) -> i32,
    handle: usize,
    work: impl FnOnce(usize) -> Option<T>,
) -> Option<T> {
    // SAFETY: the caller passes a handle that suits `get`, and the group is ours to free.
    unsafe {
        let mut group = ask(|group| get(handle, group))?;
        let result = work(group);
        (library.queries.Group_free)(&mut group);
        result
    }
}

unsafe fn world_ranks(library: &Library, group: usize) -> Option<Vec<u32>> {
    let queries = &library.queries;
    // SAFETY: the caller vouches for the group, and both arrays have its size.
    unsafe {
        let size = ask(|size| (queries.Group_size)(group, size))?;
        let places: Vec<u32> = (0..size as u32).collect();
        with_group(library, queries.Comm_group, library.comm_world, |world| {
            let mut ranks = places.clone();
            // Translating takes Open MPI quadratic time, and the world's duplicates need none.
            let done = group == world
                || size == 0
                || (queries.Group_translate_ranks)(group, size, places.as_ptr(), world, ranks.as_mut_ptr())
                    == 0;
            (done && ranks.iter().all(|&rank| rank as i32 >= 0)).then_some(ranks)
        })
    }
}

unsafe fn members(library: &Library, kind: Kind, handle: usize) -> Option<Members> {
    let queries = &library.queries;
    let get = match kind {
        Kind::Comm | Kind::Topology => queries.Comm_group,
        Kind::Win => queries.Win_get_group,
        Kind::File => library.file_get_group?,
    };
    // SAFETY: the caller vouches for the handle.
    unsafe {
        let (position, local) = with_group(library, get, handle, |group| {
            Some((ask(|rank| (queries.Group_rank)(group, rank))? as u32, world_ranks(library, group)?))
        })?;
        let remote = if kind == Kind::Comm && ask(|flag| (queries.Comm_test_inter)(handle, flag))? != 0 {
            with_group(library, queries.Comm_remote_group, handle, |group| world_ranks(library, group))?
        } else {
            Vec::new()
        };
        Some(Members { position, local, remote })
    }
}

/// # Safety
/// The communicator is valid.
pub unsafe fn topology(library: &Library, comm: usize) -> Option<Topology> {
    let (queries, abi) = (&library.queries, &library.abi);
    // MPI rejects a null array, and reads small addresses as sentinels, even when it is empty.
    let room = |count: i32| {
        let mut ranks = Vec::with_capacity(count.max(1) as usize);
        ranks.resize(count.max(0) as usize, 0);
        ranks
    };
    // SAFETY: the caller vouches for the communicator, and each array has the size that MPI gave.
    unsafe {
        let kind = ask(|kind| (queries.Topo_test)(comm, kind))?;
        let both = if kind == abi.cart {
            let mut ranks = room(2 * ask(|count| (queries.Cartdim_get)(comm, count))?);
            for (dimension, [below, above]) in ranks.as_chunks_mut().0.iter_mut().enumerate() {
                (queries.Cart_shift)(comm, dimension as i32, 1, below, above);
            }
            ranks
        } else if kind == abi.graph {
            let rank = ask(|rank| (queries.Comm_rank)(comm, rank))?;
            let mut ranks = room(ask(|count| (queries.Graph_neighbors_count)(comm, rank, count))?);
            (queries.Graph_neighbors)(comm, rank, ranks.len() as i32, ranks.as_mut_ptr());
            ranks
        } else if kind == abi.dist_graph {
            let (mut ins, mut outs) = (0, 0);
            (queries.Dist_graph_neighbors_count)(comm, &mut ins, &mut outs, &mut 0);
            let (mut sources, mut destinations, mut weights) = (room(ins), room(outs), room(ins.max(outs)));
            let (from, to, weights) = (sources.as_mut_ptr(), destinations.as_mut_ptr(), weights.as_mut_ptr());
            (queries.Dist_graph_neighbors)(comm, ins, from, weights, outs, to, weights);
            return Some(Topology { sources, destinations });
        } else {
            return None;
        };
        Some(Topology { sources: both.clone(), destinations: both })
    }
}

pub fn forget_all() {
    known().clear();
    GENERATION.fetch_add(1, Release);
}

/// Frees the handle that its one argument points to.
pub struct Free<const FILE: bool>;

impl<const FILE: bool> MpiShape for Free<FILE> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        let call = unsafe { Call::new(&arguments, hook) };
        forget(if FILE { call.pointer_at(0) } else { call.handle_at(0, 0) });
        // SAFETY: as above.
        unsafe { invoke(observer, hook, arguments) }
    }
}

#[inline(never)]
fn forget(handle: usize) {
    keeping_errno(|| known().extract_if((handle, Kind::Comm)..=(handle, Kind::File), |_, _| true).count());
    GENERATION.fetch_add(1, Release);
}
