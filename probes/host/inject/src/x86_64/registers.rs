//! The registers of a thread that was stopped in a system call.

use gimli::{Register, X86_64};

pub const STACK_POINTER: Register = X86_64::RSP;
pub const FRAME_POINTER: Register = X86_64::RBP;
pub const RETURN_ADDRESS: Register = X86_64::RA;

/// The calls in which an event loop rests. Each can be made again with the same arguments.
pub const IDLE_CALLS: [i64; 5] =
    [libc::SYS_epoll_wait, libc::SYS_epoll_pwait, libc::SYS_epoll_pwait2, libc::SYS_poll, libc::SYS_ppoll];

/// Results by which the kernel asks itself to repeat a call: unless a signal handler runs, and
/// through `restart_syscall`.
const ERESTARTNOHAND: i32 = 514;
const ERESTART_RESTARTBLOCK: i32 = 516;
const SYSCALL_LENGTH: u64 = 2;
const NO_SYSCALL: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Frame {
    pub after_call: u64,
    pub stack_pointer: u64,
    pub frame_pointer: u64,
}

#[derive(Clone, Copy)]
pub struct Registers(pub libc::user_regs_struct);

impl Registers {
    /// Has an idle call that the stop broke off made again. Left alone, `epoll_wait` would fail
    /// with EINTR, and `poll` would go on under another call's number.
    pub fn restarting(stopped: libc::user_regs_struct) -> Self {
        let mut registers = Self(stopped);
        let broken_off = [libc::EINTR, ERESTART_RESTARTBLOCK].iter().any(|&code| registers.failed_with(code));
        if registers.is_in_idle_call() && broken_off {
            registers.0.rax = -i64::from(ERESTARTNOHAND) as u64;
        }
        registers
    }

    pub fn is_in_idle_call(&self) -> bool {
        IDLE_CALLS.contains(&(self.0.orig_rax as i64))
    }

    fn failed_with(&self, code: i32) -> bool {
        self.0.rax as i64 == -i64::from(code)
    }

    pub fn frame(&self) -> Frame {
        Frame { after_call: self.0.rip, stack_pointer: self.0.rsp, frame_pointer: self.0.rbp }
    }

    /// The registers with which the routine starts.
    pub fn entering(&self, routine: u64, request: u64) -> Self {
        Self(libc::user_regs_struct {
            rip: routine,
            rsp: request,
            rbx: request,
            orig_rax: NO_SYSCALL,
            ..self.0
        })
    }

    /// What the routine pops at its end. `rcx` carries the address to go on at, which is what a
    /// system call leaves in it.
    pub(super) fn resuming(&self) -> [u64; 17] {
        let r = &self.0;
        let (rax, rcx) = if self.failed_with(ERESTARTNOHAND) {
            (r.orig_rax, r.rip - SYSCALL_LENGTH)
        } else {
            (r.rax, r.rip)
        };
        [
            rax, r.rbx, rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
            r.r15, r.eflags, r.rsp,
        ]
    }
}
