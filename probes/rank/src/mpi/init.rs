//! The only symbols that the library exports. In a preloaded probe they catch the start and end of
//! MPI, even of one that was loaded later, as Python does. An injected probe's are never called.

use std::ffi::CStr;

use super::library::ask;
use crate::lobby::{Invitation, finish_run};
use crate::machine::Arguments;
use crate::{keeping_errno, slots};

/// `MPI_ERR_OTHER`, or another error in an ABI that numbers them differently.
const NO_MPI: i32 = 16;

macro_rules! exports {
    ($($name:ident $handler:ident $symbol:literal($($argument:ident),*);)+) => {$(
        /// # Safety
        /// As for the MPI function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: usize),*) -> i32 {
            // SAFETY: the arguments are the program's own for this function.
            unsafe { $handler($symbol, [$($argument),*]) }
        }
    )+};
}

exports! {
    MPI_Init initialise c"MPI_Init"(argc, argv);
    PMPI_Init initialise c"PMPI_Init"(argc, argv);
    MPI_Init_thread initialise c"MPI_Init_thread"(argc, argv, required, provided);
    PMPI_Init_thread initialise c"PMPI_Init_thread"(argc, argv, required, provided);
    MPI_Finalize finalise c"MPI_Finalize"();
    PMPI_Finalize finalise c"PMPI_Finalize"();
}

unsafe fn finalise(symbol: &CStr, arguments: impl Arguments) -> i32 {
    finish_run();
    // SAFETY: the caller passes the arguments of the function of this name.
    slots::next_definition(symbol).map_or(NO_MPI, |next| unsafe { arguments.pass_to(next) } as i32)
}

/// With another tool in between, this runs twice, and the outer call gets the invitation.
unsafe fn initialise(symbol: &CStr, arguments: impl Arguments) -> i32 {
    let Some(next) = slots::next_definition(symbol) else { return NO_MPI };
    let invitation = keeping_errno(Invitation::take);
    // SAFETY: the caller passes the arguments of the function of this name.
    let code = unsafe { arguments.pass_to(next) } as i32;
    if code == 0 {
        keeping_errno(|| {
            let invitation = invitation?;
            let library = super::found().ok()?.library;
            // SAFETY: MPI is initialised, and this is the thread that did it.
            let of_world = |query: unsafe extern "C" fn(usize, *mut i32) -> i32| unsafe {
                ask(|answer| query(library.comm_world, answer)).map(|answer| answer as u32)
            };
            invitation.accept(of_world(library.queries.Comm_rank)?, of_world(library.queries.Comm_size)?);
            Some(())
        });
    }
    code
}
