//! File calls are counted exactly and once, at the program's own line, in a job that was not prepared.

use std::collections::BTreeSet;
use std::fs;

use rankscope_report::FileTotals;
use rankscope_tests::{Launch, Mpi, Program};

const SCRIPT: &str = r#"fn next(job) { step("files", 0.4).probe("io-calls") }"#;

/// As a mark in the source has it, after its line's number.
fn as_mark(totals: &FileTotals) -> String {
    let file = totals.path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("-");
    let each = totals.bytes as f64 / totals.count as f64;
    format!("{}: {} {file} {each}", totals.site.location.line.unwrap_or(0), totals.site.call)
}

fn check(program: &Program, launch: Launch) {
    let job = launch.start();
    let script = job.folder().write("files.rhai", SCRIPT);
    let measured =
        job.attach(&["--strategy", script.to_str().unwrap(), "--budget", "100%", "--duration", "0.4s"]);
    job.finish();

    let source = fs::read_to_string(program.source()).unwrap();
    let marks = source
        .lines()
        .zip(1..)
        .filter_map(|(text, line)| Some(format!("{line}: {}", text.split_once(" counts: ")?.1)));
    let files = &measured.report.files;
    assert_eq!(
        files.iter().map(as_mark).collect::<BTreeSet<_>>(),
        marks.collect(),
        "{program:?}\n{measured}"
    );
    // The probe comes on and is read in the middle of an iteration.
    let counts = || files.iter().map(|totals| totals.count.div_ceil(totals.ranks.len()));
    let (least, most) = (counts().min().unwrap(), counts().max().unwrap());
    assert!(least >= 3 && most - least <= 2, "{program:?}\n{files:#?}");
    assert!(files.iter().all(|totals| totals.seconds > 0.0 && totals.seconds < 1.0), "{files:#?}");
}

#[test]
fn posix_and_stdio_in_their_plain_and_checked_forms() {
    for flags in [
        &["-U_FORTIFY_SOURCE"][..],
        &["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-fexceptions", "-fno-plt"],
    ] {
        let program = Program::new("files/forms.c").flags(flags);
        check(&program, program.launch(1));
    }
}

#[test]
fn the_streams_of_cpp() {
    let program = Program::new("files/streams.cpp");
    check(&program, program.launch(1));
}

#[test]
fn the_units_of_fortran_and_mpi_io_beside_messages() {
    for mpi in Mpi::DEBIAN {
        let program = Program::new("files/units.f90").mpi(mpi).flags(&["-fallow-argument-mismatch"]);
        check(
            &program,
            program.launch(2).env("OMPI_MCA_btl", "self,tcp").env("OMPI_MCA_btl_tcp_if_include", "lo"),
        );
    }
}
