//! Samples cover each thread's wall-clock time as it was planted, whatever is refused.

use std::io::Write;
use std::time::Duration;

use nix::libc;
use rankscope_data::{Activity, Sample, ThreadSamples, ThreadState};
use rankscope_tests::{Folder, Job, Mpi, Program, Turn, User};
use seccompiler::{
    SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::watch::{Watch, assert_share, in_own_thread, line_of, shell, start, unprivileged};

const WINDOW: Duration = Duration::from_secs(2);

fn uneven(mpi: Mpi, ranks: u32, user: User) -> Job {
    Program::new("stacks/uneven.c").mpi(mpi).launch(ranks).user(user).start()
}

fn at_barrier(watch: &Watch, sample: &Sample) -> bool {
    let stack = &sample.stack;
    stack.activity == Activity::Mpi
        && stack.callee.as_deref() == Some("MPI_Barrier")
        && watch.is_in(sample, "meet")
}

fn assert_uneven(pids: &[i32]) {
    let mut watch = Watch::new(pids);
    let ranks = watch.sample(1000.0, WINDOW);
    for (rank, threads) in ranks.iter().enumerate() {
        let [thread @ ThreadSamples { main: true, .. }] = &threads[..] else {
            panic!("MPI's threads are sampled")
        };
        assert_share(thread, 1.0, 0.02, |_| true);
        assert_share(thread, 0.5, 0.05, |sample| watch.is_in(sample, "solve"));
        assert_share(thread, 0.5, 0.05, |sample| match rank {
            0 => watch.is_in(sample, "refine"),
            _ => at_barrier(&watch, sample),
        });
    }
    assert_eq!(watch.samplers[0].limits(), [""; 0]);
}

#[test]
fn ranks_that_compute() {
    for mpi in [Mpi::OpenMpi, Mpi::Mpich] {
        let job = uneven(mpi, 2, User::Current);
        assert_uneven(&job.rank_pids());
        job.finish();
    }
}

#[test]
fn ranks_that_sleep_and_yield_seen_by_an_ordinary_user() {
    let job = uneven(Mpi::OpenMpi, 8, User::Unprivileged);
    let pids = job.rank_pids();
    unprivileged(|| assert_uneven(&pids));
    job.finish();
}

#[test]
fn python_functions_and_lines() {
    let program = Program::new("languages/late_sender.py");
    let job = program.launch(2).env("PLANTED_UNIT_MS", "100").start();
    let mut watch = Watch::new(&job.rank_pids());
    let ranks = watch.sample(1000.0, 2 * WINDOW);
    assert_share(&ranks[0][0], 0.5, 0.1, |sample| watch.is_in(sample, "refine"));
    let line = line_of(program.source(), "waits here");
    assert_share(&ranks[1][0], 0.5, 0.1, |sample| {
        let innermost = watch.symbols(&sample.stack.frames).into_iter().next();
        sample.stack.activity == Activity::Mpi && innermost.is_some_and(|symbol| symbol.line == Some(line))
    });
    job.finish();
}

#[test]
fn hundreds_of_new_threads_fit_an_ordinary_users_limits() {
    let (_turn, built, folder) = (Turn::take(), Folder::new(User::Current), Folder::new(User::Unprivileged));
    shell(&built, "gcc -O2 -pthread $SOURCES/busy.c -o program");
    folder.copy(&built.path().join("program"));
    let mut process = start(&folder, "255");
    unprivileged(|| {
        let mut watch = Watch::new(&[process.pid()]);
        watch.samplers[0].set_rate(100.0);
        writeln!(process.stdin()).unwrap();
        process.wait_for_line("started");
        watch.sample(100.0, WINDOW / 2);
        let threads = watch.sample(100.0, WINDOW / 2).remove(0);
        assert_eq!((threads.len(), watch.samplers[0].limits()), (256, vec![]));
        threads
            .iter()
            .for_each(|thread| assert_share(thread, 1.0, 0.05, |sample| watch.is_in(sample, "doze")));
    });
}

#[test]
fn long_reads_are_io_though_the_kernel_hides_them() {
    let (_turn, built, folder) = (Turn::take(), Folder::new(User::Current), Folder::new(User::Unprivileged));
    shell(&built, "gcc -O2 $SOURCES/busy.c -o program");
    folder.copy(&built.path().join("program"));
    let process = start(&folder, "copy");
    let pid = process.pid();
    let threads = unprivileged(|| Watch::new(&[pid]).sample(1000.0, WINDOW / 2).remove(0));
    assert_share(&threads[0], 1.0, 0.25, |sample| sample.stack.activity == Activity::Io);
}

/// Samples the late rank of a sleeping job in a thread to which these system calls are forbidden.
fn sample_without(calls: Vec<(i64, Vec<SeccompRule>)>, check: impl FnOnce(&Watch, &ThreadSamples) + Send) {
    let job = Program::new("stacks/uneven.c").launch(2).sleeping().start();
    let pids = job.rank_pids();
    in_own_thread(|| {
        let (refuse, machine) = (SeccompAction::Errno(libc::EPERM as u32), seccompiler::TargetArch::x86_64);
        let filter = SeccompFilter::new(calls.into_iter().collect(), SeccompAction::Allow, refuse, machine);
        seccompiler::apply_filter(&seccompiler::BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        let mut watch = Watch::new(&pids[1..]);
        let threads = watch.sample(1000.0, 2 * WINDOW).remove(0);
        check(&watch, &threads[0]);
    });
    job.finish();
}

#[test]
fn without_perf_events_sleeps_are_still_placed() {
    sample_without(vec![(libc::SYS_perf_event_open, vec![])], |watch, thread| {
        assert_share(thread, 0.5, 0.12, |sample| watch.is_in(sample, "solve"));
        assert!(watch.samplers[0].limits()[0].contains("perf_event_open is forbidden"));
    });
}

#[test]
fn without_ptrace_permission_sleeps_are_still_measured() {
    // Yama would refuse these two. A thread's `syscall` file is what is read 256 bytes at a time.
    let length = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 256).unwrap();
    let system_call_file = vec![SeccompRule::new(vec![length]).unwrap()];
    sample_without(
        vec![(libc::SYS_process_vm_readv, vec![]), (libc::SYS_pread64, system_call_file)],
        |watch, thread| {
            assert_share(thread, 0.5, 0.05, |sample| {
                sample.state == ThreadState::Blocked && sample.stack.frames.is_empty()
            });
            assert_share(thread, 0.5, 0.05, |sample| at_barrier(watch, sample));
            assert!(watch.samplers[0].limits()[0].starts_with("Time asleep was measured, but not where"));
        },
    );
}
