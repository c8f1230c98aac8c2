//! The job that `rankscope run` starts. It must not notice that rankscope is in between.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::thread::JoinHandle;

use anyhow::Context;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::{Pid, getpgid, getpgrp};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::Signals;

const FORWARDED: [i32; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

pub struct Child {
    process: std::process::Child,
    /// Ends when the job has, and leaves it unreaped, so that its id stays its own.
    ending: JoinHandle<()>,
}

impl Child {
    pub fn spawn(command: &[OsString], environment: Vec<(OsString, OsString)>) -> anyhow::Result<Self> {
        let (program, arguments) = command.split_first().context("give the job's command after --")?;
        // A handler would undo `nohup` for the job, which inherits only what is ignored.
        let ignored = rankscope_process::proc::status(std::process::id())?.sigign;
        let signals = Signals::new(FORWARDED.into_iter().filter(|signal| ignored & bit(*signal) == 0))?;
        let process = Command::new(program).args(arguments).envs(environment).spawn();
        let process =
            process.with_context(|| format!("cannot start {program:?}; check its name and the PATH"))?;
        let pid = Pid::from_raw(process.id() as i32);
        let witness = Witness::start();
        std::thread::spawn(move || forward(signals, witness, pid));
        let ending = std::thread::spawn(move || {
            while waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) == Err(nix::Error::EINTR)
            {
            }
        });
        Ok(Self { process, ending })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn has_exited(&self) -> bool {
        self.ending.is_finished()
    }

    pub fn wait(mut self) -> std::io::Result<ExitStatus> {
        self.process.wait()
    }
}

/// Passes on the signals that reached rankscope alone. A second SIGINT or SIGTERM would make a
/// launcher skip its cleaning up.
fn forward(mut signals: Signals, mut witness: Option<Witness>, job: Pid) {
    let mut sent_to_group = 0;
    for signal in signals.forever() {
        let last = std::mem::replace(&mut witness, Witness::start());
        sent_to_group |= last.map_or(0, Witness::pending);
        if sent_to_group & bit(signal) == 0 || getpgid(Some(job)) != Ok(getpgrp()) {
            let _ = kill(job, Signal::try_from(signal).ok());
        }
        sent_to_group &= !bit(signal);
    }
}

/// A signal does not say whether it went to a process or to its group. This other member of the
/// group blocks all signals, so those sent to the group stay pending in it. It ends with its input.
struct Witness(std::process::Child);

impl Witness {
    fn start() -> Option<Self> {
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK).ok()?;
        let process =
            Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        mask.thread_set_mask().ok()?;
        process.ok().map(Self)
    }

    fn pending(mut self) -> u64 {
        let pending = rankscope_process::proc::status(self.0.id()).map_or(0, |status| status.shdpnd);
        let _ = self.0.wait();
        pending
    }
}

/// The signal's place in a mask of `/proc`.
fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Ends as the job did: by its signal, or with its status.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    // A core file of rankscope could replace the job's.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let signal =
        status.signal().inspect(|&signal| drop(signal_hook::low_level::emulate_default_handler(signal)));
    ExitCode::from(status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(2) as u8)
}
