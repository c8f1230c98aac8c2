//! The probe's constants against each real `mpi.h`.

#[path = "../../../probes/rank/src/mpi/abi.rs"]
mod constants;

use constants::{Abi, Handle, Kind, MPICH, OPEN_MPI, STANDARD};
use rankscope_tests::{Folder, Mpi, Output, Program, User};

/// C expressions, each with the value that the probe takes it to have.
fn claims(abi: &Abi) -> Vec<(&'static str, String)> {
    let handle = |handle| match handle {
        Handle::Value(value) => value.to_string(),
        Handle::AddressOf(symbol) => format!("&{}", symbol.to_string_lossy()),
    };
    let mut claims = vec![
        ("MPI_COMM_WORLD", handle(abi.comm_world)),
        ("MPI_COMM_NULL", handle(abi.comm_null)),
        ("MPI_DATATYPE_NULL", handle(abi.datatype_null)),
        ("MPI_REQUEST_NULL", handle(abi.request_null)),
        ("MPI_WIN_NULL", handle(abi.win_null)),
        ("MPI_FILE_NULL", handle(abi.file_null)),
        ("MPI_BYTE", handle(abi.byte)),
    ];
    let numbers = [
        ("MPI_SUCCESS", 0),
        ("MPI_ANY_SOURCE", abi.any_source as i64),
        ("MPI_ANY_TAG", abi.any_tag as i64),
        ("MPI_PROC_NULL", abi.proc_null as i64),
        ("MPI_ROOT", abi.root as i64),
        ("MPI_UNDEFINED < 0", 1),
        ("MPI_IN_PLACE", abi.in_place as i64),
        ("MPI_STATUS_IGNORE", abi.status_ignore as i64),
        ("MPI_STATUSES_IGNORE", abi.status_ignore as i64),
        ("MPI_CART", abi.cart as i64),
        ("MPI_GRAPH", abi.graph as i64),
        ("MPI_DIST_GRAPH", abi.dist_graph as i64),
        ("MPI_MAX_LIBRARY_VERSION_STRING <= 16384", 1),
        ("sizeof(MPI_Status)", 4 * abi.status_ints as i64),
        ("offsetof(MPI_Status, MPI_SOURCE)", 4 * abi.status_source as i64),
        ("offsetof(MPI_Status, MPI_TAG)", 4 * abi.status_tag as i64),
        ("sizeof(MPI_File)", 8),
        ("sizeof(MPI_Count)", 8),
    ];
    let handles = [
        "sizeof(MPI_Comm)",
        "sizeof(MPI_Datatype)",
        "sizeof(MPI_Group)",
        "sizeof(MPI_Request)",
        "sizeof(MPI_Message)",
        "sizeof(MPI_Win)",
    ];
    let numbers = numbers.into_iter().chain(handles.map(|size| (size, abi.handle_bytes as i64)));
    claims.extend(numbers.map(|(expression, value)| (expression, value.to_string())));
    claims
}

fn check(mpi: Mpi, flags: &[&str], abi: Abi) {
    let claims: Vec<_> =
        claims(&abi).iter().map(|(expression, value)| format!("SAME({expression}, {value});")).collect();
    let claims = format!("-DCLAIMS={}", claims.concat());
    let program = Program::new("probe/constants.c").mpi(mpi).flags(flags).flags(&[&claims]).build();
    let output = Output::of(&mut Folder::new(User::Current).command(program)).succeeded();

    let ints =
        output.stdout.lines().find_map(|line| line.strip_prefix("status ")).unwrap().split_whitespace();
    let ints: Vec<u32> = ints.map(|int| int.parse().unwrap()).collect();
    let expected = (abi.kind != Kind::Standard).then_some(((5 << 32) + 6, true));
    assert_eq!(abi.size_and_cancelled(|place| ints[place]), expected);
}

#[test]
fn debian_headers() {
    check(Mpi::OpenMpi, &[], OPEN_MPI);
    check(Mpi::Mpich, &[], MPICH);
}

#[test]
fn conda_headers() {
    check(Mpi::OpenMpi5, &[], OPEN_MPI);
    check(Mpi::Mpich5, &[], MPICH);
    check(Mpi::Mpich5, &["-mpi-abi"], STANDARD);
}
