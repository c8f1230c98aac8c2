//! Persistent requests, and the calls that end a request without completing it.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};

use rankscope_contract::{Record, Site};

use super::call::{Call, MpiShape, invoke};
use super::operation::{Describe, Listed};
use crate::keeping_errno;
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

/// Requests beyond this many are started without being described.
const MOST_REQUESTS: usize = 4096;

#[derive(Clone, Copy, Default)]
struct Prepared {
    operation: Option<Record>,
    bytes: u64,
}

static PREPARED: RwLock<BTreeMap<usize, Prepared>> = RwLock::new(BTreeMap::new());

/// Spares the lock in programs that have no persistent requests.
static IN_USE: AtomicBool = AtomicBool::new(false);

fn change(change: impl FnOnce(&mut BTreeMap<usize, Prepared>)) {
    keeping_errno(|| {
        let mut prepared = PREPARED.write().unwrap_or_else(PoisonError::into_inner);
        change(&mut prepared);
        IN_USE.store(!prepared.is_empty(), Relaxed);
    });
}

#[inline(never)]
fn recall(request: usize) -> Prepared {
    let known = || PREPARED.read().ok()?.get(&request).copied();
    if IN_USE.load(Relaxed) { keeping_errno(known).unwrap_or_default() } else { Prepared::default() }
}

#[inline(never)]
pub fn remember(call: Call) {
    let site = Site::default();
    let prepared = Prepared { operation: Listed::operation(call, &site), bytes: Listed::bytes(call, &site) };
    let request = call.handle_at(call.last(), 0);
    change(|known| {
        if known.len() < MOST_REQUESTS {
            known.insert(request, prepared);
        }
    });
}

pub fn forget_all() {
    change(BTreeMap::clear);
}

/// `MPI_Start(request)` and `MPI_Startall(count, requests)`.
pub struct Start;

impl MpiShape for Start {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        let call = unsafe { Call::new(&arguments, hook) };
        let count = if call.last() == 0 { 1 } else { call.int(0).max(0) as usize };
        let request = |place| call.handle_at(call.last(), place);
        // Open MPI replaces a request that is still in use inside the library by a new one.
        let before: Vec<usize> =
            if IN_USE.load(Relaxed) { (0..count).map(request).collect() } else { Vec::new() };
        // SAFETY: as above.
        unsafe { invoke(observer, hook, arguments) }?;
        for (place, was) in before.into_iter().enumerate() {
            let Prepared { operation, bytes } = recall(was);
            if request(place) != was {
                change(|known| _ = known.remove(&was).map(|prepared| known.insert(request(place), prepared)));
            }
            if let Some(operation) = operation {
                observer.record(operation);
            }
            observer.moved(|_| bytes);
            observer.record(Record::Posted { request: request(place) as u64 });
        }
        Ok(())
    }
}

/// `MPI_Request_free(request)` and `MPI_Cancel(request)`.
pub struct Abandon<const FREES: bool>;

impl<const FREES: bool> MpiShape for Abandon<FREES> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        let handle = unsafe { Call::new(&arguments, hook) }.handle_at(0, 0);
        if FREES && IN_USE.load(Relaxed) {
            change(|known| _ = known.remove(&handle));
        }
        let request = handle as u64;
        observer.record(if FREES { Record::Released { request } } else { Record::Cancelled { request } });
        // SAFETY: as above.
        unsafe { invoke(observer, hook, arguments) }
    }
}
