//! Finds jobs among the processes in `/proc`.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};
use std::{fs, iter};

use nix::unistd::geteuid;
use procfs::process::Stat;
use rankscope_data::Rank;

use crate::identity::{self, MPI_LIBRARIES, OPENMP_LIBRARIES, Role};
use crate::{Job, JobKey, RankProcess, describe, proc, user_name};

/// A launcher younger than this may still be starting its ranks.
const STARTING: Duration = Duration::from_secs(5);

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
    #[error(
        "process {pid} has started {count} jobs; give a process of one of them, as `rankscope ps` lists them"
    )]
    Several { pid: u32, count: usize },
}

/// The live processes that this user may look into.
struct Processes(BTreeMap<u32, Stat>);

/// A job's ranks on this host, before it is described.
struct Found {
    size: u32,
    ranks: BTreeMap<Rank, u32>,
    /// Whether some rank has loaded MPI, which a wrapper script never does.
    loaded: bool,
}

impl Processes {
    fn read() -> Self {
        let me = geteuid();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let stats = entries.filter_map(|entry| {
            let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
            (me.is_root() || entry.metadata().ok()?.uid() == me.as_raw()).then_some(())?;
            Some((pid, proc::stat(pid).ok().filter(|stat| stat.vsize > 0)?))
        });
        Self(stats.collect())
    }

    fn ancestors(&self, pid: u32) -> impl Iterator<Item = &Stat> {
        iter::successors(self.0.get(&pid), |stat| self.0.get(&(stat.ppid as u32))).skip(1).take(self.0.len())
    }

    fn descends(&self, pid: u32, from: u32) -> bool {
        pid == from || self.ancestors(pid).any(|ancestor| ancestor.pid as u32 == from)
    }

    fn role(&self, pid: u32) -> Option<Role> {
        self.0.get(&pid).filter(|stat| !identity::is_infrastructure(stat))?;
        identity::role(&identity::environment(pid), self.ancestors(pid))
    }

    /// A rank's wrappers and children all have its variables. The rank is the outermost one with
    /// MPI loaded; failing that, as with a static MPI, one with threads, or else the innermost.
    fn launched(&self) -> BTreeMap<JobKey, Found> {
        let mut best: BTreeMap<(JobKey, Rank), (_, u32, u32)> = BTreeMap::new();
        for (&pid, stat) in &self.0 {
            let Some(Role { key, rank, size }) = self.role(pid) else { continue };
            let (loaded, depth) =
                (identity::has_mapped(pid, MPI_LIBRARIES), self.ancestors(pid).count() as isize);
            let threaded = stat.num_threads > 1;
            let fitness = (loaded, threaded, if loaded || threaded { -depth } else { depth });
            let kept = best.entry((key, rank)).or_insert((fitness, pid, size));
            *kept = (fitness, pid, size).max(*kept);
        }
        let mut jobs: BTreeMap<JobKey, Found> = BTreeMap::new();
        for ((key, rank), ((loaded, threaded, _), pid, size)) in best {
            // Slurm gives every task a rank, a login shell too.
            if loaded || threaded || !matches!(key, JobKey::Slurm(_)) {
                let job = jobs.entry(key).or_insert(Found { size, ranks: BTreeMap::new(), loaded });
                job.ranks.insert(rank, pid);
                job.loaded |= loaded || threaded;
            }
        }
        jobs
    }

    /// An MPI singleton or an OpenMP program.
    fn lone(&self, pid: u32, libraries: &[&[&str]]) -> Option<(JobKey, Found)> {
        let stat = self.0.get(&pid).filter(|stat| !identity::is_infrastructure(stat))?;
        let fits = |pid| libraries.iter().any(|names| identity::has_mapped(pid, names));
        let forked =
            self.0.contains_key(&(stat.ppid as u32)) && stat.num_threads == 1 && fits(stat.ppid as u32);
        let host = nix::unistd::gethostname().ok()?.to_string_lossy().into_owned();
        let key = JobKey::Process { host, pid, start_ticks: stat.starttime };
        (fits(pid) && !forked && self.role(pid).is_none())
            .then(|| (key, Found { size: 1, ranks: [(0, pid)].into(), loaded: true }))
    }

    fn describe(&self, key: JobKey, found: Found) -> Option<Job> {
        let lowest = *found.ranks.values().next()?;
        let process = |(rank, pid)| Some(RankProcess { rank, pid, start_ticks: self.0.get(&pid)?.starttime });
        let launcher =
            self.ancestors(lowest).find(|stat| identity::is_launcher(stat)).map(|stat| stat.pid as u32);
        Some(describe::job(
            key,
            found.size,
            found.ranks.into_iter().filter_map(process).collect(),
            launcher,
            lowest,
        ))
    }

