//! Collective operations. Each counts the bytes that this rank contributes or, in a scatter, gets.

use rankscope_contract::{OWN_RANK, Pattern, Record, Site};

use super::call::Call;
use super::groups::{self, Kind};
use super::library::ask;
use super::operation::{Describe, Listing};

#[inline(always)]
fn collective(call: Call, site: &Site, pattern: Pattern, comm: usize) -> Option<Record> {
    let handle = call.handle(comm);
    let members = groups::list(call.library, Kind::Comm, handle, site)?;
    let root = match pattern {
        Pattern::FromRoot | Pattern::ToRoot => match role(call, comm - 1) {
            Role::Member => call.int(comm - 1),
            Role::RemoteRoot => OWN_RANK,
            Role::Bystander => return None,
        },
        Pattern::Neighbours => groups::shared_list(call.library, Kind::Topology, handle)?.into(),
        _ => 0,
    };
    Some(Record::Collective { pattern, members, root })
}

/// On an inter-communicator, the root's group contributes nothing, and MPI ignores its arguments.
#[derive(PartialEq)]
enum Role {
    Member,
    RemoteRoot,
    Bystander,
}

#[inline(always)]
fn role(call: Call, root: usize) -> Role {
    match call.int(root) {
        0.. => Role::Member,
        root if root == call.library.abi.root => Role::RemoteRoot,
        _ => Role::Bystander,
    }
}

fn query(call: Call, comm: usize, query: unsafe extern "C" fn(usize, *mut i32) -> i32) -> usize {
    // SAFETY: sizes are worked out after MPI has accepted the communicator.
    ask(|answer| unsafe { query(call.handle(comm), answer) }).unwrap_or(0).max(0) as usize
}

fn own_size(call: Call, comm: usize) -> usize {
    query(call, comm, call.library.queries.Comm_size)
}

fn peers(call: Call, comm: usize) -> usize {
    let queries = &call.library.queries;
    let is_inter = query(call, comm, queries.Comm_test_inter) != 0;
    query(call, comm, if is_inter { queries.Comm_remote_size } else { queries.Comm_size })
}

fn destinations(call: Call, comm: usize) -> usize {
    // SAFETY: sizes are worked out after MPI has accepted the communicator.
    let topology = crate::keeping_errno(|| unsafe { groups::topology(call.library, call.handle(comm)) });
    topology.map_or(0, |topology| topology.destinations.len())
}

/// This rank's entry of the counts at `counts`, which the displacements and the datatype follow.
fn own_share(call: Call, site: &Site, counts: usize, comm: usize) -> u64 {
    let rank = query(call, comm, call.library.queries.Comm_rank);
    call.size(call.count_at(counts, rank), call.handle(counts + 2), site)
}

fn sum(call: Call, site: &Site, counts: usize, length: usize, datatype: usize) -> u64 {
    let total = (0..length).map(|place| call.count_at(counts, place)).fold(0, i64::wrapping_add);
    call.size(total, call.handle(datatype), site)
}

fn sum_with_datatypes(call: Call, site: &Site, counts: usize, length: usize) -> u64 {
    let size = |place| call.size(call.count_at(counts, place), call.handle_at(counts + 2, place), site);
    (0..length).map(size).fold(0, u64::wrapping_add)
}

/// Of the send arguments at 1 and the receive arguments at `received`, those that are in use.
fn significant(call: Call, received: usize) -> usize {
    if call.is_in_place(0) { received } else { 1 }
}

/// Declares each operation with its pattern, the index of its communicator, and its bytes.
macro_rules! collectives {
    ($($name:ident: $pattern:ident, $comm:literal, |$call:pat_param, $site:pat_param| $bytes:expr;)+) => {$(
        pub struct $name;

        impl Describe for $name {
            #[inline(always)]
            fn operation(call: Call, site: &Site) -> Option<Record> {
                collective(call, site, Pattern::$pattern, $comm)
            }

            #[inline(always)]
            fn bytes($call: Call, $site: &Site) -> u64 {
                $bytes
            }
        }
    )+};
}

