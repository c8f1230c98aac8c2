//! What the `mpi.h` of each family of MPI libraries says. A test includes this file and compares
//! it with the real headers, so it depends on nothing.

use std::ffi::CStr;

/// A predefined handle.
#[derive(Clone, Copy)]
pub enum Handle {
    Value(usize),
    AddressOf(&'static CStr),
}

#[derive(Clone, Copy)]
pub struct Abi {
    /// The size of every handle but `MPI_File`, which is always a pointer.
    pub handle_bytes: usize,
    pub comm_world: Handle,
    pub comm_null: Handle,
    pub datatype_null: Handle,
    pub request_null: Handle,
    pub win_null: Handle,
    pub file_null: Handle,
    pub byte: Handle,
    pub any_source: i32,
    pub any_tag: i32,
    pub proc_null: i32,
    pub root: i32,
    pub in_place: usize,
    pub status_ignore: usize,
    pub cart: i32,
    pub graph: i32,
    pub dist_graph: i32,
    /// The size of `MPI_Status` and the places of its public fields, in ints.
    pub status_ints: usize,
    pub status_source: usize,
    pub status_tag: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    OpenMpi,
    Mpich,
    Standard,
}

impl Abi {
    /// The bytes and the cancelled flag of a status, where its private fields are part of the ABI.
    #[inline(always)]
    pub fn size_and_cancelled(&self, status: impl Fn(usize) -> u32) -> Option<(u64, bool)> {
        let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        match self.kind {
            Kind::OpenMpi => Some((join(status(4), status(5)), status(3) != 0)),
            Kind::Mpich => Some((join(status(0), status(1) >> 1), status(1) & 1 != 0)),
            Kind::Standard => None,
        }
    }
}

pub const OPEN_MPI: Abi = Abi {
    handle_bytes: 8,
    comm_world: Handle::AddressOf(c"ompi_mpi_comm_world"),
    comm_null: Handle::AddressOf(c"ompi_mpi_comm_null"),
    datatype_null: Handle::AddressOf(c"ompi_mpi_datatype_null"),
    request_null: Handle::AddressOf(c"ompi_request_null"),
    win_null: Handle::AddressOf(c"ompi_mpi_win_null"),
    file_null: Handle::AddressOf(c"ompi_mpi_file_null"),
    byte: Handle::AddressOf(c"ompi_mpi_byte"),
    any_source: -1,
    any_tag: -1,
    proc_null: -2,
    root: -4,
    in_place: 1,
    status_ignore: 0,
    cart: 1,
    graph: 2,
    dist_graph: 3,
    status_ints: 6,
    status_source: 0,
    status_tag: 1,
    kind: Kind::OpenMpi,
};

pub const MPICH: Abi = Abi {
    handle_bytes: 4,
    comm_world: Handle::Value(0x4400_0000),
    comm_null: Handle::Value(0x0400_0000),
    datatype_null: Handle::Value(0x0c00_0000),
    request_null: Handle::Value(0x2c00_0000),
    win_null: Handle::Value(0x2000_0000),
    file_null: Handle::Value(0),
    byte: Handle::Value(0x4c00_010d),
    any_source: -2,
    any_tag: -1,
    proc_null: -1,
    root: -3,
    in_place: usize::MAX,
    status_ignore: 1,
    cart: 2,
    graph: 1,
    dist_graph: 3,
    status_ints: 5,
    status_source: 2,
    status_tag: 3,
    kind: Kind::Mpich,
};

/// The standard ABI of MPI 5.0.
pub const STANDARD: Abi = Abi {
    handle_bytes: 8,
    comm_world: Handle::Value(0x101),
    comm_null: Handle::Value(0x100),
    datatype_null: Handle::Value(0x200),
    request_null: Handle::Value(0x180),
    win_null: Handle::Value(0x110),
    file_null: Handle::Value(0x118),
    byte: Handle::Value(0x247),
    any_source: -1,
    any_tag: -2,
    proc_null: -3,
    root: -4,
    in_place: 1,
    status_ignore: 0,
    cart: 211,
    graph: 212,
    dist_graph: 213,
    status_ints: 8,
    status_source: 0,
    status_tag: 1,
    kind: Kind::Standard,
};