    /// The jobs that the process is part of, or has started.
    fn around(&self, pid: u32) -> Vec<(JobKey, Found)> {
        let own = self.role(pid).map(|role| role.key);
        let (mine, others): (Vec<_>, Vec<_>) =
            self.launched().into_iter().partition(|(key, _)| Some(key) == own.as_ref());
        let below: Vec<_> = others
            .into_iter()
            .filter(|(_, found)| found.ranks.values().any(|&rank| self.descends(rank, pid)))
            .collect();
        if !mine.is_empty() || !below.is_empty() {
            return if mine.is_empty() { below } else { mine };
        }
        let lone = |pid| self.lone(pid, &[MPI_LIBRARIES, OPENMP_LIBRARIES]);
        let inside = || {
            self.0
                .keys()
                .filter(|&&other| self.descends(other, pid))
                .filter_map(|&other| lone(other))
                .collect()
        };
        lone(pid).map_or_else(inside, |job| vec![job])
    }

    fn launcher_at(&self, pid: u32) -> Option<&Stat> {
        self.0.values().find(|stat| identity::is_launcher(stat) && self.descends(stat.pid as u32, pid))
    }
}

/// The job that a launcher, a rank or a script around either belongs to. For a launcher whose
/// ranks are all elsewhere, the job has no ranks, and a key only if the launcher reveals one.
pub fn job_of(pid: u32) -> Result<Job, Error> {
    job_within(pid, STARTING / 2)
}

/// As [`job_of`], for a caller that asks again: a launcher's first ranks are not waited for.
pub fn job_so_far(pid: u32) -> Result<Job, Error> {
    job_within(pid, Duration::ZERO)
}

fn job_within(pid: u32, patience: Duration) -> Result<Job, Error> {
    let status = proc::status(pid)
        .ok()
        .filter(|status| status.vmsize.is_some() || pid > 0 && status.state.starts_with(['S', 'I']))
        .ok_or(Error::Gone { pid })?;
    if status.tgid as u32 != pid {
        return Err(Error::Thread { thread: pid, pid: status.tgid as u32 });
    }
    if !geteuid().is_root() && status.ruid != geteuid().as_raw() {
        return Err(Error::OtherUser { pid, user: user_name(status.ruid) });
    }
    let asked = Instant::now();
    loop {
        let processes = Processes::read();
        let mut jobs = processes.around(pid);
        let launcher = processes.launcher_at(pid);
        let young = launcher.is_some_and(|stat| crate::job::age(stat.starttime) < STARTING)
            && asked.elapsed() < patience;
        let whole = |found: &Found| found.loaded && found.ranks.len() == found.size as usize;
        match jobs.len() {
            0 | 1 if young && !jobs.first().is_some_and(|(_, found)| whole(found)) => {
                std::thread::sleep(Duration::from_millis(20))
            }
            0 | 1 => {
                let here = jobs.pop().and_then(|(key, found)| processes.describe(key, found));
                return here.or_else(|| elsewhere(&processes, launcher?)).ok_or(Error::NotAJob { pid });
            }
            count => return Err(Error::Several { pid, count }),
        }
    }
}

/// The job of a launcher that has no rank on this host.
fn elsewhere(processes: &Processes, launcher: &Stat) -> Option<Job> {
    let pid = launcher.pid as u32;
    let mut children = processes.0.values().filter(|stat| processes.descends(stat.pid as u32, pid));
    let hydra =
        children.clone().find_map(identity::control_port).map(|control_port| JobKey::Hydra { control_port });
    let slurm = || identity::slurm_id(&identity::environment(pid)).map(|id| JobKey::slurm(id.job, None));
    let key = hydra.or_else(|| children.find_map(identity::daemon_key)).or_else(slurm)?;
    Some(describe::job(key, 0, Vec::new(), Some(pid), pid))
}

/// The part of a job that runs on this host.
pub fn find(key: &JobKey) -> Option<Job> {
    let processes = Processes::read();
    if let JobKey::Process { pid, .. } = key {
        let (own, found) =
            processes.lone(*pid, &[MPI_LIBRARIES, OPENMP_LIBRARIES]).filter(|(own, _)| own == key)?;
        return processes.describe(own, found);
    }
    let fits = |(own, found): &(JobKey, Found)| match key {
        JobKey::Slurm(wanted) => {
            let ids = found.ranks.values().filter_map(|&pid| identity::slurm_id(&identity::environment(pid)));
            ids.take(1).any(|id| wanted.contains(id))
        }
        _ => key.names(own),
    };
    let (key, found) =
        processes.launched().into_iter().filter(fits).max_by_key(|(_, found)| (found.loaded, found.size))?;
    processes.describe(key, found)
}

/// This user's MPI jobs on this host; for root, everyone's.
pub fn jobs() -> Vec<Job> {
    let processes = Processes::read();
    let threaded = processes.0.iter().filter(|(_, stat)| stat.num_threads > 1);
    let singletons = threaded.filter_map(|(&pid, _)| processes.lone(pid, &[MPI_LIBRARIES]));
    processes
        .launched()
        .into_iter()
        .chain(singletons)
        .filter_map(|(key, found)| processes.describe(key, found))
        .collect()
}
