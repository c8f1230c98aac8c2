//! Stand-ins for the functions that compilers make of regions and tasks.
//!
//! The runtime is handed a stub in the function's place, with the program's own data, so nothing
//! has to travel between threads. A stub is never taken back: a task may run at any later time.

use std::sync::atomic::AtomicU64;

use rankscope_contract::Mark;

use super::log::{self, Writer};
use crate::machine::{self, Spread};
use crate::table::claim;

pub const BODY_COUNT: usize = 1 << 13;

// SAFETY: a body is an atomic integer.
pub static BODIES: [Body; BODY_COUNT] = unsafe { std::mem::zeroed() };

const ADDRESS_BITS: u32 = 47;
const TASK: u64 = 1 << 63;
const MOST_ARGUMENTS: usize = (1 << 16) - 1;

/// A function's address, its number of arguments above that, and whether it is a task's.
#[repr(transparent)]
pub struct Body(AtomicU64);

/// What to give the runtime for `function`.
#[inline(always)]
pub fn stand_in(function: usize, arguments: usize, is_task: bool) -> usize {
    let fits = function != 0 && function >> ADDRESS_BITS == 0 && arguments <= MOST_ARGUMENTS;
    let key = function as u64 | (arguments as u64) << ADDRESS_BITS | if is_task { TASK } else { 0 };
    let index = fits.then(|| claim(key, BODY_COUNT, |index| &BODIES[index].0)).flatten();
    index.or_else(log::give_up).map_or(function, machine::body_stub)
}

/// # Safety
/// The arguments are those that the runtime has for the body's function.
pub unsafe extern "C-unwind" fn run(arguments: &mut Spread, body: &Body) -> usize {
    let key = body.0.load(std::sync::atomic::Ordering::Relaxed);
    let (function, count) =
        (key as usize % (1 << ADDRESS_BITS), (key >> ADDRESS_BITS) as usize & MOST_ARGUMENTS);
    let writer = Writer::of_this_thread();
    writer.inspect(|writer| writer.mark(if key & TASK == 0 { Mark::BEGIN_REGION } else { Mark::BEGIN_TASK }));
    // SAFETY: the caller vouches for the arguments, and the call that made the stub gave their number.
    let result = unsafe { arguments.pass_to(function, count) };
    writer.inspect(|writer| writer.mark(Mark::END));
    result
}
