//! Each way a load can fail.

use std::io;
use std::time::Duration;

use rankscope_process::Refusal;

/// Why a library was not loaded. The messages name no rank, so that those of many ranks merge.
#[derive(Debug, thiserror::Error)]
pub enum InjectError {
    #[error("the process has ended")]
    Ended,
    #[error("the process is stopped; continue it with `kill -CONT` and attach again")]
    Stopped,
    #[error("ptrace of the process is refused because {0}; {fix}", fix = .0.fix())]
    Refused(Refusal),
    #[error("the process is traced by {name} (process {pid}); detach that and attach again")]
    Traced { name: String, pid: u32 },
    #[error("another rankscope is still loading its probe into the process; attach again later")]
    Contended,
    #[error(
        "the process has no MPI service thread, the only kind that is safe to borrow; \
         start the job with `rankscope run`"
    )]
    NoSafeThread,
    #[error("MPI's service thread in the process was never idle; attach again, or use `rankscope run`")]
    NeverIdle,
    #[error("the process stays inside the dynamic loader; attach again later, or use `rankscope run`")]
    LoaderBusy,
    #[error("the process's C library offers no dlopen; start the job with `rankscope run`")]
    NoDlopen,
    #[error("the process cannot see itself in /proc; mount /proc in its container, or use `rankscope run`")]
    NoProc,
    #[error("the process's libraries leave no room for the loading routine; use `rankscope run`")]
    NoRoom,
    #[error("the processor lacks the XSAVE instruction; start the job with `rankscope run`")]
    NoXsave,
    #[error(
        "MPI's service thread has less than the {needed} KiB of free stack that loading takes; \
         raise the job's `ulimit -s`, or use `rankscope run`"
    )]
    SmallStack { needed: u64 },
    #[error("the process may not write a file of {needed} KiB; raise the job's `ulimit -f`")]
    FileSizeLimit { needed: u64 },
    #[error("the process has no free file descriptor; raise the job's `ulimit -n`")]
    NoDescriptor,
    #[error("the process could not keep the library in memory: {0}")]
    MemoryFile(io::Error),
    #[error("the process's dynamic loader refused the library: {0}")]
    Dlopen(String),
    #[error("loading has begun but not finished, and completes when the process next runs; attach again")]
    Unfinished,
    #[error("the process could not be examined: {0}")]
    Io(#[from] io::Error),
}

impl InjectError {
    /// For how long it is worth trying again.
    pub(crate) fn patience(&self) -> Duration {
        Duration::from_millis(match self {
            // MPI_Init may be about to start the thread; a tracer may be taking only a glance;
            // a library or a thread may have gone while it was read.
            Self::NoSafeThread | Self::Traced { .. } | Self::Io(_) => 300,
            Self::NeverIdle | Self::LoaderBusy => 3_000,
            Self::Contended => 10_000,
            _ => 0,
        })
    }
}

impl From<nix::Error> for InjectError {
    fn from(errno: nix::Error) -> Self {
        Self::Io(errno.into())
    }
}
