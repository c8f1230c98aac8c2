//! The program behaves as without the probe, and is still measured rightly.

use rankscope_data::{Direction, seconds};
use rankscope_link::{Link, Mode};
use rankscope_tests::{Mpi, Program};

use crate::preloaded::{Ended, Preloaded, anywhere, totals};
use crate::traces::lines;

fn run_on(mpi: Mpi, corner: &str, ranks: u32, mode: Mode) -> Ended {
    Preloaded::start(Program::new("probe/corners.cpp").mpi(mpi).launch(ranks).arg(corner), mode).wait()
}

fn run(corner: &str, mode: Mode) -> Ended {
    run_on(Mpi::OpenMpi, corner, 1, mode)
}

fn calls_and_bytes(link: &Link, call: &str) -> (u64, u64) {
    totals(link).get(call).map_or((0, 0), |totals| (totals.count, totals.bytes))
}

#[test]
fn threads_that_share_request_handles() {
    for mpi in Mpi::DEBIAN {
        let link = &mut run_on(mpi, "threads", 1, Mode::Events).links[0];
        assert_eq!(["Irecv", "Isend"].map(|call| calls_and_bytes(link, call)), [(3000, 12_000); 2]);
        let trace = link.trace(&mut anywhere);
        assert_eq!((trace.messages.len(), trace.dropped, link.overflowed()), (6000, 0, 0));
        for message in trace.messages.iter().filter(|message| message.direction == Direction::Receive) {
            let [posted, completed] = [message.lifetime.posted, message.lifetime.completed.unwrap()]
                .map(|call| trace.calls[call as usize]);
            assert_eq!((message.peer, posted.tid), (Some(0), completed.tid), "{mpi:?}");
        }
    }
}

#[test]
fn one_thread_completes_what_another_posted() {
    let trace = run("handed_over", Mode::Events).links[0].trace(&mut anywhere);
    assert_eq!(lines(&trace)[2], "Wait completes Irecv");
    assert_ne!(trace.calls[0].tid, trace.calls[2].tid);
}

#[test]
fn a_hundred_thousand_communicators_and_datatypes() {
    let mut ended = run_on(Mpi::Mpich, "handles", 1, Mode::Events);
    assert_eq!(calls_and_bytes(&ended.links[0], "Sendrecv"), (100_000, 250_000));
    assert_eq!(ended.links[0].trace(&mut anywhere).communicators.len(), 1);
    // The ring is the most that can still be touched for the first time.
    assert!(ended.output.figure("growth") <= 2100.0, "{}", ended.output);
}

#[test]
fn a_message_of_over_four_gibibytes() {
    let links = run_on(Mpi::OpenMpi, "huge", 2, Mode::Count).links;
    assert_eq!(
        [calls_and_bytes(&links[0], "Send"), calls_and_bytes(&links[1], "Recv")],
        [(1, 4100 << 20); 2]
    );
}

#[test]
fn exceptions_pass_through() {
    for mode in [Mode::Count, Mode::Events] {
        let link = &mut run("exceptions", mode).links[0];
        assert_eq!(["Send", "Barrier"].map(|call| calls_and_bytes(link, call)), [(10_000, 0); 2]);
        let trace = link.trace(&mut anywhere);
        assert!(trace.messages.is_empty() && trace.calls.iter().all(|call| !call.open));
    }
}

#[test]
fn ten_million_empty_polls_are_one_call() {
    let link = &mut run("polls", Mode::Events).links[0];
    assert_eq!(["Test", "Iprobe"].map(|call| calls_and_bytes(link, call).0), [5_000_000; 2]);
    let expected =
        ["Irecv receive 0 tag 0 4B", "Iprobe", "Send send 0 tag 0 4B", "Wait completes Irecv", "Finalize"];
    assert_eq!(lines(&link.trace(&mut anywhere)), expected);
}

#[test]
fn children_work_and_are_not_measured() {
    let ended = run("children", Mode::Count);
    assert_eq!(["Barrier", "Send"].map(|call| calls_and_bytes(&ended.links[0], call).0), [2, 0]);
    assert_eq!(ended.output.stderr, "");
}

#[test]
fn signals_and_errno_are_the_programs() {
    for mode in [Mode::Count, Mode::Events] {
        assert!(calls_and_bytes(&run("signals", mode).links[0], "Barrier").0 >= 20);
    }
}

#[test]
fn calls_beyond_the_table_are_reported() {
    let link = &run("sites", Mode::Count).links[0];
    assert_eq!((calls_and_bytes(link, "Barrier").0, link.overflowed()), (4095, 70 * 64 + 1 - 4095));
}

#[test]
fn one_stall_among_millions_of_calls_counts_once() {
    let ended = run_on(Mpi::OpenMpi, "stall", 2, Mode::Count);
    let share = seconds(totals(&ended.links[0])["Allreduce"].nanos) / ended.output.figure("seconds");
    assert!((0.8..1.2).contains(&share), "{share} of a loop that is all MPI");
}
