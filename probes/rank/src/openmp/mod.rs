//! The calls into gcc's libgomp and LLVM's libomp, which are the same from C, C++ and Fortran.
//!
//! The wrappers only note when a thread enters and leaves the runtime, and the bodies of regions and
//! tasks. What that means is worked out by the agent.

pub mod bodies;
mod log;

use std::collections::BTreeSet;
use std::sync::Mutex;

use rankscope_contract::{Mark, family};

use self::log::Writer;
use crate::machine::{self, Arguments, Spread, Wrapper};
use crate::slots::{self, Catalogue, Hook, Module, Wrapping};

/// Where a call has a function for the runtime to run.
#[derive(Clone, Copy)]
enum Hands {
    Nothing,
    /// It gives up a lock, for which others may be waiting.
    Lock,
    GnuRegion,
    GnuTask,
    /// `__kmpc_fork_call`, which takes any number of shared variables.
    LlvmRegion,
    /// `__kmpc_omp_task_alloc`, which is quick and not worth two marks.
    LlvmTask,
}

/// The functions, with `*` for any ending; the most arguments that any of them takes; what they hand
/// over. The first match counts. No argument is a floating-point number.
static CALLS: [(&str, usize, Hands); 11] = [
    ("GOMP_parallel GOMP_parallel_reductions GOMP_parallel_sections", 5, Hands::GnuRegion),
    (
        "GOMP_parallel_loop_static GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided \
         GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_* \
         GOMP_parallel_loop_maybe_nonmonotonic_runtime",
        8,
        Hands::GnuRegion,
    ),
    ("GOMP_task", 10, Hands::GnuTask),
    ("GOMP_taskloop GOMP_taskloop_ull", 11, Hands::GnuTask),
    ("__kmpc_fork_call", 3, Hands::LlvmRegion),
    ("__kmpc_omp_task_alloc", 6, Hands::LlvmTask),
    (
        "GOMP_critical_end GOMP_critical_name_end GOMP_atomic_end omp_unset_lock* omp_unset_nest_lock* \
         __kmpc_end_critical",
        3,
        Hands::Lock,
    ),
    (
        "GOMP_barrier* GOMP_critical_* GOMP_atomic_* GOMP_ordered_* GOMP_single_* GOMP_sections* GOMP_loop_end* \
         GOMP_taskwait* GOMP_taskgroup_end GOMP_taskyield omp_set_lock* omp_set_nest_lock* \
         __kmpc_barrier __kmpc_cancel_barrier __kmpc_copyprivate __kmpc_critical* \
         __kmpc_ordered __kmpc_end_ordered __kmpc_single __kmpc_end_single __kmpc_master \
         __kmpc_end_master __kmpc_masked __kmpc_end_masked __kmpc_dispatch_next_* __kmpc_dispatch_fini_* \
         __kmpc_doacross_wait __kmpc_end_reduce __kmpc_omp_task __kmpc_omp_taskwait __kmpc_omp_taskyield \
         __kmpc_end_taskgroup",
        6,
        Hands::Nothing,
    ),
    (
        "__kmpc_reduce __kmpc_reduce_nowait __kmpc_dispatch_init_* __kmpc_omp_task_with_deps",
        7,
        Hands::Nothing,
    ),
    ("GOMP_loop_*", 10, Hands::Nothing),
    ("__kmpc_taskloop*", 12, Hands::Nothing),
];

/// How the file names of the runtimes begin. Their calls to themselves are not the program's.
const RUNTIMES: [&str; 3] = ["libgomp", "libomp", "libiomp"];

/// Whether the process has an OpenMP runtime, and neither MPI nor a launcher that gave it a rank.
pub fn is_plain_program() -> bool {
    let has = |symbol| slots::next_definition(symbol).is_some();
    let ranked =
        ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"].iter().any(|name| std::env::var_os(name).is_some());
    // libomp has libgomp's functions too.
    has(c"GOMP_barrier") && !has(c"MPI_Init") && !ranked
}

pub struct OpenMpCalls;

impl Catalogue for OpenMpCalls {
    fn prepare(&self) {}

