//! Which hosts a job runs on, as users, launchers and Slurm tell it.

mod host_file;
mod host_list;
mod mpirun;
pub mod slurm;

use std::path::PathBuf;

pub use host_list::Hosts;
pub use mpirun::{Mpirun, may_leave_this_host};

#[derive(Debug, thiserror::Error)]
pub enum BadHosts {
    #[error("{entry:?} {problem}; write hosts like node1,node2 or node[01-64]")]
    Entry { entry: String, problem: &'static str },
    #[error("there are more than {} hosts, which is the limit", host_list::HOST_LIMIT)]
    TooMany,
    #[error("it names no host")]
    Empty,
    #[error(
        "{0:?} is neither a number of slots nor a setting such as slots=4; put each host on a line of its own"
    )]
    Leftover(String),
    #[error("line {line}: {cause}")]
    Line { line: usize, cause: Box<BadHosts> },
    #[error("cannot use the host file {path:?}: {cause}")]
    File { path: PathBuf, cause: String },
}
