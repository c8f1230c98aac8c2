//! A child process whose output can be awaited, and which never outlives its test.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// How long anything is awaited, unless a test allows more.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// Polls for a state that sends no event, such as one seen in /proc.
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_true(PATIENCE, holds), "waited {PATIENCE:?} in vain until {what}");
}

fn comes_true(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > limit {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}

/// What a process left when it ended. Prints as a whole, for the message of an assertion.
#[derive(Clone, Debug)]
pub struct Output {
    pub command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Output {
    /// Runs a command to its end, whatever its status.
    pub fn of(command: &mut Command) -> Self {
        Process::spawn(command).wait()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }

    /// The number on the line of standard output that consists of this label and a number.
    #[track_caller]
    pub fn figure(&self, label: &str) -> f64 {
        let figure = self.stdout.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok());
        figure.unwrap_or_else(|| panic!("no figure follows {label:?}:\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr, elapsed } = self;
        write!(out, "$ {command}\n{stderr}{stdout}[{status}, after {elapsed:.1?}]")
    }
}

#[derive(Clone, Copy)]
enum Stream {
    Out,
    Error,
}

/// Dropping it kills the process and its descendants, if it still runs.
pub struct Process {
    command: String,
    child: Child,
    lines: Receiver<(Stream, String)>,
    stdout: String,
    stderr: String,
    began: Instant,
    patience: Duration,
}

impl Process {
    /// Starts the command with all three streams piped.
    pub fn spawn(command: &mut Command) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let text = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let began = Instant::now();
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start `{text}`: {error}"));
        let (sender, lines) = mpsc::channel();
        forward(child.stdout.take().expect("piped"), Stream::Out, sender.clone());
        forward(child.stderr.take().expect("piped"), Stream::Error, sender);
        let (stdout, stderr) = Default::default();
        Self { command: text, child, lines, stdout, stderr, began, patience: PATIENCE }
    }

    /// Sets the limit of each wait.
    pub fn patience(mut self, limit: Duration) -> Self {
        self.patience = limit;
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn stdin(&mut self) -> &mut ChildStdin {
        self.child.stdin.as_mut().expect("standard input stays open until the process is awaited")
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).expect("signal the child");
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("ask for the child's status").is_none()
    }

    /// Children, grandchildren and so on, each after its parent.
    pub fn descendants(&self) -> Vec<i32> {
        let all = procfs::process::all_processes().expect("list /proc");
        let stats: Vec<_> = all.filter_map(|process| process.ok()?.stat().ok()).collect();
        let mut family = vec![self.pid()];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            family.extend(stats.iter().filter(|stat| stat.ppid == parent).map(|stat| stat.pid));
            next += 1;
        }
        family.split_off(1)
    }

    /// The next line, of either stream, that starts with this text once it is trimmed.
    pub fn wait_for_line(&mut self, start: &str) -> String {
        let deadline = Instant::now() + self.patience;
        loop {
            match self.next_line(deadline) {
                Ok(line) if line.trim().starts_with(start) => return line.trim().to_owned(),
                Ok(_) => {}
                Err(RecvTimeoutError::Timeout) => self.give_up(&format!("has not printed {start:?}")),
                Err(RecvTimeoutError::Disconnected) => self.give_up(&format!("ended without {start:?}")),
            }
        }
    }

    /// Closes standard input and waits for the end of the process and of its output.
    pub fn wait(mut self) -> Output {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + self.patience;
        while self.next_line(deadline).is_ok() {}
        if Instant::now() >= deadline || !comes_true(self.patience, || !self.is_running()) {
            self.give_up("has not ended");
        }
        Output {
            command: self.command.clone(),
            status: self.child.wait().expect("the child has ended"),
            stdout: std::mem::take(&mut self.stdout),
            stderr: std::mem::take(&mut self.stderr),
            elapsed: self.began.elapsed(),
        }
    }

    fn next_line(&mut self, deadline: Instant) -> Result<String, RecvTimeoutError> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout)?;
        let (stream, line) = self.lines.recv_timeout(left)?;
        match stream {
            Stream::Out => self.stdout += &line,
            Stream::Error => self.stderr += &line,
        }
        Ok(line)
    }

    fn give_up(&self, problem: &str) -> ! {
        let Self { command, stdout, stderr, began, .. } = self;
        panic!("`{command}` {problem} after {:.1?}. Its output:\n{stderr}{stdout}", began.elapsed())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.is_running() {
            return;
        }
        // The launcher goes last, so that it can remove its ranks' shared memory and sockets.
        for pid in self.descendants() {
            let _already_gone = kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        self.signal(Signal::SIGTERM);
        if !comes_true(Duration::from_secs(3), || !self.is_running()) {
            self.signal(Signal::SIGKILL);
            self.child.wait().expect("reap the child");
        }
    }
}

fn forward(pipe: impl Read + Send + 'static, stream: Stream, lines: Sender<(Stream, String)>) {
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        let mut line = Vec::new();
        while pipe.read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
            && lines.send((stream, String::from_utf8_lossy(&line).into_owned())).is_ok()
        {
            line.clear();
        }
    });
}
