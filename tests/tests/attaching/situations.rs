//! Jobs and machines that are not in their usual state.

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rankscope_report::{CauseKind, Report, Verdict};
use rankscope_tests::{Case, Job, Measured, Mpi, Output, Process, Program, wait_until};

use crate::attach_for_good;
use crate::slots::{BRIEFLY, Slots, busy};

fn late_sender() -> Job {
    Case::new("waits/late_sender.c", 2).launch().start()
}

/// Attaches through another command, which gets rankscope's command line as its last arguments.
fn attach_through(job: &Job, mut outer: Command, options: &[&str]) -> Measured {
    Measured::by(job.folder(), "attach", |attach| {
        Output::of(
            outer.arg(attach.get_program()).args(attach.get_args()).args(options).arg(job.pid().to_string()),
        )
    })
}

fn refusing(job: &Job, call: &str) -> Command {
    let mut command = job.folder().command(Program::new("situations/refuse.c").build());
    command.arg(call);
    command
}

#[track_caller]
fn assert_note(measured: &Measured, words: &str) {
    assert!(measured.report.coverage.notes.iter().any(|note| note.contains(words)), "{measured}");
}

#[test]
fn refused_ptrace_falls_back_to_sampling_and_says_so() {
    let job = late_sender();
    let measured = attach_through(&job, refusing(&job, "ptrace"), &[]);
    job.finish();
    assert_note(&measured, "ptrace");
    assert_eq!(measured.report.coverage.sampled_only_ranks.len(), 2, "{measured}");
    let finding = &measured.report.findings[0];
    assert_eq!(
        (finding.property.as_str(), finding.site.call.as_str()),
        ("mpi-time", "MPI_Recv"),
        "{measured}"
    );
    assert_eq!(finding.causes[0].location.function, "refine", "{measured}");
}

#[test]
fn refused_perf_events_still_give_the_wait_and_its_rank() {
    let job = late_sender();
    let measured = attach_through(&job, refusing(&job, "perf"), &[]);
    job.finish();
    assert_note(&measured, "perf_event");
    let finding = &measured.report.findings[0];
    assert_eq!(
        (finding.property.as_str(), finding.causes[0].ranks.first()),
        ("late-sender", Some(0)),
        "{measured}"
    );
}

#[test]
fn another_tracer_is_named() {
    let job = late_sender();
    let rank = job.rank_pids()[0];
    let tracer =
        Process::spawn(Command::new("strace").args(["-f", "-e", "trace=none", "-p", &rank.to_string()]));
    let threads = || procfs::process::Process::new(rank).unwrap().tasks().unwrap().flatten();
    wait_until("strace has every thread", || threads().all(|thread| thread.status().unwrap().tracerpid != 0));
    let measured = job.attach(&BRIEFLY);
    tracer.signal(Signal::SIGINT);
    tracer.wait();
    job.finish();
    assert_note(&measured, "traced by strace");
    assert_eq!(measured.report.coverage.entered_ranks.to_string(), "1", "{measured}");
}

#[test]
fn low_limits_do_not_stop_the_search() {
    let job = Case::new("waits/late_sender.c", 8).unprivileged().launch().start();
    let mut limited = job.folder().command("prlimit");
    limited.args(["--memlock=65536", "--nofile=128"]);
    let measured = attach_through(&job, limited, &[]);
    job.finish();
    assert_eq!(measured.report.findings[0].causes[0].location.function, "refine", "{measured}");
}

#[test]
fn a_stopped_rank_is_the_culprit_and_stays_stopped() {
    let job = late_sender();
    let sender = job.rank_pids()[0];
    let state = || procfs::process::Process::new(sender).unwrap().stat().unwrap().state;
    kill(Pid::from_raw(sender), Signal::SIGSTOP).unwrap();
    wait_until("the rank has stopped", || state() == 'T');
    let measured = job.attach(&[]);
    assert_eq!(state(), 'T');
    kill(Pid::from_raw(sender), Signal::SIGCONT).unwrap();
    job.finish();
    assert_eq!(measured.report.verdict, Verdict::NoProgress, "{measured}");
    let cause = &measured.report.findings[0].causes[0];
    assert_eq!((cause.kind, cause.ranks.first()), (CauseKind::Stopped, Some(0)), "{measured}");
}

