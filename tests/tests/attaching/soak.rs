//! Attaches to one job over and over, kills rankscope at random instants, and watches for harm.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{MMapPath, Process as Proc};
use rankscope_report::Report;
use rankscope_tests::{Job, Mpi, Process, wait_until};

use crate::slots::{BRIEFLY, Slots, busy};

const REPORT: &str = "soak.json";

pub struct Plan {
    pub mpi: Mpi,
    pub seed: u64,
    pub cycles: u32,
    pub kills: u32,
    /// Kills that each go to a new job, so that they can hit the loading of the probe.
    pub first_kills: u32,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub cycles: u32,
    pub frontend_kills: u32,
    pub agent_kills: u32,
    pub kills_with_probe_on: u32,
    /// The longest time from a kill until every rank's probe was off.
    pub slowest_release: Duration,
    /// The most that a rank's private memory grew after the first cycles.
    pub growth_kib: u64,
    /// Whatever must not happen, and did.
    pub faults: Vec<String>,
}

impl Plan {
    /// Panics if a job crashes, hangs or computes a wrong result.
    pub fn run(&self, mut progress: impl FnMut(&Tally)) -> Tally {
        let (mut random, mut tally) = (fastrand::Rng::with_seed(self.seed), Tally::default());
        let subject = Subject::start(self);
        let mut length = subject.cycle(&mut tally);
        subject.cycle(&mut tally);
        let before = subject.footprints();
        let mut steps = [vec![false; self.cycles as usize - 2], vec![true; self.kills as usize]].concat();
        random.shuffle(&mut steps);
        for is_kill in steps {
            if is_kill {
                subject.kill(length, &mut random, &mut tally);
            } else {
                length = subject.cycle(&mut tally);
            }
            progress(&tally);
        }
        for (before, after) in before.iter().zip(subject.footprints()) {
            tally.growth_kib = tally.growth_kib.max(after.private_kib.saturating_sub(before.private_kib));
            if after.holdings != before.holdings {
                tally.faults.push(format!("a rank went from {:?} to {:?}", before.holdings, after.holdings));
            }
        }
        subject.job.finish();

        for _ in 0..self.first_kills {
            let subject = Subject::start(self);
            subject.kill(length, &mut random, &mut tally);
            subject.cycle(&mut tally);
            subject.job.finish();
            progress(&tally);
        }
        tally
    }
}

struct Subject {
    job: Job,
    ranks: Vec<i32>,
    slots: Slots,
}

impl Subject {
    fn start(plan: &Plan) -> Self {
        let job = busy(plan.mpi, 2, "bursts").sleeping().start();
        Self { slots: Slots::of(&job), ranks: job.rank_pids(), job }
    }

    fn probe_is_on(&self) -> bool {
        self.slots.patched() > 0
    }

    fn attach(&self) -> Process {
        let mut command = self.job.folder().rankscope();
        command.args(["attach", "--output", REPORT]).args(BRIEFLY).env("TMPDIR", self.job.folder().path());
        Process::spawn(command.arg(self.job.pid().to_string()))
    }

    fn cycle(&self, tally: &mut Tally) -> Duration {
        let began = Instant::now();
        let output = self.attach().wait();
        let length = began.elapsed();
        tally.cycles += 1;
        let report = self.job.folder().path().join(REPORT);
        let entered = Report::read(&report).map_or(0, |report| report.coverage.entered_ranks.len());
        if !output.status.success() || entered != self.ranks.len() as u64 {
            tally.faults.push(format!("cycle {} did not probe every rank: {output}", tally.cycles));
        }
        let _ = fs::remove_file(report);
        wait_until("the probe is off after a detach", || !self.probe_is_on());
        length
    }

