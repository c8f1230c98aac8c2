//! Groups a host's processes into jobs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rankscope_data::Rank;

use crate::JobKey;
use crate::identity::{self, DAEMONS, LAUNCHERS, Role};
use crate::library::{has_mpi, has_openmp, has_static_mpi};
use crate::table::{Process, Table};

/// Programs that start a rank and stay. A preloaded tool can bring MPI into them.
const WRAPPERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "time", "timeout", "unshare", "strace", "perf", "gdb",
];

/// A job's processes on this host.
pub struct Found<'a> {
    pub key: JobKey,
    pub size: u32,
    pub ranks: BTreeMap<Rank, &'a Process>,
    pub launcher: Option<&'a Process>,
    /// Whether every rank that belongs here is here, and has its MPI or OpenMP library.
    pub is_complete: bool,
}

impl Found<'_> {
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.launcher.into_iter().chain(self.ranks.values().copied())
    }
}

/// The jobs that a launcher started, with ranks on this host.
pub fn launched(table: &Table) -> Vec<Found<'_>> {
    let mut claims: BTreeMap<(JobKey, Rank), (Role, Vec<&Process>)> = BTreeMap::new();
    for process in table.all().filter(|process| !process.is_fork && !identity::is_infrastructure(process)) {
        if let Some(role) = identity::role(table, process) {
            claims.entry((role.key.clone(), role.rank)).or_insert((role, Vec::new())).1.push(process);
        }
    }
    let mut jobs: BTreeMap<JobKey, (Found, u32)> = BTreeMap::new();
    for (Role { key, rank, size, ranks_here }, claimants) in claims.into_values() {
        let certain = rank_among(&claimants);
        // Slurm numbers the tasks of any step. Under an MPI launcher, MPI may yet be loaded.
        let likely = || likeliest(table, &claimants).filter(|_| !matches!(key, JobKey::Slurm(_)));
        let Some(process) = certain.or_else(likely) else { continue };
        let launcher = table.ancestors(process).find(|above| above.is_named(LAUNCHERS));
        let new = Found { key: key.clone(), size, ranks: BTreeMap::new(), launcher, is_complete: false };
        let (job, certain_ranks) = jobs.entry(key).or_insert((new, 0));
        job.ranks.insert(rank, process);
        *certain_ranks += u32::from(certain.is_some());
        job.is_complete = *certain_ranks >= ranks_here.unwrap_or(size);
    }
    jobs.into_values().map(|(job, _)| job).collect()
}

/// A rank's wrappers and children all have its variables. The rank is the first that has MPI, and
/// that has threads if any has, since `MPI_Init` usually starts some.
fn rank_among<'a>(claimants: &[&'a Process]) -> Option<&'a Process> {
    [has_mpi, has_static_mpi, has_openmp].into_iter().find_map(|has| {
        let fitting = claimants.iter().copied().filter(|process| !process.is_named(WRAPPERS) && has(process));
        fitting.min_by_key(|process| (!process.has_threads, process.start_ticks, process.pid))
    })
}

/// The outermost program that is no wrapper.
fn likeliest<'a>(table: &Table, claimants: &[&'a Process]) -> Option<&'a Process> {
    let fitness =
        |process: &&Process| (!process.is_named(WRAPPERS), Reverse(table.ancestors(process).count()));
    claimants.iter().copied().max_by_key(fitness)
}

/// The process as a job of its own, if it is an MPI singleton or an OpenMP program.
pub fn lone<'a>(table: &Table, process: &'a Process, is_parallel: fn(&Process) -> bool) -> Option<Found<'a>> {
    let is_copy = || process.is_fork && table.ancestors(process).next().is_some_and(is_parallel);
    let is_other = identity::is_infrastructure(process) || process.is_named(WRAPPERS);
    if is_other || !is_parallel(process) || is_copy() || identity::role(table, process).is_some() {
        return None;
    }
    let host = nix::unistd::gethostname().ok()?.to_string_lossy().into_owned();
    let key = JobKey::Process { host, pid: process.pid, start_ticks: process.start_ticks };
    Some(Found { key, size: 1, ranks: [(0, process)].into(), launcher: None, is_complete: true })
}

/// The jobs of launchers here that have none of the `known` jobs' ranks here.
pub fn elsewhere<'a>(table: &'a Table, known: &[Found]) -> Vec<Found<'a>> {
    let is_known = |launcher: &Process| {
        known.iter().flat_map(Found::processes).any(|process| table.is_under(process, launcher.pid))
    };
    // A launcher may run another: Intel's mpirun is a script, and any may start daemons with srun.
    let is_outermost = |launcher: &Process| !table.ancestors(launcher).any(|above| above.is_named(LAUNCHERS));
    let launchers = table.all().filter(|process| process.is_named(LAUNCHERS) && !process.is_named(&["srun"]));
    let jobs =
        launchers.filter(|launcher| is_outermost(launcher) && !is_known(launcher)).filter_map(|launcher| {
            let by_daemon =
                table.under(launcher.pid).find_map(|process| identity::daemon_key(process.command()));
            let key = by_daemon.or_else(|| Some(JobKey::slurm(identity::slurm_id(launcher)?.job, None)))?;
            Some(Found { key, size: 0, ranks: BTreeMap::new(), launcher: Some(launcher), is_complete: false })
        });
    jobs.collect()
}

/// Whether the process has started something that may be about to start ranks on this host.
pub fn launcher_under(table: &Table, pid: u32) -> Option<&Process> {
    let launchers =
        table.under(pid).filter(|process| process.is_named(LAUNCHERS) || process.is_named(DAEMONS));
    launchers.max_by_key(|process| process.start_ticks)
}
