//! The same waits through the other forms of MPI's calls.

use rankscope_tests::{Case, Mpi};

fn form(name: &str, ranks: u32) -> Case {
    Case::new(&format!("forms/{name}.c"), ranks)
}

fn awaited_by(flag: &str) -> Case {
    form("polls_and_probes", 2).flags(&[flag])
}

cases! {
    quick {
        persistent_2: form("persistent", 2).check();
        test_loop_2: awaited_by("-DTEST_LOOP").check();
        probe_loop_2: awaited_by("-DPROBE_LOOP").check();
        matched_probe_2: awaited_by("-DMATCHED_PROBE").check();
        nonblocking_collective_2: form("nonblocking_collective", 2).check();
        neighbourhood_4: form("neighbourhood", 4).check();
        threads_2: form("threads", 2).sleeping().check();
    }
    full {
        probe_2: awaited_by("-DPROBE").check();
        persistent_2_made_before_the_attach: form("persistent", 2).flags(&["-DMADE_ONCE"]).check();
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
