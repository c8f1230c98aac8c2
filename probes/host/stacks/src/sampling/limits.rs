//! Says what a sampler was refused, and the way out.

use rankscope_process::proc::sysctl;

use crate::perf::Refusal;

pub fn perf(refusal: Refusal) -> String {
    let (cause, way_out) = match (refusal, sysctl("kernel.perf_event_paranoid")) {
        (Refusal::Forbidden, Some(level @ 3..)) => (
            format!("kernel.perf_event_paranoid is {level}"),
            "An administrator can allow it with `sysctl kernel.perf_event_paranoid=2`",
        ),
        (Refusal::Forbidden, _) => (
            "perf_event_open is forbidden here, as by a container's seccomp profile".to_owned(),
            "Allow that call, for instance with `docker run --cap-add PERFMON`",
        ),
        (Refusal::LockedMemory, _) => (
            "too little memory may be locked for perf events".to_owned(),
            "Raise `ulimit -l` to 8192 or more",
        ),
        (Refusal::Descriptors, _) => ("too few files may be open".to_owned(), "Raise `ulimit -n`"),
        (Refusal::Other(error), _) => {
            (format!("perf_event_open failed ({error})"), "It needs Linux 4.17 or later, with perf events")
        }
        (Refusal::ThreadGone, _) => ("they ended too soon".to_owned(), "Measure while they run"),
    };
    format!("Running threads were not sampled, only sleeping ones, because {cause}. {way_out}.")
}

pub fn ptrace() -> String {
    let (cause, way_out) = match sysctl("kernel.yama.ptrace_scope") {
        Some(scope @ 1..) => (
            format!("kernel.yama.ptrace_scope is {scope}"),
            "Start the job with `rankscope run`, or have an administrator run `sysctl kernel.yama.ptrace_scope=0`",
        ),
        _ => (
            "ptrace permission is refused".to_owned(),
            "Run rankscope as the job's owner; in a container, add the SYS_PTRACE capability",
        ),
    };
    format!("Time asleep was measured, but not where it is spent, because {cause}. {way_out}.")
}

pub fn kernel_time() -> String {
    "Over a tenth of some threads' running time was in the kernel, which ordinary users cannot sample, and is \
     counted with the code that ran around it. `sysctl kernel.perf_event_paranoid=1` would place it exactly."
        .to_owned()
}

pub fn python(cause: &str) -> String {
    format!(
        "Python's own frames could not be read ({cause}). That needs CPython 3.15 or older, and ptrace \
         permission, which `rankscope run` provides."
    )
}
