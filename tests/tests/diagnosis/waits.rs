//! The classic waits, and causes that are hard to find.

use std::time::Duration;

use rankscope_tests::{Case, Mpi};

fn wait(name: &str, ranks: u32) -> Case {
    Case::new(&format!("waits/{name}.c"), ranks)
}

/// With a leaf for each rank, every wait is resolved across agents.
fn deep_tree(case: Case) {
    let measured = case.options(&["--ranks-per-agent", "1", "--fanout", "2"]).check();
    assert!(measured.report.agents.depth >= 3, "{:?}", measured.report.agents);
}

cases! {
    quick {
        late_sender_2: wait("late_sender", 2).check();
        late_receiver_2_mpich: wait("late_receiver", 2).mpi(Mpi::Mpich).check();
        wait_at_barrier_8: wait("wait_at_barrier", 8).check();
        wait_at_nxn_32: wait("wait_at_nxn", 32).check();
        late_broadcast_8: wait("late_broadcast", 8).check();
        moving_culprit_2: wait("moving_culprit", 2).check();
        sub_communicator_8: wait("sub_communicator", 8).check();
        wildcards_4: wait("wildcards", 4).check();
        waitall_8: wait("waitall", 8).check();
        sleeping_culprit_2_unoptimised_unprivileged: wait("sleeping_culprit", 2).flags(&["-O0"]).unprivileged().check();
        chain_8_deep_tree: deep_tree(wait("chain", 8));
        late_sender_2_conda_openmpi5: wait("late_sender", 2).mpi(Mpi::OpenMpi5).check();
        late_broadcast_2_conda_mpich5: wait("late_broadcast", 2).mpi(Mpi::Mpich5).check();
    }
    full {
        late_receiver_2: wait("late_receiver", 2).check();
        wait_at_nxn_2_mpich: wait("wait_at_nxn", 2).mpi(Mpi::Mpich).check();
        sleeping_culprit_2: wait("sleeping_culprit", 2).check();
        chain_8: wait("chain", 8).check();
        sendrecv_4: wait("sendrecv", 4).check();
        extra_work_first_2: wait("extra_work_first", 2).check();
        early_reduce_8: wait("early_reduce", 8).check();
        late_sender_8: wait("late_sender", 8).check();
        late_sender_32: wait("late_sender", 32).agents_under_mib(100).check();
        late_sender_2_mpich: wait("late_sender", 2).mpi(Mpi::Mpich).check();
        late_receiver_8: wait("late_receiver", 8).check();
        late_receiver_32: wait("late_receiver", 32).agents_under_mib(100).check();
        wait_at_barrier_2: wait("wait_at_barrier", 2).check();
        wait_at_barrier_32: wait("wait_at_barrier", 32).agents_under_mib(100).check();
        wait_at_barrier_2_mpich: wait("wait_at_barrier", 2).mpi(Mpi::Mpich).check();
        wait_at_nxn_2: wait("wait_at_nxn", 2).check();
        wait_at_nxn_8: wait("wait_at_nxn", 8).check();
        late_broadcast_2: wait("late_broadcast", 2).check();
        late_broadcast_32: wait("late_broadcast", 32).agents_under_mib(100).check();
        late_broadcast_2_mpich: wait("late_broadcast", 2).mpi(Mpi::Mpich).check();
        early_reduce_2: wait("early_reduce", 2).check();
        early_reduce_32: wait("early_reduce", 32).agents_under_mib(100).check();
        early_reduce_2_mpich: wait("early_reduce", 2).mpi(Mpi::Mpich).check();
        chain_32: wait("chain", 32).check();
        extra_work_first_8: wait("extra_work_first", 8).check();
        moving_culprit_4: wait("moving_culprit", 4).check();
        sleeping_culprit_8: wait("sleeping_culprit", 8).check();
        sub_communicator_32: wait("sub_communicator", 32).check();
        wildcards_2: wait("wildcards", 2).check();
        waitall_2: wait("waitall", 2).check();
        sendrecv_2: wait("sendrecv", 2).check();
        wildcards_2_mpich: wait("wildcards", 2).mpi(Mpi::Mpich).check();
        waitall_2_mpich: wait("waitall", 2).mpi(Mpi::Mpich).check();
        sendrecv_2_mpich: wait("sendrecv", 2).mpi(Mpi::Mpich).check();
        late_sender_2_unoptimised: wait("late_sender", 2).flags(&["-O0"]).check();
        late_sender_2_unprivileged: wait("late_sender", 2).unprivileged().check();
        wait_at_nxn_8_deep_tree: deep_tree(wait("wait_at_nxn", 8));
        late_receiver_8_deep_tree: deep_tree(wait("late_receiver", 8));
        wait_at_nxn_2_conda_openmpi5: wait("wait_at_nxn", 2).mpi(Mpi::OpenMpi5).check();
        wildcards_2_conda_mpich5: wait("wildcards", 2).mpi(Mpi::Mpich5).check();
        wait_at_nxn_2_iterations_of_20_s: wait("wait_at_nxn", 2).unit(Duration::from_secs(10)).check();
    }
}
