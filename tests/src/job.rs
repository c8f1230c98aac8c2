//! A running job.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use rankscope_data::Rank;

use crate::{Folder, Measured, Output, Process, Turn};

/// The file through which planted ranks agree when to stop, without a call to MPI.
pub(crate) const BOARD: &str = "planted.board";

/// Dropping it kills the job.
pub struct Job {
    launcher: Process,
    folder: Folder,
    patience: Duration,
    _turn: Turn,
}

impl Job {
    pub(crate) fn new(launcher: Process, folder: Folder, patience: Duration, turn: Turn) -> Self {
        Self { launcher, folder, patience, _turn: turn }
    }

    /// The launcher's process id.
    pub fn pid(&self) -> i32 {
        self.launcher.pid()
    }

    pub fn launcher(&mut self) -> &mut Process {
        &mut self.launcher
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The ranks' process ids, in rank order. A rank's own children do not count.
    pub fn rank_pids(&self) -> Vec<i32> {
        let mut pids = BTreeMap::new();
        for pid in self.launcher.descendants() {
            if let Some(rank) = rank_of(pid) {
                pids.entry(rank).or_insert(pid);
            }
        }
        pids.into_values().collect()
    }

    /// Runs `rankscope attach` on the launcher. It must succeed.
    pub fn attach(&self, options: &[&str]) -> Measured {
        self.attach_watching(options, |_| {})
    }

    /// As [`Self::attach`], and hands over rankscope's process while it runs.
    pub fn attach_watching(&self, options: &[&str], watch: impl FnOnce(&mut Process)) -> Measured {
        Measured::by(&self.folder, "attach", |rankscope| {
            rankscope.arg(self.pid().to_string()).args(options);
            let mut process = Process::spawn(rankscope).patience(self.patience);
            watch(&mut process);
            process.wait()
        })
    }

    /// Asks a planted program to stop, and checks that it ends well with the right result.
    pub fn finish(self) -> Output {
        let board = File::options().write(true).open(self.folder.path().join(BOARD));
        board.and_then(|mut board| board.write_all(&[1])).expect("ask the job to stop");
        let output = self.wait();
        assert!(output.stdout.contains("result ok"), "the job did not confirm its result:\n{output}");
        output
    }

    /// Waits for a job that ends by itself, or at the end of its input. It must succeed.
    pub fn wait(self) -> Output {
        self.wait_and_keep_files().0
    }

    /// As [`Self::wait`], for a job that leaves its results in files.
    pub fn wait_and_keep_files(self) -> (Output, Folder) {
        (self.launcher.wait().succeeded(), self.folder)
    }
}

fn rank_of(pid: i32) -> Option<Rank> {
    let environment = procfs::process::Process::new(pid).ok()?.environ().ok()?;
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK"].iter().find_map(|name| environment.get(OsStr::new(name)));
    rank?.to_str()?.parse().ok()
}
