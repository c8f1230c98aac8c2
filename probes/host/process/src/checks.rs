//! What this machine lets rankscope do. Whatever can be tried is tried.

use std::process::{Command, Stdio};

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{Pid, geteuid};
use perf_event::events::{Hardware, Software};

use crate::{Refusal, proc};

pub struct Check {
    pub name: &'static str,
    /// What was found.
    pub finding: String,
    /// What is lost and how to get it, if anything is.
    pub remedy: Option<String>,
}

pub fn all() -> Vec<Check> {
    let programs = [
        (
            "MPI launcher",
            &["mpirun", "mpiexec", "srun"][..],
            "load your MPI's module to start jobs; attaching needs none",
        ),
        ("Slurm", &["scontrol"], "--job needs Slurm's commands on the PATH; `attach PID` works without"),
        ("Remote shell", &["ssh"], "without Slurm, jobs on several hosts need ssh; install openssh-client"),
    ];
    let mut checks = vec![sampling(), ptrace(), counters()];
    checks.push(limit(
        "Locked memory",
        Resource::RLIMIT_MEMLOCK,
        1024,
        " KiB",
        1024,
        "many threads get small sample buffers; raise `ulimit -l`",
    ));
    checks.push(limit(
        "Open files",
        Resource::RLIMIT_NOFILE,
        1,
        "",
        1024,
        "each sampled thread takes descriptors; raise `ulimit -Hn`",
    ));
    checks.extend(programs.map(|(name, programs, remedy)| on_path(name, programs, remedy)));
    checks
}

fn sampling() -> Check {
    let paranoid =
        proc::sysctl("kernel.perf_event_paranoid").map_or("unknown".to_owned(), |level| level.to_string());
    let opened = perf_event::Builder::new().kind(Software::CPU_CLOCK).build();
    let remedy = "running code cannot be sampled, so causes lack their functions; run `sudo sysctl kernel.perf_event_paranoid=2`, or allow perf_event_open in the container";
    let state = opened.as_ref().map_or_else(|error| format!("refused ({error})"), |_| "allowed".to_owned());
    Check {
        name: "Sampling",
        finding: format!("{state}; kernel.perf_event_paranoid is {paranoid}"),
        remedy: opened.err().map(|_| remedy.to_owned()),
    }
}

fn counters() -> Check {
    let opened = perf_event::Builder::new().kind(Hardware::INSTRUCTIONS).build();
    let remedy =
        "memory-bound and branch-misses cannot be found; a virtual machine needs its PMU passed through";
    let finding = if opened.is_ok() { "available" } else { "not available" }.to_owned();
    Check { name: "Hardware counters", finding, remedy: opened.err().map(|_| remedy.to_owned()) }
}

fn ptrace() -> Check {
    let scope = proc::sysctl("kernel.yama.ptrace_scope");
    let refusal = match Command::new("cat").stdin(Stdio::piped()).spawn() {
        Ok(mut child) => {
            let seized =
                nix::sys::ptrace::seize(Pid::from_raw(child.id() as i32), nix::sys::ptrace::Options::empty());
            let refusal = seized.err().map(|_| Refusal::of(child.id()));
            let _ = child.wait();
            refusal
        }
        Err(_) => None,
    };
    // Yama lets anyone trace a child, which a job is not.
    let refusal = refusal.or(scope.filter(|&scope| scope > 0 && !geteuid().is_root()).map(Refusal::Yama));
    Check {
        name: "Entering ranks",
        finding: refusal
            .as_ref()
            .map_or("ptrace is allowed".to_owned(), |why| format!("ptrace is refused because {why}")),
        remedy: refusal.map(|why| format!("`attach` can only sample; {}", why.fix())),
    }
}

fn limit(
    name: &'static str,
    resource: Resource,
    unit: u64,
    suffix: &str,
    enough: u64,
    remedy: &str,
) -> Check {
    let (_, hard) = getrlimit(resource).unwrap_or_default();
    let finding = if hard == libc::RLIM_INFINITY {
        "unlimited".to_owned()
    } else {
        format!("up to {}{suffix}", hard / unit)
    };
    Check { name, finding, remedy: (hard / unit < enough).then(|| remedy.to_owned()) }
}

fn on_path(name: &'static str, programs: &[&str], remedy: &str) -> Check {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let found = programs
        .iter()
        .flat_map(|program| folders.iter().map(move |folder| folder.join(program)))
        .find(|path| path.is_file());
    let finding = found.as_ref().map_or("not found".to_owned(), |path| path.display().to_string());
    Check { name, finding, remedy: found.is_none().then(|| remedy.to_owned()) }
}
