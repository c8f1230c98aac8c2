//! The processes of one run. They share rankscope's process group, so that Ctrl-C and a batch
//! system's signals reach them as they would without it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{Process, all_processes};

/// How long a launcher may take to clear up after SIGTERM.
const GRACE: Duration = Duration::from_secs(5);
pub const POLL: Duration = Duration::from_millis(20);
const OUTPUT_BYTES: u64 = 4096;
const OUTPUT_LINES: usize = 20;

/// Dropping it ends the job.
pub struct Job(Child);

impl Job {
    pub fn start(
        command: &[OsString],
        environment: Vec<(OsString, OsString)>,
        log: &Path,
    ) -> anyhow::Result<Self> {
        let log = File::create(log).with_context(|| format!("cannot write {log:?}"))?;
        let mut job = Command::new(&command[0]);
        job.args(&command[1..]).envs(environment).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        job.spawn()
            .map(Self)
            .with_context(|| format!("cannot start {:?}; check its name and the PATH", command[0]))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    /// The command's process and all below it. A wrapper script would not pass a signal on.
    fn family(&self) -> Vec<Process> {
        let all = all_processes().into_iter().flatten().flatten();
        let children =
            all.filter_map(|process| Some((process.stat().ok()?.ppid, process.pid))).into_group_map();
        let (mut family, mut unvisited) = (Vec::new(), vec![self.id() as i32]);
        while let Some(pid) = unvisited.pop() {
            family.extend(Process::new(pid));
            unvisited.extend(children.get(&pid).into_iter().flatten());
        }
        family
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.status().is_some() {
            return;
        }
        // Each handle stays with its process, even if the id is given to another.
        let family = self.family();
        let alive = || family.iter().filter(|process| process.is_alive());
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            for process in alive() {
                let _ = kill(Pid::from_raw(process.pid), signal);
            }
            let deadline = Instant::now() + GRACE;
            while alive().next().is_some() && Instant::now() < deadline {
                std::thread::sleep(POLL);
            }
        }
        self.status();
    }
}

pub fn describe(status: ExitStatus) -> String {
    match status.signal().and_then(|signal| Signal::try_from(signal).ok()) {
        Some(signal) => format!("was ended by {signal}"),
        None => format!("exited with status {}", status.code().unwrap_or(-1)),
    }
}

/// The last lines of a run's output, however much it wrote.
pub fn tail(log: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).lines().tail(OUTPUT_LINES).join("\n"))
}
