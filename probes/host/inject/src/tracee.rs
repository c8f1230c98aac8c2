//! One thread, held under ptrace for a moment.

use std::ptr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;
use rankscope_process::{Refusal, proc};

use crate::InjectError;
use crate::x86_64::Registers;

const STOP_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Tracee(Pid);

impl Tracee {
    /// Stops `thread` of process `pid`, gives it to `work`, and lets it go.
    pub fn hold<T: Send>(
        pid: u32,
        thread: u32,
        work: impl FnOnce(&Tracee, Registers) -> Result<T, InjectError> + Send,
    ) -> Result<T, InjectError> {
        // When a tracer's thread ends, the kernel releases its tracee in whatever state it is,
        // even one that has not stopped yet and so cannot be detached.
        std::thread::scope(|scope| {
            let tracer = std::thread::Builder::new().spawn_scoped(scope, || {
                let tracee = Tracee::seize(pid, thread)?;
                tracee.stop()?;
                let registers = Registers::restarting(ptrace::getregs(tracee.0)?);
                tracee.set_registers(&registers)?;
                let result = work(&tracee, registers);
                // This fails only if the thread was killed.
                let _ = ptrace::detach(tracee.0, None);
                result
            })?;
            tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn seize(pid: u32, thread: u32) -> Result<Self, InjectError> {
        let tracee = Self(Pid::from_raw(thread as i32));
        let seized = ptrace::seize(tracee.0, ptrace::Options::empty());
        let status = proc::status(thread)?;
        match (seized, status.tracerpid as u32) {
            // The thread has ended, and its id has gone to another process.
            _ if status.tgid as u32 != pid => Err(InjectError::NeverIdle),
            (Ok(()), _) => Ok(tracee),
            (Err(Errno::EPERM), 0) => Err(InjectError::Refused(Refusal::of(pid))),
            (Err(Errno::EPERM), tracer) => {
                let tracer = proc::status(tracer)?;
                Err(InjectError::Traced { name: tracer.name, pid: tracer.tgid as u32 })
            }
            (Err(errno), _) => Err(errno.into()),
        }
    }

    fn stop(&self) -> Result<(), InjectError> {
        const INTERRUPTED: i32 = libc::SIGTRAP | libc::PTRACE_EVENT_STOP << 8;
        ptrace::interrupt(self.0)?;
        let start = Instant::now();
        while start.elapsed() < STOP_TIMEOUT {
            match self.stop_reason()? {
                None => sleep(start.elapsed() / 4),
                Some(INTERRUPTED) => return Ok(()),
                Some(_) => break,
            }
        }
        Err(InjectError::NeverIdle)
    }

    /// Looks without collecting, so that a signal that stopped the thread is still delivered when
    /// the tracer ends. nix's `waitid` cannot report real-time signals.
    fn stop_reason(&self) -> Result<Option<i32>, Errno> {
        let flags = libc::WSTOPPED | libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
        // SAFETY: all zeros is a valid `siginfo_t`, which `waitid` fills in as a child's status.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            Errno::result(libc::waitid(libc::P_PID, self.0.as_raw() as u32, &mut info, flags))?;
            Ok((info.si_pid() != 0).then(|| info.si_status()))
        }
    }

    pub fn set_registers(&self, registers: &Registers) -> Result<(), Errno> {
        ptrace::setregs(self.0, registers.0)
    }

    /// Writes whole words to read-only memory, which some kernels refuse through `/proc`.
    pub fn write_code(&self, address: u64, code: &[u8]) -> Result<(), Errno> {
        (address..).step_by(8).zip(code.as_chunks().0).try_for_each(|(address, word)| {
            ptrace::write(self.0, ptr::without_provenance_mut(address as usize), i64::from_ne_bytes(*word))
        })
    }
}
