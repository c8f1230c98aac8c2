//! The commands around a search.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rankscope_report::Report;
use rankscope_tests::{Case, Folder, Mpi, Output, Process, User, wait_until};

use crate::attach_for_good;
use crate::slots::{Slots, busy};

#[test]
fn ps_lists_a_job_whose_ranks_start_through_a_script_and_any_of_its_processes_names_it() {
    for (mpi, name) in [(Mpi::OpenMpi, "Open MPI 4."), (Mpi::Mpich, "MPICH 4.")] {
        let job = busy(mpi, 2, "malloc").before_program(&["sh", "-c", "\"$0\" \"$@\"; exit $?"]).start();
        let listed = Output::of(job.folder().rankscope().args(["ps", "--json"])).succeeded();
        let jobs: Vec<serde_json::Value> = serde_json::from_str(&listed.stdout).unwrap();
        let own = jobs.iter().find(|listed| listed["pid"] == job.pid()).unwrap_or_else(|| panic!("{listed}"));
        assert_eq!((&own["ranks"], &own["program"]), (&2.into(), &"busy".into()), "{listed}");
        assert!(own["mpi"].as_str().unwrap().starts_with(name), "{listed}");
        let stacks = Output::of(job.folder().rankscope().args(["stacks", &job.rank_pids()[1].to_string()]))
            .succeeded();
        assert!(stacks.stdout.starts_with("busy, 2 ranks"), "{stacks}");
        job.finish();
    }
}

#[test]
fn stacks_puts_the_stuck_rank_first_and_enters_no_rank() {
    let job = Case::new("hangs/stuck_rank.c", 8).launch().start();
    let mut tree = String::new();
    wait_until("all others wait", || {
        tree =
            Output::of(job.folder().rankscope().args(["stacks", &job.pid().to_string()])).succeeded().stdout;
        tree.contains("[ranks 0,2-7]")
    });
    let at = |text: &str| tree.find(text).unwrap_or_else(|| panic!("no {text} in\n{tree}"));
    assert!(
        at("[rank 1]") < at("converge at stuck_rank.c:") && at("converge") < at("MPI_Allreduce"),
        "{tree}"
    );
    for pid in job.rank_pids() {
        assert!(!std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap().contains("memfd:rankscope"));
    }
    job.finish();
}

#[test]
fn ctrl_c_detaches_and_reports_what_is_known() {
    let job = busy(Mpi::OpenMpi, 2, "vectors").start();
    let (slots, attach) = (Slots::of(&job), attach_for_good(&job, &[]));
    let path = job.folder().path().join("held.json");
    wait_until("the first step is reported", || path.exists());
    attach.signal(Signal::SIGINT);
    let output = attach.wait().succeeded();
    wait_until("the probes are off", || slots.patched() == 0);
    assert!(output.stdout.starts_with("busy, 2 ranks") && !Report::read(&path).unwrap().complete, "{output}");
    job.finish();
}

#[test]
fn run_passes_input_output_signals_and_status_through() {
    let folder = Folder::new(User::Current);
    let script =
        "read word; echo \"got $word\"; trap 'exit 7' USR1; echo ready; while :; do sleep 0.05; done";
    let mut run = Process::spawn(folder.rankscope().args(["run", "--", "sh", "-c", script]));
    std::io::Write::write_all(run.stdin(), b"hello\n").unwrap();
    run.wait_for_line("ready");
    run.signal(Signal::SIGUSR1);
    let output = run.wait();
    assert_eq!((output.status.code(), output.stdout.as_str()), (Some(7), "got hello\nready\n"), "{output}");

    let output = Output::of(folder.rankscope().args(["run", "--", "sh", "-c", "kill -TERM $$"]));
    assert_eq!(output.status.signal(), Some(Signal::SIGTERM as i32), "{output}");
}

#[test]
fn doctor_tries_sampling_and_ptrace() {
    let output = Output::of(Folder::new(User::Unprivileged).rankscope().arg("doctor")).succeeded();
    assert!(output.stdout.contains("yes Sampling") && output.stdout.contains("Entering ranks"), "{output}");
}

#[test]
fn run_delivers_a_signal_to_its_whole_group_only_once() {
    let folder = Folder::new(User::Current);
    let script = "import os, signal as s
watched = {s.SIGUSR1, s.SIGUSR2}
s.pthread_sigmask(s.SIG_BLOCK, watched)
print('ready', flush=True)
while (got := s.sigwaitinfo(watched)).si_signo == s.SIGUSR1:
    print('forwarded' if got.si_pid == os.getppid() else 'direct', flush=True)";
    let mut run =
        Process::spawn(folder.rankscope().args(["run", "--", "python3", "-c", script]).process_group(0));
    run.wait_for_line("ready");
    killpg(Pid::from_raw(run.pid()), Signal::SIGUSR1).unwrap();
    run.wait_for_line("direct");
    run.signal(Signal::SIGUSR2);
    assert_eq!(run.wait().succeeded().stdout, "ready\ndirect\n");
}
