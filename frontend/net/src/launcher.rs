//! Running the user's launcher, listening to it, and stopping it.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{Process, all_processes};

const LONGEST_LINE: u64 = 64 << 10;
/// How long a launcher gets to take its ranks down after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

/// Dropping it ends whatever still runs. It stays in our process group, so that Ctrl-C reaches it.
pub struct Launcher {
    child: Child,
    lines: Receiver<String>,
}

pub enum Heard {
    Line(String),
    Exit(ExitStatus),
    Nothing,
}

impl Launcher {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let mut output = BufReader::new(child.stdout.take().expect("the output is piped"));
        let (sender, lines) = mpsc::sync_channel(64);
        thread::spawn(move || {
            let mut line = Vec::new();
            while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0)
                && sender.send(String::from_utf8_lossy(&line).trim_end().to_owned()).is_ok()
            {
                line.clear();
            }
        });
        Ok(Self { child, lines })
    }

    /// The next line of output, and after the last one the exit status.
    pub fn listen(&mut self, deadline: Instant) -> io::Result<Heard> {
        while Instant::now() < deadline {
            // Waking seldom leaves the cores to the ranks.
            let exit = self.child.try_wait()?;
            match (self.lines.recv_timeout(25 * POLL), exit) {
                (Ok(line), _) => return Ok(Heard::Line(line)),
                // A daemon that the launcher left behind may hold the pipe open.
                (Err(_), Some(status)) => return Ok(Heard::Exit(status)),
                (Err(RecvTimeoutError::Disconnected), None) => thread::sleep(POLL),
                (Err(RecvTimeoutError::Timeout), None) => {}
            }
        }
        Ok(Heard::Nothing)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if !matches!(self.child.try_wait(), Ok(None)) {
            return;
        }
        let family = family(self.child.id() as i32);
        // An open process handle fails once its process is gone, even if the number is used again.
        let alive = || family.iter().filter(|member| member.is_alive());
        let signal = |signal| alive().for_each(|member| _ = kill(Pid::from_raw(member.pid), signal));
        signal(Signal::SIGTERM);
        let deadline = Instant::now() + GRACE;
        while alive().next().is_some() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        signal(Signal::SIGKILL);
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A process and its descendants.
fn family(root: i32) -> Vec<Process> {
    let all = all_processes().into_iter().flatten().flatten();
    let parents: Vec<_> = all.filter_map(|process| Some((process.pid, process.stat().ok()?.ppid))).collect();
    let (mut members, mut unvisited) = (Vec::new(), vec![root]);
    while let Some(member) = unvisited.pop() {
        members.extend(Process::new(member));
        unvisited.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| *child));
    }
    members
}
