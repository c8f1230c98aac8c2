//! Which processes are a job's ranks.

use rankscope_process::{Error, find, job_of};
use rankscope_report::Report;
use rankscope_tests::{Folder, Launch, Mpi, Process, Program, Turn, User, paths, wait_until};

use crate::slots::{BRIEFLY, busy};

fn name_of(pid: u32) -> String {
    procfs::process::Process::new(pid as i32).unwrap().stat().unwrap().comm
}

fn every_process_names_the_job(mpi: Mpi, name: &str) {
    let wrapper =
        ["timeout", "600", "sh", "-c", "tail -f --pid=$$ -s 0.05 /dev/null & \"$0\" \"$@\"; exit $?"];
    let mut job = busy(mpi, 2, "bursts").before_program(&wrapper).start();
    let found = job_of(job.pid() as u32).unwrap();
    let ranks: Vec<_> = found.ranks.iter().map(|rank| (rank.rank, name_of(rank.pid))).collect();
    assert_eq!(ranks, [(0, "busy".into()), (1, "busy".into())]);
    assert!(found.mpi.starts_with(name) && found.launcher == Some(job.pid() as u32), "{found:?}");
    for pid in job.launcher().descendants() {
        assert_eq!(job_of(pid as u32).unwrap(), found);
    }
    assert_eq!(find(&found.key).as_ref(), Some(&found));
    let threads = procfs::process::Process::new(found.ranks[0].pid as i32).unwrap().tasks().unwrap();
    assert!(matches!(job_of(threads.last().unwrap().unwrap().tid as u32), Err(Error::Thread { .. })));
    assert_eq!(job.attach(&BRIEFLY).report.coverage.entered_ranks.len(), 2);
    job.finish();
    assert!(!found.ranks[0].alive() && find(&found.key).is_none());
}

#[test]
fn wrappers_and_their_children_are_no_ranks() {
    every_process_names_the_job(Mpi::OpenMpi, "Open MPI 4.");
    every_process_names_the_job(Mpi::Mpich, "MPICH 4.");
}

#[test]
fn conda_wrappers_and_their_children_are_no_ranks() {
    every_process_names_the_job(Mpi::OpenMpi5, "Open MPI 5.");
    every_process_names_the_job(Mpi::Mpich5, "MPICH 5.");
}

#[test]
fn the_programs_of_an_mpmd_job_are_one_job() {
    let program = Program::new("situations/busy.c").mpi(Mpi::Mpich).flags(&["-fno-plt"]).build();
    let job =
        busy(Mpi::Mpich, 1, "bursts").args(&[":", "-n", "1", "./busy", "bursts"]).input(&program).start();
    let report = job.attach(&BRIEFLY).report;
    job.finish();
    assert_eq!((report.job.ranks, report.coverage.entered_ranks.len()), (2, 2));
    assert!(report.job.command.ends_with("bursts : ./busy bursts"), "{}", report.job.command);
}

#[test]
fn a_script_with_two_jobs_asks_for_one_of_them() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    let job = "mpirun.mpich -n 1 sh -c 'echo ready; exec sleep 600'";
    let mut script = Process::spawn(folder.command("sh").args(["-c", &format!("{job} & {job}; wait")]));
    script.wait_for_line("ready");
    script.wait_for_line("ready");
    let Err(Error::Several { jobs, .. }) = job_of(script.pid() as u32) else { panic!("it found one job") };
    assert_eq!(jobs.into_iter().map(name_of).collect::<Vec<_>>(), ["mpirun.mpich"; 2]);
}

#[test]
fn a_job_that_loads_mpi_late_is_sampled_first_and_entered_later() {
    let script = paths::planted("situations/late_mpi.py");
    let mut job = Launch::installed(Mpi::OpenMpi, 2, "/usr/bin/python3").arg(script).start();
    let early = job.attach(&BRIEFLY);
    job.folder().write("go", "");
    job.launcher().wait_for_line("running");
    let late = job.attach(&BRIEFLY);
    job.folder().write("stop", "");
    job.wait();
    assert_eq!((early.report.job.ranks, early.report.job.program.as_str()), (2, "late_mpi.py"), "{early}");
    assert!(!late.report.calls.is_empty(), "{late}");
}

#[test]
fn a_job_that_loads_mpi_during_a_search_is_entered_then() {
    let script = paths::planted("situations/late_mpi.py");
    let job = Launch::installed(Mpi::OpenMpi, 2, "/usr/bin/python3").arg(script).start();
    let attach =
        ["attach", &job.pid().to_string(), "--strategy", "count", "--duration", "1h", "-o", "so-far.json"];
    let mut attach = Process::spawn(job.folder().rankscope().args(attach));
    let so_far = || Report::read(&job.folder().path().join("so-far.json")).unwrap();
    attach.wait_for_line("So far");
    assert_eq!(so_far().coverage.sampled_only_ranks.len(), 2);
    job.folder().write("go", "");
    wait_until("calls are counted", || !so_far().calls.is_empty());
    drop(attach);
    job.folder().write("stop", "");
    job.wait();
}
