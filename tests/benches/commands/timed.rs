//! A command's time and peak memory.

use std::process::Command;

use rankscope_tests::{Folder, Process, Row, median};

const REPEATS: usize = 7;

#[derive(Clone, Copy)]
pub struct Timed {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

impl Timed {
    /// The medians of several runs, which may end with any status below 2.
    pub fn of(folder: &Folder, command: &Command) -> Self {
        Self::repeated(|_| Self::once(folder, command, |_| {}))
    }

    pub fn repeated(run: impl Fn(usize) -> Self) -> Self {
        let runs: Vec<_> = (0..REPEATS).map(run).collect();
        Self {
            milliseconds: median(runs.iter().map(|run| run.milliseconds)),
            mebibytes: median(runs.iter().map(|run| run.mebibytes)),
        }
    }

    /// The memory is that of the largest of the command and the children that it waits for.
    pub fn once(folder: &Folder, command: &Command, follow: impl FnOnce(&mut Process)) -> Self {
        let mut timed = folder.command("time");
        timed.args(["--quiet", "--format", "%M", "--output", "kibibytes"]);
        let mut process = Process::spawn(timed.arg(command.get_program()).args(command.get_args()));
        follow(&mut process);
        let output = process.wait();
        assert!(matches!(output.status.code(), Some(0 | 1 | 125)), "{output}");
        let kibibytes: f64 = folder.read("kibibytes").trim().parse().unwrap();
        Self { milliseconds: 1e3 * output.elapsed.as_secs_f64(), mebibytes: kibibytes / 1024.0 }
    }

    pub fn row(self, what: &str) -> Row {
        Row::new(format!("{what} ({:.0} MiB)", self.mebibytes), self.milliseconds, "ms")
    }
}
