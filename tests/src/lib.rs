//! The harness of the end-to-end tests and benchmarks. See `tests/README.md`.
//!
//! Whatever goes wrong here panics with all that is known, so that a test needs no error handling.

#![forbid(unsafe_code)]

pub mod beds;
mod case;
mod folder;
mod job;
mod launch;
mod mpi;
pub mod paths;
mod process;
mod program;
mod table;
mod terminal;
mod tool;
mod turn;

pub use case::{Case, Statement};
pub use folder::{Folder, User};
pub use job::Job;
pub use launch::Launch;
pub use mpi::Mpi;
pub use process::{Output, Process, wait_until};
pub use program::{OpenMp, Program};
pub use table::{Row, Table, median};
pub use terminal::Terminal;
pub use tool::Measured;
pub use turn::Turn;
