//! `rankscope run` counts exactly, at the user's own lines, in every language.

use std::collections::BTreeMap;
use std::fs;

use rankscope_link::Mode;
use rankscope_tests::{Mpi, Program};

use crate::preloaded::{Preloaded, anywhere, totals};
use crate::traces::lines;

/// Calls and bytes of two ranks.
const RING: [(&str, u64, u64); 7] = [
    ("MPI_Allreduce", 2, 8),
    ("MPI_Irecv", 200, 6400),
    ("MPI_Isend", 200, 6400),
    ("MPI_Recv", 200, 1600),
    ("MPI_Send", 200, 1600),
    ("MPI_Sendrecv", 200, 3200),
    ("MPI_Waitall", 200, 0),
];

fn rings(mpi: Mpi) -> [Program; 4] {
    let fortran = |flags| Program::new("probe/ring.F90").mpi(mpi).flags(flags);
    [
        Program::new("probe/ring.c").mpi(mpi),
        fortran(&["-fallow-argument-mismatch"]),
        fortran(&["-DMODULE"]),
        fortran(&["-DF08"]),
    ]
}

fn check_counts(mpi: Mpi) {
    for program in rings(mpi) {
        let measured = program.launch(2).run(&["--strategy", "count", "--budget", "100%"]);
        let source = fs::read_to_string(program.source()).unwrap();
        let mut counted = BTreeMap::new();
        for calls in measured.report.calls.iter().filter(|calls| calls.site.call != "MPI_Finalize") {
            // gfortran puts a continued statement at its last line.
            let line = calls.site.location.line.unwrap_or_else(|| panic!("{calls:?} has no line")) as usize;
            let statement =
                source.lines().take(line).filter(|text| text.contains(" MPI_") && text.contains('(')).last();
            assert!(statement.unwrap().contains(&format!("{}(", calls.site.call)), "{calls:?}");
            let sum = counted.entry(calls.site.call.as_str()).or_insert((0, 0));
            *sum = (sum.0 + calls.count, sum.1 + calls.bytes);
        }
        assert_eq!(counted, RING.map(|(call, count, bytes)| (call, (count, bytes))).into(), "{program:?}");
    }
}

fn check_events(mpi: Mpi) {
    let traces = rings(mpi).map(|program| {
        let mut ended = Preloaded::start(program.launch(2), Mode::Events).wait();
        lines(&ended.links[0].trace(&mut anywhere))
    });
    assert_eq!(traces[0].len(), 602);
    assert!(
        traces.iter().all(|trace| *trace == traces[0]),
        "{mpi:?}: {:#?}",
        traces.map(|trace| trace[..6].to_vec())
    );
}

#[test]
fn one_ring_in_four_bindings_on_open_mpi() {
    check_counts(Mpi::OpenMpi);
}

#[test]
fn one_ring_in_four_bindings_on_mpich() {
    check_counts(Mpi::Mpich);
}

#[test]
fn all_bindings_give_the_same_events() {
    Mpi::DEBIAN.into_iter().for_each(check_events);
}

#[test]
fn python_is_counted_from_its_first_call() {
    let ended = Preloaded::start(Program::new("probe/ring.py").launch(2), Mode::Count).wait();
    let totals = totals(&ended.links[1]);
    assert_eq!(
        [&totals["Send"], &totals["Recv"]].map(|totals| (totals.count, totals.bytes)),
        [(100, 800); 2]
    );
}
