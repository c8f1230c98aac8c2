//! Why the kernel refuses ptrace, and the way out.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Uid, User, geteuid};

use crate::proc;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it belongs to the user {0}")]
    OtherUser(String),
    #[error("kernel.yama.ptrace_scope is {0}")]
    Yama(i64),
    #[error("it is not dumpable, as after setuid or from an unreadable program file")]
    NotDumpable,
    #[error("a security policy (a container's, SELinux or AppArmor) forbids it")]
    Policy,
}

impl Refusal {
    /// The likeliest reason, given that ptrace of this process was refused.
    pub fn of(pid: u32) -> Self {
        let me = geteuid().as_raw();
        let owner = proc::status(pid).map_or(me, |status| status.ruid);
        // The kernel gives root the files of a process that is not dumpable.
        let dumpable = fs::metadata(proc::path(pid, "mem")).map_or(true, |file| file.uid() == owner);
        Self::given(me, owner, dumpable, proc::sysctl("kernel.yama.ptrace_scope").unwrap_or(0))
    }

    fn given(me: u32, owner: u32, dumpable: bool, yama: i64) -> Self {
        match me {
            0 if yama == 3 => Self::Yama(yama),
            0 => Self::Policy,
            _ if owner != me => Self::OtherUser(user_name(owner)),
            _ if !dumpable => Self::NotDumpable,
            _ if yama > 0 => Self::Yama(yama),
            _ => Self::Policy,
        }
    }

    /// What to do about it.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::OtherUser(_) => "run rankscope as that user or as root",
            Self::Yama(..=2) => {
                "start the job with `rankscope run`, or run `sudo sysctl kernel.yama.ptrace_scope=0`"
            }
            Self::Yama(_) => "start the job with `rankscope run`; only a reboot lowers that setting",
            Self::NotDumpable => "run rankscope as root",
            Self::Policy => {
                "start the job with `rankscope run`, or allow ptrace (`docker run --cap-add SYS_PTRACE`, \
                 `sudo setsebool deny_ptrace 0`)"
            }
        }
    }
}

/// The user's name, or the number if there is none.
pub fn user_name(uid: u32) -> String {
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blames_only_a_setting_that_applies() {
        assert_eq!(Refusal::given(1000, 1000, true, 1), Refusal::Yama(1));
        assert_eq!(Refusal::given(1000, 0, true, 1), Refusal::OtherUser("root".into()));
        assert_eq!(Refusal::given(1000, 1000, false, 1), Refusal::NotDumpable);
        assert_eq!(Refusal::given(1000, 1000, true, 0), Refusal::Policy);
        assert_eq!(Refusal::given(0, 1000, true, 2), Refusal::Policy);
        assert_eq!(Refusal::given(0, 1000, true, 3), Refusal::Yama(3));
    }
}