    fn find(&self, importer: &Module, symbol: &str) -> Option<Wrapping> {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let is_runtime = RUNTIMES.iter().any(|name| importer.file_name.starts_with(name.as_bytes()));
        if is_runtime || !["GOMP_", "__kmpc_", "omp_"].iter().any(|prefix| symbol.starts_with(prefix)) {
            return None;
        }
        let matches =
            |name: &str| name.strip_suffix('*').map_or(name == symbol, |start| symbol.starts_with(start));
        let call = CALLS.iter().find(|call| call.0.split_ascii_whitespace().any(matches))?;
        let mut names = NAMES.lock().ok()?;
        if !names.contains(symbol) {
            names.insert(String::from(symbol).leak());
        }
        let entry = match call {
            (_, _, Hands::LlvmRegion) => machine::openmp_entry(),
            (_, _, Hands::Lock) => machine::entry::<MarkedAfter, [usize; 3]>(),
            (_, ..=6, _) => machine::entry::<Marked, [usize; 6]>(),
            _ => machine::entry::<Marked, [usize; 12]>(),
        };
        let (name, detail) = (*names.get(symbol)?, std::ptr::from_ref(&call.2) as usize);
        Some(Wrapping { name, families: family::OPENMP, entry, detail })
    }

    fn toggled(&self, _: u32) {}
}

/// The wrapper for calls with a fixed number of arguments. It adds a single frame, which matters
/// after a system call, when every return is mispredicted.
struct Marked;

impl Wrapper for Marked {
    #[inline(always)]
    unsafe fn wrap(mut arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        // SAFETY: `find` made the detail.
        let hands = unsafe { *(hook.detail() as *const Hands) };
        match hands {
            Hands::GnuRegion => arguments[0] = bodies::stand_in(arguments[0], 1, false),
            Hands::GnuTask => arguments[0] = bodies::stand_in(arguments[0], 1, true),
            Hands::LlvmTask => arguments[5] = bodies::stand_in(arguments[5], 2, true),
            Hands::Nothing | Hands::Lock | Hands::LlvmRegion => {}
        }
        // SAFETY: the target takes these arguments, and ignores any that are too many.
        let call = || unsafe { arguments.pass_to(hook.target()) };
        if matches!(hands, Hands::LlvmTask) { call() } else { marked(return_address, hook, call) }
    }
}

/// The wrapper for giving up a lock, which is noted when it is over. Time spent before the call
/// would be lost to every waiting thread.
struct MarkedAfter;

impl Wrapper for MarkedAfter {
    #[inline(always)]
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize {
        // SAFETY: the target takes these arguments, and ignores any that are too many.
        let result = unsafe { arguments.pass_to(hook.target()) };
        if let Some((writer, site)) = place(return_address, hook) {
            let call = Mark::now(site);
            writer.write(|| call);
            writer.write(|| call.and(Mark::RETURN_FALSE));
        }
        result
    }
}

/// # Safety
/// The arguments are those of a call to `__kmpc_fork_call`, which is the hook's target.
pub unsafe extern "C-unwind" fn fork_llvm(arguments: &mut Spread, hook: &Hook) -> usize {
    let shared = arguments.registers[1] as u32 as usize;
    arguments.registers[2] = bodies::stand_in(arguments.registers[2], 2 + shared, false);
    // SAFETY: the second argument counts those that follow the third.
    marked(arguments.return_address(), hook, || unsafe { arguments.pass_to(hook.target(), 3 + shared) })
}

#[inline(always)]
fn place(return_address: u64, hook: &Hook) -> Option<(&'static Writer, u16)> {
    // A body that ends by jumping into the runtime leaves no address in the program.
    let from = if Spread::is_return_from_body(return_address) { 0 } else { return_address };
    Writer::of_this_thread().zip(log::site(hook.key(from)))
}

#[inline(always)]
fn marked(return_address: u64, hook: &Hook, call: impl FnOnce() -> usize) -> usize {
    let Some((writer, site)) = place(return_address, hook) else { return call() };
    writer.mark(site);
    let result = call();
    writer.mark(if result as u8 == 0 { Mark::RETURN_FALSE } else { Mark::RETURN_TRUE });
    result
}
