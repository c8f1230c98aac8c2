//! Attaching to jobs in every state, and leaving them as they were.

mod bad_input;
mod commands;
mod jobs;
mod loading;
mod situations;
mod slots;
mod soak;

use rankscope_tests::{Job, Mpi, Process};

/// Starts a search that goes on until it is ended.
fn attach_for_good(job: &Job, options: &[&str]) -> Process {
    let mut attach = job.folder().rankscope();
    attach.args(["attach", "--strategy", "trace", "--duration", "10min", "--output", "held.json"]);
    Process::spawn(attach.args(options).arg(job.pid().to_string()))
}

#[test]
fn a_short_soak_does_no_harm() {
    for mpi in Mpi::DEBIAN {
        soak::Plan { mpi, seed: 1, cycles: 10, kills: 4, first_kills: 1 }.run(|_| {}).assert_harmless();
    }
}
