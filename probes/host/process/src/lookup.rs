//! From a process id or a key to its job.

use std::thread::sleep;
use std::time::{Duration, Instant};

use itertools::Itertools;
use nix::unistd::geteuid;

use crate::discover::{self, Found};
use crate::library::{has_mpi, has_openmp, has_static_mpi};
use crate::table::{Process, Table};
use crate::{Job, JobKey, describe, identity, proc, user_name};

/// A job that is not complete is waited for while its newest process is younger than this,
const SETTLING: Duration = Duration::from_secs(2);
/// a launcher without a job while it is younger than this,
const LAUNCHING: Duration = Duration::from_secs(5);
/// and neither for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(8);

/// Why a process id leads to no job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no process {pid}; it may have ended. `rankscope ps` lists your jobs")]
    Gone { pid: u32 },
    #[error("process {pid} belongs to the user {user}; run rankscope as that user or as root")]
    OtherUser { pid: u32, user: String },
    #[error("{thread} is a thread; give its process, {pid}")]
    Thread { thread: u32, pid: u32 },
    #[error("process {pid} is not part of an MPI or OpenMP job; `rankscope ps` lists your jobs")]
    NotAJob { pid: u32 },
    #[error("process {pid} has started {} jobs; give one of their processes: {}", jobs.len(), jobs.iter().take(10).join(", "))]
    Several { pid: u32, jobs: Vec<u32> },
}

/// The job that a launcher, a rank or a script around either belongs to. A job that is still
/// starting is waited for. That of a launcher whose ranks are all elsewhere has no ranks.
pub fn job_of(pid: u32) -> Result<Job, Error> {
    job_within(pid, LONGEST_WAIT)
}

/// As [`job_of`], for a caller that asks again: nothing is waited for.
pub fn job_so_far(pid: u32) -> Result<Job, Error> {
    job_within(pid, Duration::ZERO)
}

/// The part of a job that runs on this host. Of several in one Slurm job, the largest.
pub fn find(key: &JobKey) -> Option<Job> {
    let table = Table::read();
    let found = match key {
        JobKey::Process { pid, .. } => {
            discover::lone(&table, table.get(*pid)?, is_parallel).filter(|job| job.key == *key)
        }
        JobKey::Slurm(wanted) => {
            let is_inside =
                |process: &Process| identity::slurm_id(process).is_some_and(|id| wanted.contains(id));
            let inside = table.all().filter(|process| is_inside(process));
            let lone = inside.filter_map(|process| discover::lone(&table, process, is_parallel));
            let jobs = discover::launched(&table)
                .into_iter()
                .filter(|job| job.ranks.values().any(|rank| is_inside(rank)));
            jobs.chain(lone).max_by_key(|job| (job.size, job.ranks.values().any(|rank| rank.has_threads)))
        }
        _ => discover::launched(&table).into_iter().find(|job| job.key == *key),
    };
    describe::job(found?)
}

/// This user's MPI jobs on this host, and OpenMP programs that have started threads; for root,
/// everyone's.
pub fn jobs() -> Vec<Job> {
    let table = Table::read();
    let mut jobs = discover::launched(&table);
    jobs.extend(discover::elsewhere(&table, &jobs));
    let threaded = table.all().filter(|process| process.has_threads);
    jobs.extend(
        threaded.filter_map(|process| discover::lone(&table, process, |it| has_mpi(it) || has_openmp(it))),
    );
    jobs.into_iter().filter_map(describe::job).collect()
}

fn is_parallel(process: &Process) -> bool {
    has_mpi(process) || has_openmp(process) || has_static_mpi(process)
}

fn job_within(pid: u32, patience: Duration) -> Result<Job, Error> {
    let asked = Instant::now();
    loop {
        check_process(pid)?;
        let table = Table::read();
        let process = table.get(pid).ok_or(Error::NotAJob { pid })?;
        let mut jobs = around(&table, process);
        let is_younger = |process: &Process, limit| proc::age(process.start_ticks) < limit;
        let is_starting = match &jobs[..] {
            [] => {
                is_younger(process, SETTLING)
                    || discover::launcher_under(&table, pid).is_some_and(|it| is_younger(it, LAUNCHING))
            }
            [job] => {
                let launcher =
                    job.launcher.and_then(|launcher| discover::launcher_under(&table, launcher.pid));
                !job.is_complete && job.processes().chain(launcher).any(|it| is_younger(it, SETTLING))
            }
            _ => {
                let name =
                    |job: &Found| job.processes().map(|process| process.pid).find(|&other| other != pid);
                return Err(Error::Several { pid, jobs: jobs.iter().filter_map(name).collect() });
            }
        };
        if !is_starting || asked.elapsed() >= patience {
            return jobs.pop().and_then(describe::job).ok_or(Error::NotAJob { pid });
        }
        sleep(Duration::from_millis(20));
    }
}

fn check_process(pid: u32) -> Result<(), Error> {
    let status = proc::status(pid).ok().filter(|status| !status.state.starts_with(['Z', 'X']));
    let status = status.ok_or(Error::Gone { pid })?;
    if status.tgid as u32 != pid {
        return Err(Error::Thread { thread: pid, pid: status.tgid as u32 });
    }
    if !geteuid().is_root() && status.ruid != geteuid().as_raw() {
        return Err(Error::OtherUser { pid, user: user_name(status.ruid) });
    }
    Ok(())
}

/// The jobs that a process may stand for. A job that it has launched comes before the process
/// itself, because a driver script may well have an OpenMP library loaded.
fn around<'a>(table: &'a Table, process: &'a Process) -> Vec<Found<'a>> {
    let mut jobs = discover::launched(table);
    jobs.extend(discover::elsewhere(table, &jobs));
    if let Some(own) = jobs.iter().position(|job| job.ranks.values().any(|rank| rank.pid == process.pid)) {
        return vec![jobs.swap_remove(own)];
    }
    let (below, others): (Vec<_>, Vec<_>) =
        jobs.into_iter().partition(|job| job.processes().any(|member| table.is_under(member, process.pid)));
    if !below.is_empty() {
        return below;
    }
    if let Some(role) = identity::role(table, process) {
        return others.into_iter().filter(|job| job.key == role.key).collect();
    }
    let lone = |process| discover::lone(table, process, is_parallel);
    // A fork stands for the process that it is a copy of.
    let original = std::iter::once(process).chain(table.ancestors(process)).find(|it| !it.is_fork);
    match lone(process).or_else(|| lone(original?)) {
        Some(own) => vec![own],
        None => table.under(process.pid).filter_map(lone).collect(),
    }
}
