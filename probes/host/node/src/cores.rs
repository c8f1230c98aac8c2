//! Who has had the host's cores: the job's threads, rankscope, or other processes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::Arc;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use procfs::process::{Process, Task};
use rankscope_data::{CoreSet, Cores, HostLoad, Launcher, Nanos, Rank, ThreadLoad};

use crate::cgroup::Cgroups;
use crate::from_ticks;

/// Other processes are looked for once they have had this part of one core.
const WORTH_A_NAME: f64 = 0.1;

/// Compares the host's counters with their values when it was made.
pub struct CoreWatch {
    /// Every rank on the host, with its process id.
    ranks: BTreeMap<Rank, u32>,
    since: Nanos,
    busy: BTreeMap<u32, Nanos>,
    threads: BTreeMap<i32, ThreadLoad>,
    agent: Nanos,
    throttled: BTreeMap<Rank, Nanos>,
}

impl CoreWatch {
    pub fn new(ranks: BTreeMap<Rank, u32>, now: Nanos) -> Self {
        let throttled = ranks.iter().map(|(&rank, &pid)| (rank, Cgroups::of(pid).throttled())).collect();
        Self { since: now, busy: busy(), threads: threads(&ranks), agent: agent_time(), throttled, ranks }
    }

    pub fn load(&self, now: Nanos) -> Arc<HostLoad> {
        let threads = threads(&self.ranks).into_iter().map(|(tid, thread)| {
            let (ran, queued) = self.threads.get(&tid).map_or((0, 0), |then| (then.ran, then.queued));
            ThreadLoad {
                ran: thread.ran.saturating_sub(ran),
                queued: thread.queued.saturating_sub(queued),
                ..thread
            }
        });
        let busy = busy().into_iter();
        let busy = busy.filter_map(|(core, time)| Some((core, time.saturating_sub(*self.busy.get(&core)?))));
        let mut load = HostLoad {
            nanos: now.saturating_sub(self.since),
            busy: busy.collect(),
            threads: threads.collect(),
            agent: agent_time().saturating_sub(self.agent),
            strangers: Vec::new(),
        };
        let known = load.agent + load.threads.iter().map(|thread| thread.ran).sum::<Nanos>();
        if load.busy.values().sum::<Nanos>().saturating_sub(known) as f64 > WORTH_A_NAME * load.nanos as f64 {
            load.strangers = self.strangers();
        }
        Arc::new(load)
    }

    pub fn cores(&self, rank: Rank, host: &Arc<HostLoad>) -> Option<Cores> {
        let pid = *self.ranks.get(&rank)?;
        let cgroups = Cgroups::of(pid);
        Some(Cores {
            host: host.clone(),
            allocated: cgroups.cpuset().unwrap_or_else(|| host.busy.keys().copied().collect()),
            throttled: cgroups.throttled().saturating_sub(self.throttled[&rank]),
            quota: cgroups.quota(),
            launcher: launcher(pid).unwrap_or_default(),
        })
    }

    /// A process of the idle class gives way to the job, so it is not named.
    fn strangers(&self) -> Vec<(u32, String)> {
        let processes = procfs::process::all_processes().into_iter().flatten().flatten();
        let others = processes.filter(|process| !self.threads.contains_key(&process.pid));
        let running = others
            .filter_map(|process| Some((process.stat().ok()?, process)))
            .filter(|(stat, _)| stat.state == 'R' && stat.policy != Some(nix::libc::SCHED_IDLE as u32));
        // The frontend and the other agents are this same program.
        let own = std::env::current_exe().ok();
        running
            .filter(|(_, process)| process.exe().ok() != own)
            .filter_map(|(stat, _)| {
                Some((stat.processor? as u32, format!("{} (process {})", stat.comm, stat.pid)))
            })
            .collect()
    }
}

/// procfs drops the cores' numbers, which have gaps where cores are offline.
fn busy() -> BTreeMap<u32, Nanos> {
    let text = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let core = |line: &str| {
        let (number, times) = line.strip_prefix("cpu")?.split_once(' ')?;
        let ticks: Vec<u64> = times.split_whitespace().flat_map(str::parse).collect();
        let &[user, nice, system, _idle, _io_wait, irq, soft_irq, ..] = ticks.as_slice() else { return None };
        Some((number.parse().ok()?, from_ticks(user + nice + system + irq + soft_irq)))
    };
    text.lines().filter_map(core).collect()
}

fn threads(ranks: &BTreeMap<Rank, u32>) -> BTreeMap<i32, ThreadLoad> {
    let mut threads = BTreeMap::new();
    for (&rank, &pid) in ranks {
        let tasks = Process::new(pid as i32).and_then(|process| process.tasks());
        threads.extend(
            tasks.into_iter().flatten().flatten().filter_map(|task| Some((task.tid, thread(rank, &task)?))),
        );
    }
    threads
}

fn thread(rank: Rank, task: &Task) -> Option<ThreadLoad> {
    let (times, mask) = (task.schedstat().ok()?, sched_getaffinity(Pid::from_raw(task.tid)).ok()?);
    let allowed: CoreSet =
        (0..CpuSet::count()).filter(|&core| mask.is_set(core) == Ok(true)).map(|core| core as u32).collect();
    let core = task.stat().ok()?.processor? as u32;
    Some(ThreadLoad { rank, allowed, core, ran: times.sum_exec_runtime, queued: times.run_delay })
}

fn agent_time() -> Nanos {
    Process::myself().and_then(|agent| agent.stat()).map_or(0, |stat| from_ticks(stat.utime + stat.stime))
}

/// `mpirun` inside an allocation leaves Slurm's variables too, so those come last.
fn launcher(pid: u32) -> Option<Launcher> {
    const MARKS: [(&str, Launcher); 3] = [
        ("OMPI_COMM_WORLD_RANK", Launcher::OpenMpi),
        ("MPI_LOCALRANKID", Launcher::Hydra),
        ("SLURM_STEP_ID", Launcher::Slurm),
    ];
    let environment = Process::new(pid as i32).ok()?.environ().ok()?;
    MARKS.into_iter().find(|mark| environment.contains_key(OsStr::new(mark.0))).map(|mark| mark.1)
}