    fn kill(&self, cycle: Duration, random: &mut fastrand::Rng, tally: &mut Tally) {
        let folder = self.job.folder();
        let files = self.files();
        let mut frontend = self.attach();
        // The probe is on for a small part of a cycle, so half of the kills aim at it.
        if random.bool() {
            wait_until("the probe is on", || self.probe_is_on() || !frontend.is_running());
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        } else {
            std::thread::sleep(cycle.mul_f64(random.f64()));
        }
        let agents = frontend.descendants();
        let agent = agents.last().copied().filter(|_| random.bool());
        let was_on = self.probe_is_on();
        // A kill that comes too late does not count.
        if !frontend.is_running() {
            let _ = fs::remove_file(folder.path().join(REPORT));
            return self.kill(cycle.mul_f64(0.9), random, tally);
        }
        let _ = kill(Pid::from_raw(agent.unwrap_or(frontend.pid())), Signal::SIGKILL);
        let killed = Instant::now();
        tally.kills_with_probe_on += u32::from(was_on);
        *(if agent.is_some() { &mut tally.agent_kills } else { &mut tally.frontend_kills }) += 1;

        // An orphaned agent could still turn a probe on, so its end is awaited too.
        let runs =
            |&pid: &i32| Proc::new(pid).and_then(|agent| agent.stat()).is_ok_and(|stat| stat.state != 'Z');
        wait_until("the agents have ended and the probe is off", || {
            let on = self.probe_is_on();
            if on {
                tally.slowest_release = tally.slowest_release.max(killed.elapsed());
            }
            !on && !agents.iter().any(runs)
        });
        frontend.wait();

        let _ = fs::remove_file(folder.path().join(REPORT));
        let left: Vec<_> = self.files().into_iter().filter(|file| !files.contains(file)).collect();
        tally.faults.extend(left.iter().map(|file| format!("a kill left {file:?} behind")));
        for &pid in &self.ranks {
            let threads = Proc::new(pid).and_then(|rank| rank.tasks()).expect("the rank is alive");
            if threads.flatten().flat_map(|thread| thread.stat()).any(|stat| matches!(stat.state, 'T' | 't'))
            {
                tally.faults.push(format!("a kill left a thread of process {pid} stopped"));
            }
        }
    }

    /// Those in the job's folder, which is rankscope's temporary one too, and our shared memory.
    fn files(&self) -> Vec<PathBuf> {
        let list = |folder| fs::read_dir(folder).expect("list a folder").flatten().map(|entry| entry.path());
        let segments =
            list(Path::new("/dev/shm")).filter(|path| path.to_string_lossy().contains("rankscope"));
        list(self.job.folder().path()).chain(segments).collect()
    }

    /// The least of several looks: the job's own bursts come and go, and the probe cleans up
    /// just after a detach.
    fn footprints(&self) -> Vec<Footprint> {
        let least = |&pid: &i32| {
            let looks = (0..20).map(|_| {
                std::thread::sleep(Duration::from_millis(10));
                Footprint::of(pid).expect("the rank is alive")
            });
            looks.min().expect("there are looks")
        };
        self.ranks.iter().map(least).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Footprint {
    holdings: Holdings,
    private_kib: u64,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Holdings {
    threads: u64,
    descriptors: usize,
    mappings_of_ours: usize,
}

impl Footprint {
    fn of(pid: i32) -> procfs::ProcResult<Self> {
        let rank = Proc::new(pid)?;
        let status = rank.status()?;
        let ours = |path: &MMapPath| matches!(path, MMapPath::Path(path) if path.to_string_lossy().contains("memfd:rankscope"));
        let holdings = Holdings {
            threads: status.threads,
            descriptors: rank.fd_count()?,
            mappings_of_ours: rank.maps()?.iter().filter(|mapping| ours(&mapping.pathname)).count(),
        };
        Ok(Self { holdings, private_kib: status.rssanon.unwrap_or(0) })
    }
}

impl Tally {
    pub fn assert_harmless(&self) {
        assert!(self.faults.is_empty(), "{self:#?}");
        assert!(self.slowest_release <= Duration::from_secs(1), "a probe stayed on: {self:#?}");
        assert!(self.growth_kib <= 256, "a rank's memory grew: {self:#?}");
    }
}
