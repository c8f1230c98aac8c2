//! The engine, and the limits within which it runs a script.

use std::cell::RefCell;
use std::sync::LazyLock;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rhai::packages::{self, Package};
use rhai::{Dynamic, Engine, EvalAltResult, EvalContext};

use crate::api::{self, declarations::Declarations};
use crate::settings::Constants;

pub type Outcome<T> = Result<T, Box<EvalAltResult>>;

pub const LONGEST_STRING: usize = 64 << 10;
pub const MOST_VALUES: usize = 10_000;
pub const DEEPEST_CALLS: usize = 32;
/// For one call of the script: of `next`, or of a closure with one rank or one subject.
const MOST_OPERATIONS: u64 = 500_000;
/// These two are for all the calls of one run.
const MOST_CPU_MILLISECONDS: i64 = 500;
const MOST_MEBIBYTES: i64 = 64;
const MOST_PRINTED_LINES: usize = 100;
const OPERATIONS_BETWEEN_CHECKS: u32 = 256;
/// Dropping a chain of closures recurses as deeply as the chain is long.
const STACK: usize = 256 << 20;

/// One for the whole process, however many agents that holds.
pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut engine = parser();
    // The language's core package is left out: it has `sleep` and `exit`.
    packages::ArithmeticPackage::new().register_into_engine(&mut engine);
    packages::BasicArrayPackage::new().register_into_engine(&mut engine);
    packages::BasicFnPackage::new().register_into_engine(&mut engine);
    packages::BasicIteratorPackage::new().register_into_engine(&mut engine);
    packages::BasicMapPackage::new().register_into_engine(&mut engine);
    packages::BasicMathPackage::new().register_into_engine(&mut engine);
    packages::BasicStringPackage::new().register_into_engine(&mut engine);
    packages::LogicPackage::new().register_into_engine(&mut engine);
    packages::MoreStringPackage::new().register_into_engine(&mut engine);
    api::register(&mut engine);
    engine.set_strict_variables(true).set_fail_on_invalid_map_property(true);
    engine.set_max_call_levels(DEEPEST_CALLS).set_max_string_size(LONGEST_STRING);
    engine.set_max_array_size(MOST_VALUES).set_max_map_size(MOST_VALUES);
    engine.on_print(print).on_debug(|text, _, _| print(text)).on_progress(exceeded);
    engine.on_var(|name, _, context| Ok(variable(name, &context)));
    engine
});

/// An engine that knows the syntax and no more.
pub fn parser() -> Engine {
    let mut engine = Engine::new_raw();
    engine.disable_symbol("eval").set_max_expr_depths(64, 64);
    // Threads that share an engine would queue for its table of strings.
    engine.set_max_strings_interned(0);
    engine
}

/// What one run of a script is given, and what it leaves behind.
#[derive(Default)]
pub struct Run {
    constants: Constants,
    pub declarations: Declarations,
    pub printed: Vec<String>,
    /// Once set, closures cannot change what they have captured, and so cannot count their calls.
    pub frozen: bool,
    operations: u32,
}

thread_local! {
    pub static RUN: RefCell<Run> = RefCell::default();
}

/// Does the work on a thread of its own, so that the kernel's accounts of that thread say how
/// much time and memory the script has taken.
pub fn run<T: Send>(constants: &Constants, work: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    LazyLock::force(&ENGINE);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || {
            RUN.set(Run { constants: constants.clone(), ..Run::default() });
            let outcome = work();
            drop(RUN.take());
            outcome
        });
        let thread = thread.map_err(|error| format!("cannot start a thread for the script: {error}"))?;
        thread.join().unwrap_or_else(|_| Err("the script engine failed".into()))
    })
}

fn print(text: &str) {
    RUN.with_borrow_mut(|run| {
        if run.printed.len() < MOST_PRINTED_LINES {
            run.printed.push(text.to_owned());
        }
    });
}

/// Makes top-level constants, as `--set` left them, visible in every function.
fn variable(name: &str, context: &EvalContext) -> Option<Dynamic> {
    RUN.with_borrow(|run| match context.scope().get(name) {
        Some(local) if run.frozen && local.is_shared() => Some(local.flatten_clone()),
        Some(local) if !local.is_read_only() || context.call_level() > 1 => None,
        _ => run.constants.get(name).cloned(),
    })
}

/// Why the script must stop, if it must.
fn exceeded(operations: u64) -> Option<Dynamic> {
    if operations > MOST_OPERATIONS {
        return Some(format!("stopped after {MOST_OPERATIONS} operations; is a loop endless?").into());
    }
    let all_operations = RUN.with_borrow_mut(|run| {
        run.operations += 1;
        run.operations
    });
    if !all_operations.is_multiple_of(OPERATIONS_BETWEEN_CHECKS) {
        return None;
    }
    let usage = getrusage(UsageWho::RUSAGE_THREAD).ok()?;
    if usage.minor_page_faults() * 4096 > MOST_MEBIBYTES << 20 {
        return Some(format!("stopped after taking {MOST_MEBIBYTES} MiB of memory").into());
    }
    let cpu = (usage.user_time() + usage.system_time()).num_milliseconds();
    (cpu > MOST_CPU_MILLISECONDS)
        .then(|| format!("stopped after {MOST_CPU_MILLISECONDS} ms of CPU time").into())
}
