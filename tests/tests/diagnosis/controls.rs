//! Programs in which nobody waits.

use std::time::Duration;

use rankscope_tests::{Case, Mpi};

fn never_entered(case: Case) {
    let measured = case.check();
    assert!(measured.report.coverage.entered_ranks.is_empty(), "{measured}");
}

/// Its calls are so brief that samples all but never meet one.
fn known_healthy_in_few_steps(case: Case) {
    let measured = case.unit(Duration::from_millis(100)).check();
    assert!(measured.report.search.len() <= 4, "{measured}");
}

/// The default strategy stops at a healthy job's samples, which would leave the matching untested.
fn entered(case: Case) {
    let measured = case.options(&["--strategy", "mpi"]).check();
    let report = &measured.report;
    assert_eq!(report.coverage.entered_ranks.len(), u64::from(report.job.ranks), "{measured}");
}

/// With each of the two strategies.
fn twenty_times(case: Case) {
    for run in 1..=20 {
        print!("\n  {run:2} auto: ");
        case.check();
        print!("\n  {run:2} mpi:  ");
        entered(case.clone());
    }
}

cases! {
    quick {
        balanced_sum_2_is_never_entered: never_entered(Case::new("waits/wait_at_nxn.c", 2).fixed());
        brief_calls_2: known_healthy_in_few_steps(Case::new("waits/wait_at_nxn.c", 2).fixed());
        balanced_halo_8_entered: entered(Case::new("waits/waitall.c", 8).fixed());
        isend_stream_2_entered: entered(Case::new("controls/isend_stream.c", 2));
    }
    full {
        brief_calls_2_mpich: known_healthy_in_few_steps(Case::new("waits/wait_at_nxn.c", 2).fixed().mpi(Mpi::Mpich));
        root_runs_ahead_2_entered: entered(Case::new("controls/root_runs_ahead.c", 2));
        balanced_halo_2_twenty_times: twenty_times(Case::new("waits/waitall.c", 2).fixed());
        balanced_halo_8_twenty_times: twenty_times(Case::new("waits/waitall.c", 8).fixed());
        balanced_sum_2_twenty_times: twenty_times(Case::new("waits/wait_at_nxn.c", 2).fixed());
        balanced_sum_8_twenty_times: twenty_times(Case::new("waits/wait_at_nxn.c", 8).fixed());
        isend_stream_2_twenty_times: twenty_times(Case::new("controls/isend_stream.c", 2));
        isend_stream_8_twenty_times: twenty_times(Case::new("controls/isend_stream.c", 8));
        root_runs_ahead_2_twenty_times: twenty_times(Case::new("controls/root_runs_ahead.c", 2));
        root_runs_ahead_8_twenty_times: twenty_times(Case::new("controls/root_runs_ahead.c", 8));
        isend_stream_2_entered_mpich: entered(Case::new("controls/isend_stream.c", 2).mpi(Mpi::Mpich));
        root_runs_ahead_2_entered_mpich: entered(Case::new("controls/root_runs_ahead.c", 2).mpi(Mpi::Mpich));
        balanced_sum_32_entered: entered(Case::new("waits/wait_at_nxn.c", 32).fixed());
    }
}
