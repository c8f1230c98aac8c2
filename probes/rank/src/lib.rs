//! The library that is loaded into a rank.
//!
//! `slots` points import slots at wrappers, `measure` counts, times and records a wrapped call,
//! and `control` follows the agent's requests. None of the three knows what it wraps: that is
//! the business of a [`Catalogue`](slots::Catalogue), such as the one in `mpi`.

mod calibration;
mod control;
mod files;
mod lobby;
mod measure;
mod memory;
mod mpi;
mod named;
mod openmp;
mod slots;
mod table;
mod x86_64;

use x86_64 as machine;

/// Everything that can be wrapped.
const CATALOGUES: &[&dyn slots::Catalogue] =
    &[&mpi::MpiCalls, &openmp::OpenMpCalls, &named::NamedFunctions, &files::FileCalls];

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

/// An injected probe starts at once. A preloaded one may be in a shell or a launcher, and does
/// nothing unless `MPI_Init` is called or the program is an OpenMP program without MPI.
extern "C" fn on_load() {
    if !lobby::is_preloaded() {
        keeping_errno(|| control::Control::new().map(control::Control::spawn));
    } else if openmp::is_plain_program() {
        keeping_errno(|| lobby::Invitation::take().map(lobby::Invitation::accept_alone));
    }
}

/// Runs code that may make system calls on one of the program's threads.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: libc gives each thread a valid errno.
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}
