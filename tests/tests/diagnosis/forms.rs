//! The same waits through the other forms of MPI's calls.

use rankscope_tests::{Case, Mpi, Statement};

fn form(name: &str, ranks: u32) -> Case {
    Case::new(&format!("forms/{name}.c"), ranks)
}

fn awaited_by(flag: &str) -> Case {
    form("polls_and_probes", 2).flags(&[flag])
}

/// The peers of requests that were made before the attach are unknown, so no finer property is.
fn unknown_requests_still_get_their_cause() {
    let case = form("persistent", 2).flags(&["-DMADE_ONCE"]);
    let job = case.launch().start();
    let measured = job.attach(&[]);
    job.finish();
    let faults =
        Statement { properties: vec!["mpi-time".into()], ..case.statement() }.faults(&measured.report);
    assert!(faults.is_empty(), "{faults:#?}\n{measured}");
}

cases! {
    quick {
        persistent_2: form("persistent", 2).check();
        test_loop_2: awaited_by("-DTEST_LOOP").check();
        nonblocking_collective_2: form("nonblocking_collective", 2).check();
        threads_2: form("threads", 2).sleeping().check();
    }
    full {
        probe_loop_2: awaited_by("-DPROBE_LOOP").check();
        matched_probe_2: awaited_by("-DMATCHED_PROBE").check();
        neighbourhood_4: form("neighbourhood", 4).check();
        probe_2: awaited_by("-DPROBE").check();
        persistent_2_made_before_the_attach: unknown_requests_still_get_their_cause();
        nonblocking_collective_8: form("nonblocking_collective", 8).check();
        persistent_2_mpich: form("persistent", 2).mpi(Mpi::Mpich).check();
        test_loop_2_mpich: awaited_by("-DTEST_LOOP").mpi(Mpi::Mpich).check();
        probe_loop_2_mpich: awaited_by("-DPROBE_LOOP").mpi(Mpi::Mpich).check();
        probe_2_mpich: awaited_by("-DPROBE").mpi(Mpi::Mpich).check();
        matched_probe_2_mpich: awaited_by("-DMATCHED_PROBE").mpi(Mpi::Mpich).check();
        nonblocking_collective_2_mpich: form("nonblocking_collective", 2).mpi(Mpi::Mpich).check();
        neighbourhood_2_mpich: form("neighbourhood", 2).mpi(Mpi::Mpich).check();
    }
}
