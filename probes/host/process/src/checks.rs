//! What this machine lets rankscope do. Whatever can be tried is tried.

use std::os::fd::{FromRawFd, OwnedFd};
use std::process::{Command, Stdio};
use std::{io, ptr};

use nix::errno::Errno;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};
use perf_event_open_sys::bindings as perf;

use crate::{Refusal, proc};

/// How long another program may take to answer, in seconds.
const PATIENCE: &str = "5";
const WANTED_RING: usize = 512 << 10;
const WANTED_DESCRIPTORS: u64 = 1024;

pub struct Check {
    pub name: &'static str,
    /// What was found.
    pub finding: String,
    /// What is lost and how to get it, if anything is.
    pub remedy: Option<String>,
}

impl Check {
    fn new(name: &'static str, outcome: Result<String, String>, remedy: &str) -> Self {
        let remedy = outcome.is_err().then(|| remedy.to_owned());
        Self { name, finding: outcome.unwrap_or_else(|finding| finding), remedy }
    }
}

/// A login is tried only on `host`, if one is given.
pub fn all(host: Option<&str>) -> Vec<Check> {
    vec![sampling(), ptrace(), counters(), locked_memory(), descriptors(), launchers(), slurm(), ssh(host)]
}

fn open_event(kind: u32, event: u32) -> io::Result<OwnedFd> {
    let size = size_of::<perf::perf_event_attr>() as u32;
    let mut attributes =
        perf::perf_event_attr { size, type_: kind, config: event.into(), ..Default::default() };
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    // SAFETY: the attributes state their own size, and a descriptor that is returned is new.
    unsafe {
        let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
        Ok(OwnedFd::from_raw_fd(Errno::result(perf_event_open_sys::perf_event_open(
            &mut attributes,
            0,
            -1,
            -1,
            flags,
        ))?))
    }
}

fn open_clock() -> io::Result<OwnedFd> {
    open_event(perf::PERF_TYPE_SOFTWARE, perf::PERF_COUNT_SW_CPU_CLOCK)
}

fn setting(name: &str) -> String {
    format!("{name} is {}", proc::sysctl(name).map_or("absent".to_owned(), |value| value.to_string()))
}

fn sampling() -> Check {
    let found = setting("kernel.perf_event_paranoid");
    let outcome =
        open_clock().map(|_| format!("allowed; {found}")).map_err(|error| format!("{error}; {found}"));
    let remedy = "causes lack their functions; run `sudo sysctl kernel.perf_event_paranoid=2`, \
                  or in a container add `--cap-add PERFMON`";
    Check::new("Sampling", outcome, remedy)
}

fn counters() -> Check {
    let opened = open_event(perf::PERF_TYPE_HARDWARE, perf::PERF_COUNT_HW_INSTRUCTIONS);
    let remedy = match &opened {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => "they need what sampling needs",
        _ => "memory-bound and branch-misses cannot be found; a virtual machine needs its PMU passed through",
    };
    Check::new(
        "Hardware counters",
        opened.map(|_| "available".into()).map_err(|_| "not available".into()),
        remedy,
    )
}

/// Yama lets anyone trace a descendant, which a job is not, so a child tries it on its parent.
fn ptrace() -> Check {
    let me = nix::unistd::getpid();
    // SAFETY: the child makes only two system calls. Seizing stops nothing, and ends with the child.
    let status = unsafe {
        fork().and_then(|side| match side {
            ForkResult::Child => {
                let none = ptr::null_mut::<libc::c_void>();
                libc::_exit(libc::ptrace(libc::PTRACE_SEIZE, me.as_raw(), none, none) as i32)
            }
            ForkResult::Parent { child } => waitpid(child, None),
        })
    };
    let refusal = Refusal::of(me.as_raw() as u32);
    let outcome = match status {
        Ok(WaitStatus::Exited(_, 0)) => {
            Ok(format!("ptrace is allowed; {}", setting("kernel.yama.ptrace_scope")))
        }
        _ => Err(format!("ptrace is refused because {refusal}")),
    };
    Check::new("Entering ranks", outcome, &format!("`attach` can only sample; {}", refusal.fix()))
}

fn locked_memory() -> Check {
    let limit = match getrlimit(Resource::RLIMIT_MEMLOCK).unwrap_or_default().0 {
        libc::RLIM_INFINITY => "unlimited".to_owned(),
        bytes => format!("{} KiB", bytes >> 10),
    };
    let length = (WANTED_RING + procfs::page_size() as usize).try_into().expect("it is not zero");
    // SAFETY: the mapping is new, and is removed without being used.
    let mapped = open_clock().and_then(|event| unsafe {
        let ring =
            mmap(None, length, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE, MapFlags::MAP_SHARED, event, 0)?;
        Ok(munmap(ring, length.get())?)
    });
    let found = format!("sample buffer of {} KiB; `ulimit -l` is {limit}", WANTED_RING >> 10);
    let outcome = mapped.map(|()| format!("got a {found}")).map_err(|_| format!("got no {found}"));
    let remedy = "samples may be dropped; allow sampling, then run `ulimit -l 16384` or \
                  `sudo sysctl kernel.perf_event_mlock_kb=4096`";
    Check::new("Locked memory", outcome, remedy)
}

fn descriptors() -> Check {
    let (most, _) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or_default();
    let found = format!("`ulimit -n` is {most}");
    let remedy = "each sampled thread takes descriptors; run `ulimit -n 4096`";
    Check::new("Open files", if most >= WANTED_DESCRIPTORS { Ok(found) } else { Err(found) }, remedy)
}

fn launchers() -> Check {
    let outcome = answer(&["mpirun", "--version"]).or_else(|_| answer(&["mpiexec", "--version"]));
    Check::new(
        "MPI launcher",
        outcome,
        "attaching needs none; to start jobs, load MPI, as with `module load openmpi`",
    )
}

fn slurm() -> Check {
    let remedy =
        "`--job` needs Slurm's commands and controller, as after `module load slurm`; `attach PID` does not";
    Check::new("Slurm", answer(&["scontrol", "ping"]), remedy)
}

fn ssh(host: Option<&str>) -> Check {
    let Some(host) = host else {
        let outcome = answer(&["ssh", "-V"]).map(|version| format!("{version}; `--host NAME` tries a login"));
        return Check::new(
            "Remote shell",
            outcome,
            "without Slurm, other hosts need ssh; install openssh-client",
        );
    };
    let login = answer(&["ssh", "-o", "BatchMode=yes", "--", host, "true"]);
    let remedy = "agents need a login that asks for nothing; run `ssh-copy-id HOST`";
    Check::new("Remote shell", login.map(|_| format!("ssh logs in to {host}")), remedy)
}

/// The start of what a command prints, as an error if it fails.
fn answer(command: &[&str]) -> Result<String, String> {
    const TIMED_OUT: i32 = 124;
    const NOT_FOUND: i32 = 127;
    let program = command[0];
    let output =
        Command::new("timeout").args(["-k", "1", PATIENCE]).args(command).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("{program} could not be tried: {error}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // Hydra's first line is a heading.
    let heading = usize::from(text.lines().next().is_some_and(|line| line.ends_with(':')));
    let words: Vec<_> = text.lines().take(1 + heading).flat_map(str::split_whitespace).collect();
    match output.status.code() {
        Some(0) => Ok(words.join(" ")),
        Some(NOT_FOUND) => Err(format!("{program} is not on the PATH")),
        Some(TIMED_OUT) => Err(format!("{program} did not answer in {PATIENCE} s")),
        _ => Err(words.join(" ")),
    }
}
