//! Planted jobs on a test cluster, and rankscope against them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Cluster, Host};
use crate::process::PATIENCE;
use crate::{Folder, Job, Launch, Measured, Mpi, Output, Process, Program, Turn, paths};

/// How a job's ranks get onto the nodes.
#[derive(Clone, Copy, Debug)]
pub enum Starter {
    /// `mpirun` with a list of all nodes, through ssh.
    Mpirun,
    /// `mpirun` inside a Slurm job, which tells it the nodes.
    MpirunInSlurm,
    Srun,
}

/// A planted job that has yet to start, with equally many ranks on each node. Its work is sleep.
pub struct ClusterLaunch {
    launch: Launch,
    pub folder: Folder,
    /// The launcher and all its arguments.
    pub words: Vec<String>,
}

impl Cluster {
    pub fn launch(&self, source: &str, mpi: Mpi, starter: Starter, ranks_per_node: usize) -> ClusterLaunch {
        let program = Program::new(source).mpi(mpi);
        let (nodes, ranks) = (self.nodes.len(), self.nodes.len() * ranks_per_node);
        let slots: Vec<_> = self.nodes.iter().map(|node| format!("{}:{ranks_per_node}", node.name)).collect();
        let is_open_mpi = matches!(mpi, Mpi::OpenMpi | Mpi::OpenMpi5);
        let mpirun = format!("{} -n {ranks}", mpi.command("mpirun").display());
        let exports = "--bind-to none -x PLANTED_BOARD -x PLANTED_SLEEP -x PLANTED_ITERATIONS";
        let line = match (starter, is_open_mpi) {
            (Starter::Mpirun, true) => format!("{mpirun} --host {} {exports}", slots.join(",")),
            (Starter::Mpirun, false) => format!("{mpirun} -hosts {}", slots.join(",")),
            (Starter::MpirunInSlurm, true) => format!("{mpirun} {exports}"),
            (Starter::MpirunInSlurm, false) => mpirun,
            (Starter::Srun, _) => {
                format!(
                    "srun -N{nodes} -n{ranks} --whole --mpi={}",
                    if is_open_mpi { "pmix" } else { "pmi2" }
                )
            }
        };
        let mut words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        words.push(program.build().display().to_string());
        let launch = [
            ("OMPI_MCA_mpi_yield_when_idle", "1"),
            ("OMPI_MCA_pml", "ob1"),
            ("OMPI_MCA_btl", "self,vader,tcp"),
            ("OMPI_MCA_btl_tcp_if_include", "ib0"),
            ("OMPI_MCA_oob_tcp_if_include", "eth0"),
            ("UCX_TLS", "tcp,self"),
            ("UCX_NET_DEVICES", "ib0"),
        ]
        .into_iter()
        .fold(program.launch(ranks as u32).sleeping(), |launch, (name, value)| launch.env(name, value));
        let launch = launch.iterations(1_000_000);
        ClusterLaunch { folder: launch.prepare(), launch, words }
    }
}

impl ClusterLaunch {
    /// Makes the program end by itself.
    pub fn iterations(self, count: u64) -> Self {
        Self { launch: self.launch.iterations(count), ..self }
    }

    /// Starts the launcher on that host, and waits until the job says that it is ready.
    pub fn start(self, host: &Host) -> ClusterJob {
        let mut launcher = self.spawn(host, &self.words);
        launcher.wait_for_line("ready");
        let inside =
            procfs::process::Process::new(launcher.descendants()[0]).and_then(|process| process.status());
        let pid = inside.ok().and_then(|status| status.nspid?.pop()).expect("the launcher's id on its host");
        ClusterJob {
            job: Job::new(launcher, self.folder, PATIENCE, Turn::take()),
            pid,
            rankscope: paths::rankscope(),
        }
    }

    /// Runs the job under `rankscope run` on that host. Both must succeed. The words `before`, such
    /// as `sbatch` and its options, come before rankscope's.
    pub fn run(&self, host: &Host, before: &[&str]) -> Measured {
        Measured::by(&self.folder, "run", |rankscope| {
            let mut words: Vec<_> = before.iter().map(OsString::from).collect();
            words.extend(words_of(rankscope.arg("--").args(&self.words)));
            self.spawn(host, &words).wait()
        })
    }

    fn spawn(&self, host: &Host, words: &[impl AsRef<std::ffi::OsStr>]) -> Process {
        let mut command = host.command(self.folder.path(), &words[0]);
        command.env("XDG_CACHE_HOME", self.folder.path());
        self.launch.spawn_with_environment(command.args(&words[1..]), &self.folder)
    }
}

/// Dropping it kills the launcher.
pub struct ClusterJob {
    job: Job,
    /// The launcher's id on its host.
    pub pid: i32,
    /// The binary that attaches.
    pub rankscope: PathBuf,
}

impl ClusterJob {
    pub fn folder(&self) -> &Path {
        self.job.folder().path()
    }

    /// Runs `rankscope attach` on that host. It must succeed.
    pub fn attach(&self, host: &Host, arguments: &[&str]) -> Measured {
        self.attach_with(host, arguments, |command| Process::spawn(command).wait())
    }

    /// As [`Self::attach`], and lets `execute` complete and run the command.
    pub fn attach_with(
        &self,
        host: &Host,
        arguments: &[&str],
        execute: impl FnOnce(&mut Command) -> Output,
    ) -> Measured {
        Measured::by(self.job.folder(), "attach", |rankscope| {
            execute(host.command(self.folder(), &self.rankscope).args(rankscope.get_args()).args(arguments))
        })
    }

    /// Asks the program to stop, and checks that it ends well with the right result.
    pub fn finish(self) -> Output {
        self.job.finish()
    }
}

fn words_of(command: &Command) -> impl Iterator<Item = OsString> {
    std::iter::once(command.get_program()).chain(command.get_args()).map(OsString::from)
}
