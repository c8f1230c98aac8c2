//! The finer MPI properties, each with its fixed variant as a control.

use rankscope_tests::{Case, Mpi, Statement};

fn property(name: &str, ranks: u32) -> Case {
    Case::new(&format!("properties/{name}.c"), ranks)
}

fn control(case: Case) {
    case.fixed().options(&["--strategy", "mpi"]).check();
}

/// At this call rate the default budget pays for few samples; `make accuracy` judges the severity.
fn small_messages_are_named() {
    let case = property("small_messages", 2);
    let job = case.launch().start();
    let measured = job.attach(&[]);
    job.finish();
    let faults = Statement { severity: None, ..case.statement() }.faults(&measured.report);
    assert!(faults.is_empty(), "{faults:#?}\n{measured}");
}

cases! {
    quick {
        wrong_order_2: property("wrong_order", 2).check();
        wait_for_progress_2: property("wait_for_progress", 2).check();
        rma_wait_2: property("rma_wait", 2).check();
        small_messages_2_are_named: small_messages_are_named();
        large_messages_2: property("large_messages", 2).check();
        overloaded_master_8: property("overloaded_master", 8).check();
        manual_collective_4: property("manual_collective", 4).check();
        wrong_order_2_control: control(property("wrong_order", 2));
        manual_collective_4_control: control(property("manual_collective", 4));
    }
    full {
        overloaded_master_8_control: control(property("overloaded_master", 8));
        wait_for_progress_2_control: control(property("wait_for_progress", 2));
        early_scan_8: property("early_scan", 8).check();
        small_messages_2: property("small_messages", 2).check();
        early_scan_8_control: control(property("early_scan", 8));
        rma_wait_2_control: control(property("rma_wait", 2));
        small_messages_2_control: control(property("small_messages", 2));
        large_messages_2_control: control(property("large_messages", 2));
        wrong_order_8: property("wrong_order", 8).check();
        wait_for_progress_8: property("wait_for_progress", 8).check();
        early_scan_2: property("early_scan", 2).check();
        rma_wait_8: property("rma_wait", 8).check();
        overloaded_master_16: property("overloaded_master", 16).check();
        wrong_order_2_mpich: property("wrong_order", 2).mpi(Mpi::Mpich).check();
        wait_for_progress_2_mpich: property("wait_for_progress", 2).mpi(Mpi::Mpich).check();
        early_scan_2_mpich: property("early_scan", 2).mpi(Mpi::Mpich).check();
        rma_wait_2_mpich: property("rma_wait", 2).mpi(Mpi::Mpich).check();
        small_messages_2_mpich: property("small_messages", 2).mpi(Mpi::Mpich).check();
        large_messages_2_mpich: property("large_messages", 2).mpi(Mpi::Mpich).check();
    }
}
