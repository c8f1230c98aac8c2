//! On which hosts a job runs, and how agents get there.

use rankscope_process::{Error, Job, JobKey};
use rankscope_tree::Launcher;
use rankscope_tree::cluster::slurm::{self, Allocation, JobName};
use rankscope_tree::cluster::{Hosts, Mpirun};

#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    /// Absent for ranks that announced themselves and have ended since.
    pub key: Option<JobKey>,
    /// The job as this host sees it.
    pub here: Option<Job>,
    /// Empty if all ranks are here, or if nothing says where the others are.
    pub hosts: Hosts,
    pub launcher: Launcher,
}

impl Whereabouts {
    pub fn of_slurm_job(name: &JobName) -> anyhow::Result<Self> {
        Ok(Self::of_allocation(slurm::locate(name)?))
    }

    /// Of the job that a launcher, a rank or a script around either belongs to. `job` is what
    /// this host knows of it.
    pub fn of_process(pid: u32, job: Result<Job, Error>) -> anyhow::Result<Self> {
        // Only Slurm knows which step an srun has started elsewhere.
        let is_unknown = match &job {
            Ok(job) => job.ranks.is_empty() && matches!(job.key, JobKey::Slurm(_)),
            Err(error) => matches!(error, Error::NotAJob { .. }),
        };
        if is_unknown && let Some(step) = slurm::step_started_by(pid)? {
            return Ok(Self::of_allocation(step));
        }
        Ok(Self::of_job(job?))
    }

    pub fn of_job(job: Job) -> Self {
        let mut found = Self { key: Some(job.key.clone()), ..Self::default() };
        if job.ranks.is_empty() || job.ranks.len() < job.size as usize {
            let step = if let JobKey::Slurm(id) = job.key { id.step } else { None };
            if let Some(allocation) = job.slurm.and_then(|id| slurm::find(id.job, step).ok()) {
                (found.hosts, found.launcher) = (allocation.hosts, Launcher::Slurm { job: allocation.job });
            } else if let Some(mpirun) = mpirun_of(&job) {
                found.hosts = mpirun.hosts().unwrap_or_default();
                found.launcher = mpirun.remote_shell().unwrap_or_default();
            }
        }
        Self { here: Some(job), ..found }
    }

    fn of_allocation(Allocation { job, step, hosts }: Allocation) -> Self {
        let key = JobKey::slurm(job, step);
        Self { here: rankscope_process::find(&key), key: Some(key), hosts, launcher: Launcher::Slurm { job } }
    }
}

fn mpirun_of(job: &Job) -> Option<Mpirun> {
    job.launcher.and_then(Mpirun::of).or_else(|| Mpirun::above(job.ranks.first()?.pid))
}
