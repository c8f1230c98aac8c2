//! A job that has yet to start, and the three ways to run it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::job::BOARD;
use crate::process::PATIENCE;
use crate::{Folder, Job, Measured, Mpi, Output, Process, Turn, User, wait_until};

/// Up to this many ranks get a core each. `planted.c` draws the same line.
const RANKS_THAT_COMPUTE: u32 = 2;

#[derive(Clone, Debug)]
enum Executable {
    Built(PathBuf),
    Installed(OsString),
}

#[derive(Clone, Debug)]
enum Ready {
    Line(String),
    File(String),
}

#[derive(Clone, Debug)]
pub struct Launch {
    mpi: Mpi,
    ranks: u32,
    share_cores: bool,
    has_launcher: bool,
    before: Vec<OsString>,
    executable: Executable,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    inputs: Vec<PathBuf>,
    user: User,
    ready: Ready,
    patience: Duration,
}

impl Launch {
    /// A program of the system, such as `lmp`.
    pub fn installed(mpi: Mpi, ranks: u32, program: impl Into<OsString>) -> Self {
        Self::new(mpi, ranks, Executable::Installed(program.into()))
    }

    /// A program that was built in this repository.
    pub fn built(mpi: Mpi, ranks: u32, program: PathBuf) -> Self {
        Self::new(mpi, ranks, Executable::Built(program))
    }

    fn new(mpi: Mpi, ranks: u32, executable: Executable) -> Self {
        Self {
            mpi,
            ranks,
            share_cores: ranks > RANKS_THAT_COMPUTE,
            has_launcher: true,
            before: Vec::new(),
            executable,
            arguments: Vec::new(),
            environment: Vec::new(),
            inputs: Vec::new(),
            user: User::default(),
            ready: Ready::Line("ready".into()),
            patience: PATIENCE,
        }
    }

    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    pub fn args(self, arguments: &[&str]) -> Self {
        arguments.iter().fold(self, Self::arg)
    }

    /// Words between the launcher and the program: the launcher's options, or a wrapper.
    pub fn before_program(mut self, words: &[&str]) -> Self {
        self.before.extend(words.iter().map(OsString::from));
        self
    }

    /// For a program without MPI.
    pub fn without_launcher(self) -> Self {
        Self { has_launcher: false, ..self }
    }

    /// A variable of the launcher, which ranks on its host inherit.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// A file to copy into the job's working folder.
    pub fn input(mut self, file: &Path) -> Self {
        self.inputs.push(file.to_owned());
        self
    }

    /// Who runs the job, and rankscope against it.
    pub fn user(mut self, user: User) -> Self {
        self.user = user;
        self
    }

    /// The start of the line that [`Self::start`] waits for, in place of `ready`.
    pub fn ready_line(mut self, start: &str) -> Self {
        self.ready = Ready::Line(start.into());
        self
    }

    /// For a program that prints nothing: a file that it makes in its folder once it runs.
    pub fn ready_file(mut self, name: &str) -> Self {
        self.ready = Ready::File(name.into());
        self
    }

    /// The limit of each wait for the job, and for rankscope.
    pub fn patience(mut self, limit: Duration) -> Self {
        self.patience = limit;
        self
    }

    /// Makes a planted program end by itself.
    pub fn iterations(self, count: u64) -> Self {
        self.env("PLANTED_ITERATIONS", count.to_string())
    }

    /// Makes a planted program's work a sleep, however few its ranks.
    pub fn sleeping(mut self) -> Self {
        self.share_cores = true;
        self.env("PLANTED_SLEEP", "1")
    }

    /// For a job that has no more ranks than the machine has cores.
    pub fn own_cores(self) -> Self {
        Self { share_cores: false, ..self }
    }

    /// Starts the job and waits until it says that it is ready.
    pub fn start(&self) -> Job {
        let mut job = self.spawn();
        match &self.ready {
            Ready::Line(start) => drop(job.launcher().wait_for_line(start)),
            Ready::File(name) => {
                wait_until(&format!("{name} exists"), || job.folder().path().join(name).exists())
            }
        }
        job
    }

    /// Starts the job and returns at once.
    pub fn spawn(&self) -> Job {
        let turn = Turn::take();
        let folder = self.prepare();
        let words = self.command_line(&folder);
        let launcher = self.spawn_with_environment(folder.command(&words[0]).args(&words[1..]), &folder);
        Job::new(launcher, folder, self.patience, turn)
    }

    /// Runs a job that ends by itself, without rankscope. It must succeed.
    pub fn complete(&self) -> Output {
        self.spawn().wait()
    }

    /// Runs a job that ends by itself under `rankscope run`. Both must succeed.
    pub fn run(&self, options: &[&str]) -> Measured {
        self.run_in(&self.prepare(), options)
    }

    /// As [`Self::run`], in a folder from [`Self::prepare`], where the job's files can then be read.
    pub fn run_in(&self, folder: &Folder, options: &[&str]) -> Measured {
        let _turn = Turn::take();
        Measured::by(folder, "run", |rankscope| {
            rankscope.args(options).arg("--").args(self.command_line(folder));
            self.spawn_with_environment(rankscope, folder).wait()
        })
    }

    /// A new working folder with the job's inputs.
    pub fn prepare(&self) -> Folder {
        let folder = Folder::new(self.user);
        folder.write(BOARD, [0; 64]);
        for input in &self.inputs {
            folder.copy(input);
        }
        folder
    }

    /// The launcher and all its arguments, for a folder from [`Self::prepare`].
    pub fn command_line(&self, folder: &Folder) -> Vec<OsString> {
        let mut words =
            if self.has_launcher { self.mpi.launcher(self.ranks, self.share_cores) } else { Vec::new() };
        words.extend_from_slice(&self.before);
        words.push(match &self.executable {
            Executable::Built(path) => folder.reachable(path).into(),
            Executable::Installed(name) => name.clone(),
        });
        words.extend_from_slice(&self.arguments);
        words
    }

    /// Starts a command that leads to [`Self::command_line`], giving it the job's variables.
    pub fn spawn_with_environment(&self, command: &mut Command, folder: &Folder) -> Process {
        command.env("PLANTED_BOARD", folder.path().join(BOARD)).envs(self.environment.iter().cloned());
        Process::spawn(command).patience(self.patience)
    }
}