#[test]
fn a_rank_blocked_inside_a_wrapper_survives_detaching_and_attaching() {
    let job = busy(Mpi::OpenMpi, 2, "mpi").start();
    let (slots, attach) = (Slots::of(&job), attach_for_good(&job, &[]));
    wait_until("the probe is on", || slots.patched() == 2);
    let peer = Pid::from_raw(job.rank_pids()[1]);
    kill(peer, Signal::SIGSTOP).unwrap();
    attach.signal(Signal::SIGINT);
    attach.wait().succeeded();
    job.attach(&BRIEFLY);
    kill(peer, Signal::SIGCONT).unwrap();
    wait_until("the probes are off", || slots.patched() == 0);
    assert!(!job.attach(&BRIEFLY).report.calls.is_empty());
    job.finish();
}

#[test]
fn a_second_attach_samples_while_the_first_has_the_probe() {
    let job = busy(Mpi::Mpich, 2, "malloc").start();
    let (slots, first) = (Slots::of(&job), attach_for_good(&job, &["--budget", "100%"]));
    wait_until("the probe is on", || slots.patched() == 2);
    let second = job.attach(&BRIEFLY);
    assert_note(&second, "another");
    assert_eq!(slots.patched(), 2);
    first.signal(Signal::SIGINT);
    first.wait().succeeded();
    job.finish();
}

#[test]
fn a_job_that_is_still_starting_is_unharmed() {
    for mpi in [Mpi::OpenMpi, Mpi::Mpich] {
        let mut job = busy(mpi, 2, "mpi").spawn();
        let measured = job.attach(&["--strategy", "trace", "--duration", "1s"]);
        assert_eq!(measured.report.job.ranks, 2, "{measured}");
        job.launcher().wait_for_line("ready");
        job.finish();
    }
}

#[test]
fn a_job_that_ends_or_is_killed_leaves_a_readable_report() {
    for killed in [false, true] {
        let job = busy(Mpi::OpenMpi, 2, "vectors").start();
        let attach = attach_for_good(&job, &[]);
        let kept = tempfile::tempdir().unwrap();
        let path = job.folder().path().join("held.json");
        wait_until("the first step is reported", || path.exists());
        std::fs::copy(&path, kept.path().join("early.json")).unwrap();
        assert!(!Report::read(&kept.path().join("early.json")).unwrap().complete);
        for rank in job.rank_pids() {
            kill(Pid::from_raw(rank), if killed { Signal::SIGKILL } else { Signal::SIGTERM }).unwrap();
        }
        attach.wait().succeeded();
        let report = Report::read(&path).unwrap();
        assert!(
            report.complete && report.calls.iter().any(|call| call.site.location.function == "main"),
            "{report:#?}"
        );
    }
}

#[test]
fn a_rank_with_its_own_namespaces_and_a_noexec_temporary_folder_is_entered() {
    let script = "mount -t tmpfs -o noexec none /var/tmp && TMPDIR=/var/tmp exec \"$0\" \"$@\"";
    let inside =
        ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script];
    let job = busy(Mpi::Mpich, 1, "malloc").before_program(&inside).start();
    let measured = job.attach(&BRIEFLY);
    job.finish();
    assert!(measured.report.calls.iter().any(|call| call.site.location.function == "main"), "{measured}");
}

#[test]
fn two_jobs_on_one_host_stay_apart() {
    let job = Case::new("waits/late_sender.c", 2).sleeping().launch().start();
    let other = Case::new("waits/wait_at_barrier.c", 4).sleeping().launch();
    let folder = other.prepare();
    let words = other.command_line(&folder);
    let mut other = other.spawn_with_environment(folder.command(&words[0]).args(&words[1..]), &folder);
    other.wait_for_line("ready");
    let measured = job.attach(&BRIEFLY);
    drop(other);
    job.finish();
    assert_eq!(
        (measured.report.job.ranks, measured.report.job.program.as_str()),
        (2, "late_sender"),
        "{measured}"
    );
}

#[test]
fn another_build_of_the_probe_left_in_a_rank_does_not_stop_the_search() {
    let job = busy(Mpi::OpenMpi, 2, "bursts").start();
    let other_build = [rankscope_link::LIBRARY, b"other"].concat();
    rankscope_inject::load(job.rank_pids()[0] as u32, &other_build).unwrap();
    let measured = job.attach(&BRIEFLY);
    job.finish();
    assert_eq!(measured.report.coverage.entered_ranks.len(), 2, "{measured}");
}
