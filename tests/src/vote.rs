//! Keeps a moment's load on the machine, which changes what a program really loses, from failing a test.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    /// Set while a job's end and result are checked, and so left set if they were wrong.
    pub(crate) static JOB_IN_DOUBT: Cell<bool> = const { Cell::new(false) };
    static VOTING: Cell<bool> = const { Cell::new(false) };
}

/// One wrong measurement is outvoted by two right ones in a row, except under `make accuracy`.
/// Harm to the job never is.
pub fn by_vote<T>(measure: impl Fn() -> T) -> T {
    if std::env::var_os("SINGLE_RUNS").is_some() || VOTING.replace(true) {
        return measure();
    }
    let result = catch_unwind(AssertUnwindSafe(&measure)).unwrap_or_else(|panic| {
        if JOB_IN_DOUBT.get() {
            resume_unwind(panic);
        }
        eprintln!("measuring twice more");
        measure();
        measure()
    });
    VOTING.set(false);
    result
}
