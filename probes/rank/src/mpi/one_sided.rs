//! One-sided communication.

use rankscope_contract::{EPOCH, Pattern, Record, Site, WHOLE_LIST, WindowAction};

use super::call::{Call, MpiShape, invoke};
use super::groups::{self, Kind};
use super::operation::{Listing, announce};
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

/// `peer` and `win` are indexes of arguments. Without a peer, the call concerns its whole epoch.
fn window(call: Call, site: &Site, action: WindowAction, peer: Option<usize>, win: usize) -> Option<Record> {
    if peer.is_some_and(|peer| call.is_proc_null(peer)) {
        return None;
    }
    let members = groups::list(call.library, Kind::Win, call.handle(win), site)?;
    let peer = peer.map_or(EPOCH, |peer| call.int(peer));
    Some(Record::Window { action, members, peer, window: call.handle(win) as u64 })
}

macro_rules! synchronisation {
    ($($name:ident: $action:ident, $peer:expr, $win:literal;)+) => {$(
        pub const $name: Listing = Listing {
            operation: |call, site| window(call, site, WindowAction::$action, $peer, $win),
            ..Listing::PLAIN
        };
    )+};
}

synchronisation! {
    LOCK: Lock, Some(1), 3;
    UNLOCK: Unlock, Some(0), 1;
    UNLOCK_ALL: Unlock, None, 0;
    FLUSH: Flush, Some(0), 1;
    FLUSH_ALL: Flush, None, 0;
    COMPLETE: Complete, None, 0;
    WAIT: Wait, None, 0;
}

pub const FENCE: Listing = Listing {
    operation: |call, site| {
        let members = groups::list(call.library, Kind::Win, call.handle(1), site)?;
        Some(Record::Collective { pattern: Pattern::Fence, members, root: 0 })
    },
    ..Listing::PLAIN
};

/// Followed by the target's displacement, count and datatype, which no operator makes MPI ignore.
pub const fn access<const TARGET: usize, const WIN: usize>() -> Listing {
    Listing {
        operation: |call, site| window(call, site, WindowAction::Access, Some(TARGET), WIN),
        bytes: |call, site| if call.is_proc_null(TARGET) { 0 } else { call.bytes(TARGET + 2, site) },
    }
}

/// Acts on one item of the datatype before the target.
pub const fn atomic<const TARGET: usize>() -> Listing {
    Listing {
        bytes: |call, site| call.size((!call.is_proc_null(TARGET)).into(), call.handle(TARGET - 1), site),
        ..access::<TARGET, 6>()
    }
}

/// `MPI_Win_post` and `MPI_Win_start`: `(group, assert, win)`.
pub struct BeginEpoch<const EXPOSES: bool>;

impl<const EXPOSES: bool> MpiShape for BeginEpoch<EXPOSES> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on, and the group is read once it was accepted.
        unsafe {
            let call = Call::new(&arguments, hook);
            invoke(observer, hook, arguments)?;
            announce(observer, |_| {
                let action = if EXPOSES { WindowAction::Post } else { WindowAction::Start };
                let members = groups::group_list(call.library, call.handle(0))?;
                Some(Record::Window { action, members, peer: WHOLE_LIST, window: call.handle(2) as u64 })
            });
        }
        Ok(())
    }
}

/// `MPI_Win_test(win, flag)`
pub struct TestEpoch;

impl MpiShape for TestEpoch {
    const POLLS: bool = true;

    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        let call = unsafe { Call::new(&arguments, hook) };
        // SAFETY: as above.
        unsafe { invoke(observer, hook, arguments) }?;
        if observer.records_outcome() && call.int_at(1, 0) != 0 {
            observer.found();
            announce(observer, |site| (WAIT.operation)(call, site));
        }
        Ok(())
    }
}
