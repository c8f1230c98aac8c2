//! The harness itself: what the other tests rely on.

use std::path::Path;

use rankscope_tests::{Mpi, Program, User, wait_until};

#[test]
fn a_job_starts_and_stops_on_request() {
    for mpi in Mpi::DEBIAN {
        let job = Program::new("waits/late_sender.c").mpi(mpi).launch(2).start();
        assert_eq!(job.rank_pids().len(), 2);
        job.finish();
    }
}

#[test]
fn conda_programs_load_their_own_mpi() {
    for mpi in [Mpi::OpenMpi5, Mpi::Mpich5] {
        let job = Program::new("waits/late_sender.c").mpi(mpi).launch(2).start();
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", job.rank_pids()[0])).unwrap();
        assert!(maps.contains(&format!("{}/lib/libmpi.so", mpi.name())), "{maps}");
        job.finish();
    }
}

#[test]
fn an_unprivileged_job_does_not_run_as_root() {
    let job = Program::new("waits/late_sender.c").launch(2).user(User::Unprivileged).start();
    let rank = procfs::process::Process::new(job.rank_pids()[1]).unwrap();
    assert_ne!(rank.status().unwrap().euid, 0);
    job.finish();
}

#[test]
fn a_dropped_job_leaves_no_rank() {
    let job = Program::new("waits/late_sender.c").launch(4).start();
    let ranks = job.rank_pids();
    assert_eq!(ranks.len(), 4);
    drop(job);
    wait_until("the ranks are gone", || {
        ranks.iter().all(|pid| !Path::new(&format!("/proc/{pid}/exe")).exists())
    });
}
