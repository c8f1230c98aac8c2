//! Finds jobs and their ranks, and what the machine allows.

mod job;
mod key;

pub use job::{Job, RankProcess};
pub use key::{JobKey, SlurmId};

/// Why a process id leads to no job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("process {pid} is not part of an MPI or OpenMP job; `rankscope ps` lists your jobs")]
    NotAJob { pid: u32 },
}

/// The job that a launcher, a rank or a script around either belongs to.
pub fn job_of(pid: u32) -> Result<Job, Error> {
    Err(Error::NotAJob { pid })
}

/// The part of a job that runs on this host.
pub fn find(key: &JobKey) -> Option<Job> {
    jobs().into_iter().find(|job| match key {
        JobKey::Slurm(wanted) => job.slurm.is_some_and(|id| wanted.contains(id)),
        _ => job.key == *key,
    })
}

/// This user's jobs on this host.
pub fn jobs() -> Vec<Job> {
    Vec::new()
}
