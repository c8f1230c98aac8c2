//! The job that `rankscope run` starts. It must not notice that rankscope is in between.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread::JoinHandle;

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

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
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(
            FORWARDED.into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0),
        )?;
        let process = Command::new(program).args(arguments).envs(environment).spawn();
        let process =
            process.with_context(|| format!("cannot start {program:?}; check its name and the PATH"))?;
        let pid = Pid::from_raw(process.id() as i32);
        std::thread::spawn(move || {
            // The terminal signals the whole group, so the job has those already.
            for signal in signals.forever().filter(|signal| signal.si_code != nix::libc::SI_KERNEL) {
                let _ = kill(pid, Signal::try_from(signal.si_signo).ok());
            }
        });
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

/// Ends as the job did: by its signal, or with its status.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    let signal =
        status.signal().inspect(|&signal| drop(signal_hook::low_level::emulate_default_handler(signal)));
    ExitCode::from(status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(2) as u8)
}
