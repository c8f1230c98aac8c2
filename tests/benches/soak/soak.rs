//! Attaches to one job over and over, kills rankscope at random instants, and watches for harm.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{MMapPath, Process as Proc};
use rankscope_tests::{Job, Mpi, Process, Program, wait_until};

const SHORT_ATTACH: [&str; 4] = ["--strategy", "trace", "--duration", "30ms"];
const REPORT: &str = "killed.json";

pub struct Plan {
    pub mpi: Mpi,
    pub seed: u64,
    pub cycles: u32,
    pub kills: u32,
    /// Kills that each go to a new job, so that they can hit the loading of the probe.
    pub first_kills: u32,
    /// How long the job sleeps between bursts of work.
    pub pause: Duration,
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
                subject.kill(length.mul_f64(random.f64()), random.bool(), &mut tally);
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
            subject.kill(length.mul_f64(random.f64()), random.bool(), &mut tally);
            subject.cycle(&mut tally);
            subject.job.finish();
            progress(&tally);
        }
        tally
    }
}

struct Subject {
    job: Job,
    ranks: Vec<Slot>,
}

/// A rank's import slot of `MPI_Allreduce`.
struct Slot {
    pid: i32,
    memory: File,
    address: u64,
    original: [u8; 8],
}

impl Slot {
    fn read(&self) -> [u8; 8] {
        let mut word = [0; 8];
        self.memory.read_exact_at(&mut word, self.address).expect("the rank is alive");
        word
    }
}

impl Subject {
    fn start(plan: &Plan) -> Self {
        let program = Program::new("attaching/busy.c").mpi(plan.mpi).flags(&["-fno-plt"]);
        let job = program.launch(2).sleeping().arg(plan.pause.as_millis().to_string()).start();
        let slot = |(rank, pid)| {
            let address =
                fs::read(job.folder().path().join(format!("slot.{rank}"))).expect("read the address");
            let address = u64::from_ne_bytes(address.try_into().expect("an address"));
            let memory = File::open(format!("/proc/{pid}/mem")).expect("open the rank's memory");
            let slot = Slot { pid, memory, address, original: [0; 8] };
            Slot { original: slot.read(), ..slot }
        };
        let ranks = job.rank_pids().into_iter().enumerate().map(slot).collect();
        Self { job, ranks }
    }

    fn probe_is_on(&self) -> bool {
        self.ranks.iter().any(|slot| slot.read() != slot.original)
    }

    fn cycle(&self, tally: &mut Tally) -> Duration {
        let began = Instant::now();
        let measured = self.job.attach(&SHORT_ATTACH);
        let length = began.elapsed();
        tally.cycles += 1;
        let coverage = &measured.report.coverage;
        if !coverage.sampled_only_ranks.is_empty() || !coverage.missing_ranks.is_empty() {
            tally.faults.push(format!("cycle {} did not probe every rank: {coverage:?}", tally.cycles));
        }
        wait_until("the probe is off after a detach", || !self.probe_is_on());
        length
    }

    fn kill(&self, after: Duration, prefer_agent: bool, tally: &mut Tally) {
        let folder = self.job.folder();
        let files = self.files();
        let mut command = folder.rankscope();
        command.arg("attach").arg(self.job.pid().to_string()).args(SHORT_ATTACH).args(["--output", REPORT]);
        let frontend = Process::spawn(&mut command);
        std::thread::sleep(after);
        let agents = frontend.descendants();
        let agent = agents.last().copied().filter(|_| prefer_agent);
        tally.kills_with_probe_on += u32::from(self.probe_is_on());
        // An agent may have ended by now.
        let _ = kill(Pid::from_raw(agent.unwrap_or(frontend.pid())), Signal::SIGKILL);
        let killed = Instant::now();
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
        for slot in &self.ranks {
            let threads = Proc::new(slot.pid).and_then(|rank| rank.tasks()).expect("the rank is alive");
            if threads.flatten().flat_map(|thread| thread.stat()).any(|stat| matches!(stat.state, 'T' | 't'))
            {
                tally.faults.push(format!("a kill left a thread of process {} stopped", slot.pid));
            }
        }
    }

    /// Those in the working folder, and any with our name where temporary files go.
    fn files(&self) -> Vec<std::path::PathBuf> {
        let list = |folder| fs::read_dir(folder).expect("list a folder").flatten().map(|entry| entry.path());
        let shared = [std::env::temp_dir(), "/dev/shm".into()].into_iter().flat_map(list);
        let ours = shared.filter(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.contains("rankscope") && !name.starts_with("rankscope-test")
        });
        list(self.job.folder().path().to_owned()).chain(ours).collect()
    }

    /// The least of several looks: the job's own bursts come and go, and the probe cleans up
    /// just after a detach.
    fn footprints(&self) -> Vec<Footprint> {
        let least = |slot: &Slot| {
            let looks = (0..20).map(|_| {
                std::thread::sleep(Duration::from_millis(10));
                Footprint::of(slot.pid).expect("the rank is alive")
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