collectives! {
    Barrier: Barrier, 0, |_, _| 0;
    Bcast: FromRoot, 4, |call, site| if role(call, 3) == Role::Bystander { 0 } else { call.bytes(1, site) };
    Reduce: ToRoot, 6, |call, site| if role(call, 5) == Role::Member { call.bytes(2, site) } else { 0 };
    Allreduce: AllToAll, 5, |call, site| call.bytes(2, site);
    Scan: Scan, 5, |call, site| call.bytes(2, site);
    Gather: ToRoot, 7, |call, site| match role(call, 6) {
        Role::Member => call.bytes(significant(call, 4), site),
        _ => 0,
    };
    Gatherv: ToRoot, 8, |call, site| match role(call, 7) {
        Role::Member if call.is_in_place(0) => own_share(call, site, 4, 8),
        Role::Member => call.bytes(1, site),
        _ => 0,
    };
    Scatter: FromRoot, 7, |call, site| match role(call, 6) {
        Role::Member => call.bytes(if call.is_in_place(3) { 1 } else { 4 }, site),
        _ => 0,
    };
    Scatterv: FromRoot, 8, |call, site| match role(call, 7) {
        Role::Member if call.is_in_place(4) => own_share(call, site, 1, 8),
        Role::Member => call.bytes(5, site),
        _ => 0,
    };
    Allgather: AllToAll, 6, |call, site| call.bytes(significant(call, 4), site);
    Allgatherv: AllToAll, 7, |call, site| {
        if call.is_in_place(0) { own_share(call, site, 4, 7) } else { call.bytes(1, site) }
    };
    Alltoall: AllToAll, 6, |call, site| call.bytes(significant(call, 4), site) * peers(call, 6) as u64;
    Alltoallv: AllToAll, 8, |call, site| {
        let counts = significant(call, 5);
        sum(call, site, counts, peers(call, 8), counts + 2)
    };
    Alltoallw: AllToAll, 8, |call, site| sum_with_datatypes(call, site, significant(call, 5), peers(call, 8));
    ReduceScatter: AllToAll, 5, |call, site| sum(call, site, 2, own_size(call, 5), 3);
    ReduceScatterBlock: AllToAll, 5, |call, site| call.bytes(2, site) * own_size(call, 5) as u64;
    NeighborAllgather: Neighbours, 6, |call, site| call.bytes(1, site);
    NeighborAllgatherv: Neighbours, 7, |call, site| call.bytes(1, site);
    NeighborAlltoall: Neighbours, 6, |call, site| call.bytes(1, site) * destinations(call, 6) as u64;
    NeighborAlltoallv: Neighbours, 8, |call, site| sum(call, site, 1, destinations(call, 8), 3);
    NeighborAlltoallw: Neighbours, 8, |call, site| sum_with_datatypes(call, site, 1, destinations(call, 8));
}

/// Makes a communicator or a window from the communicator at `COMM`.
pub const fn creation<const COMM: usize>() -> Listing {
    Listing { operation: |call, site| collective(call, site, Pattern::AllToAll, COMM), ..Listing::PLAIN }
}

pub const FILE_OPEN: Listing =
    Listing { operation: |call, site| collective(call, site, Pattern::File, 0), ..Listing::PLAIN };

/// A collective call on the file that is its first argument.
pub const FILE_COLLECTIVE: Listing = Listing {
    operation: |call, site| {
        let members = groups::list(call.library, Kind::File, call.word(0), site)?;
        Some(Record::Collective { pattern: Pattern::File, members, root: 0 })
    },
    ..Listing::PLAIN
};

/// Reads or writes the count at `COUNT` of the datatype after it.
pub const fn file_access<const COUNT: usize>(of: Listing) -> Listing {
    Listing { bytes: |call, site| call.bytes(COUNT, site), ..of }
}
