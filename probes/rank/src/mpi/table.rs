//! The one list of wrapped MPI functions. Each row stands for the C function, its `PMPI_` and
//! large-count (`_c`) names, and its names in the three Fortran bindings.

use rankscope_contract::family::{COLLECTIVE, FILE_IO, FILES, HANDLES, ONE_SIDED, POINT_TO_POINT};

use super::call::{Function, Mpi, MpiShape};
use super::collectives::{self as coll, FILE_COLLECTIVE, FILE_OPEN, creation, file_access};
use super::completion::{All, Any, Inspected, One, Several, Test, Wait};
use super::groups::Free;
use super::library::Library;
use super::messages::{Exchange, Matched, Probe, Receive, Receiving, Sending};
use super::one_sided::{self as rma, BeginEpoch, TestEpoch};
use super::operation::Form::{self, Blocking, Nonblocking, Persistent};
use super::operation::{Describe, FileAccess, Listed, Listing, Operation, Prepare};
use super::persistent::{Abandon, Start};
use crate::files::InFiles;
use crate::machine::{Arguments, entry, entry_with_arity};
use crate::measure::Measured;

const PLAIN: Listing = Listing::PLAIN;

fn point_to_point(table: &mut Table) {
    table.shaped::<Operation<Sending>, 6>("Send Bsend Ssend Rsend", Blocking);
    table.shaped::<Operation<Sending>, 7>("Isend Ibsend Issend Irsend", Nonblocking);
    table.listed("Send_init Bsend_init Ssend_init Rsend_init", 7, Persistent, Listing::of::<Sending>());
    table.shaped::<Receive<Receiving>, 7>("Recv", Blocking);
    table.shaped::<Operation<Receiving>, 7>("Irecv", Nonblocking);
    table.listed("Recv_init", 7, Persistent, Listing::of::<Receiving>());
    table.shaped::<Exchange<false>, 12>("Sendrecv", Blocking);
    table.shaped::<Exchange<false>, 12>("Isendrecv", Nonblocking);
    table.shaped::<Exchange<true>, 9>("Sendrecv_replace", Blocking);
    table.shaped::<Exchange<true>, 9>("Isendrecv_replace", Nonblocking);

    table.shaped::<Probe<false, false>, 4>("Probe", Blocking);
    table.shaped::<Probe<true, false>, 5>("Iprobe", Blocking);
    table.shaped::<Probe<false, true>, 5>("Mprobe", Blocking);
    table.shaped::<Probe<true, true>, 6>("Improbe", Blocking);
    table.shaped::<Receive<Matched>, 5>("Mrecv", Blocking);
    table.listed("Imrecv", 5, Nonblocking, Listing::of::<Matched>());

    table.shaped::<Start, 1>("Start", Blocking);
    table.shaped::<Start, 2>("Startall", Blocking);
    table.shaped::<Abandon<false>, 1>("Cancel", Blocking);
    table.shaped::<Wait<One>, 2>("Wait", Blocking);
    table.shaped::<Wait<All>, 3>("Waitall", Blocking);
    table.shaped::<Wait<Any>, 4>("Waitany", Blocking);
    table.shaped::<Wait<Several>, 5>("Waitsome", Blocking);
    table.shaped::<Test<One>, 3>("Test", Blocking);
    table.shaped::<Test<All>, 4>("Testall", Blocking);
    table.shaped::<Test<Any>, 5>("Testany", Blocking);
    table.shaped::<Test<Several>, 5>("Testsome", Blocking);
    table.shaped::<Test<Inspected>, 3>("Request_get_status", Blocking);
    table.listed("Buffer_detach Pready", 2, Blocking, PLAIN);
    table.listed("Pready_range Pready_list", 3, Blocking, PLAIN);
}

fn collectives(table: &mut Table) {
    table.frequent_collective::<coll::Barrier, 1>("Barrier");
    table.frequent_collective::<coll::Bcast, 5>("Bcast");
    table.frequent_collective::<coll::Allreduce, 6>("Allreduce");
    table.collective::<coll::Reduce>("Reduce", 7);
    table.collective::<coll::Scan>("Scan", 6);
    table.collective::<coll::Scan>("Exscan", 6);
    table.collective::<coll::Gather>("Gather", 8);
    table.collective::<coll::Gatherv>("Gatherv", 9);
    table.collective::<coll::Scatter>("Scatter", 8);
    table.collective::<coll::Scatterv>("Scatterv", 9);
    table.collective::<coll::Allgather>("Allgather", 7);
    table.collective::<coll::Allgatherv>("Allgatherv", 8);
    table.collective::<coll::Alltoall>("Alltoall", 7);
    table.collective::<coll::Alltoallv>("Alltoallv", 9);
    table.collective::<coll::Alltoallw>("Alltoallw", 9);
    table.collective::<coll::ReduceScatter>("Reduce_scatter", 6);
    table.collective::<coll::ReduceScatterBlock>("Reduce_scatter_block", 6);
    table.collective::<coll::NeighborAllgather>("Neighbor_allgather", 7);
    table.collective::<coll::NeighborAllgatherv>("Neighbor_allgatherv", 8);
    table.collective::<coll::NeighborAlltoall>("Neighbor_alltoall", 7);
    table.collective::<coll::NeighborAlltoallv>("Neighbor_alltoallv", 9);
    table.collective::<coll::NeighborAlltoallw>("Neighbor_alltoallw", 9);

    table.listed("Comm_dup", 2, Blocking, creation::<0>());
    table.listed("Comm_idup", 3, Nonblocking, creation::<0>());
    table.listed("Comm_idup_with_info", 4, Nonblocking, creation::<0>());
    table.listed("Comm_dup_with_info Comm_create Cart_sub Intercomm_merge", 3, Blocking, creation::<0>());
    table.listed("Comm_split", 4, Blocking, creation::<0>());
    table.listed("Comm_split_type", 5, Blocking, creation::<0>());
    table.listed("Cart_create Graph_create", 6, Blocking, creation::<0>());
    table.listed("Dist_graph_create", 9, Blocking, creation::<0>());
    table.listed("Dist_graph_create_adjacent", 10, Blocking, creation::<0>());
    table.listed("Comm_create_group", 4, Blocking, PLAIN);
    table.listed("Intercomm_create", 6, Blocking, PLAIN);
    table.listed("Finalize", 0, Blocking, PLAIN);
}

fn one_sided(table: &mut Table) {
    table.listed("Put Get", 8, Blocking, rma::access::<3, 7>());
    table.listed("Rput Rget", 9, Nonblocking, rma::access::<3, 7>());
    table.listed("Accumulate", 9, Blocking, rma::access::<3, 8>());
    table.listed("Raccumulate", 10, Nonblocking, rma::access::<3, 8>());
    table.listed("Get_accumulate", 12, Blocking, rma::access::<6, 11>());
    table.listed("Rget_accumulate", 13, Nonblocking, rma::access::<6, 11>());
    table.listed("Fetch_and_op", 7, Blocking, rma::atomic::<3>());
    table.listed("Compare_and_swap", 7, Blocking, rma::atomic::<4>());

    table.listed("Win_fence", 2, Blocking, rma::FENCE);
    table.shaped::<BeginEpoch<true>, 3>("Win_post", Blocking);
    table.shaped::<BeginEpoch<false>, 3>("Win_start", Blocking);
    table.listed("Win_complete", 1, Blocking, rma::COMPLETE);
    table.listed("Win_wait", 1, Blocking, rma::WAIT);
    table.shaped::<TestEpoch, 2>("Win_test", Blocking);
    table.listed("Win_lock", 4, Blocking, rma::LOCK);
    table.listed("Win_lock_all", 2, Blocking, PLAIN);
    table.listed("Win_unlock", 2, Blocking, rma::UNLOCK);
    table.listed("Win_unlock_all", 1, Blocking, rma::UNLOCK_ALL);
    table.listed("Win_flush Win_flush_local", 2, Blocking, rma::FLUSH);
    table.listed("Win_flush_all Win_flush_local_all", 1, Blocking, rma::FLUSH_ALL);

    table.listed("Win_create", 6, Blocking, creation::<4>());
    table.listed("Win_allocate Win_allocate_shared", 6, Blocking, creation::<3>());
    table.listed("Win_create_dynamic", 3, Blocking, creation::<1>());
}

fn file_io(table: &mut Table) {
    let (alone, alone_at) = (file_access::<2>(PLAIN), file_access::<3>(PLAIN));
    let (together, together_at) = (file_access::<2>(FILE_COLLECTIVE), file_access::<3>(FILE_COLLECTIVE));
    for verb in ["read", "write"] {
        table.listed(&format!("File_{verb} File_{verb}_shared"), 5, Blocking, alone);
        table.listed(&format!("File_i{verb} File_i{verb}_shared"), 5, Nonblocking, alone);
        table.listed(&format!("File_{verb}_at"), 6, Blocking, alone_at);
        table.listed(&format!("File_i{verb}_at"), 6, Nonblocking, alone_at);
        table.listed(&format!("File_{verb}_all File_{verb}_ordered"), 5, Blocking, together);
        table.listed(&format!("File_i{verb}_all"), 5, Nonblocking, together);
        table.listed(&format!("File_{verb}_at_all"), 6, Blocking, together_at);
        table.listed(&format!("File_i{verb}_at_all"), 6, Nonblocking, together_at);
        table.listed(&format!("File_{verb}_all_begin File_{verb}_ordered_begin"), 4, Blocking, together);
        table.listed(&format!("File_{verb}_at_all_begin"), 5, Blocking, together_at);
        table.listed(
            &format!("File_{verb}_all_end File_{verb}_at_all_end File_{verb}_ordered_end"),
            3,
            Blocking,
            PLAIN,
        );
    }
    table.listed("File_sync", 1, Blocking, FILE_COLLECTIVE);
    table.listed("File_set_size File_preallocate", 2, Blocking, FILE_COLLECTIVE);
    table.listed("File_seek_shared", 3, Blocking, FILE_COLLECTIVE);
    table.strings = 1;
    table.listed("File_open", 5, Blocking, FILE_OPEN);
    table.listed("File_set_view", 6, Blocking, FILE_COLLECTIVE);
    table.listed("File_delete", 2, Blocking, PLAIN);
}

fn file_close(table: &mut Table) {
    table.add("File_close", 1, Blocking, PLAIN, entry::<InFiles<Measured<Mpi<Free<true>>>>, [usize; 1]>());
}

fn handles(table: &mut Table) {
    table.shaped::<Free<false>, 1>("Comm_free Comm_disconnect Win_free", Blocking);
    table.shaped::<Abandon<true>, 1>("Request_free", Blocking);
}

pub fn functions(library: &'static Library) -> impl Iterator<Item = Function> {
    let families = [
        (POINT_TO_POINT, point_to_point as fn(&mut Table)),
        (COLLECTIVE, collectives),
        (ONE_SIDED, one_sided),
        (FILE_IO | FILES, file_io),
        (HANDLES | FILES, file_close),
        (HANDLES, handles),
    ];
    families.into_iter().flat_map(move |(family, fill)| {
        let mut table = Table { library, family, strings: 0, functions: Vec::new() };
        fill(&mut table);
        table.functions
    })
}

struct Table {
    library: &'static Library,
    family: u32,
    /// The number of string arguments in the rows that follow.
    strings: usize,
    functions: Vec<Function>,
}

impl Table {
    /// Functions of `N` arguments with a wrapper of their own.
    fn shaped<S: MpiShape, const N: usize>(&mut self, names: &str, form: Form)
    where
        [usize; N]: Arguments,
    {
        self.add(names, N, form, PLAIN, entry::<Measured<Mpi<S>>, [usize; N]>());
    }

    /// Functions that share a wrapper with all others of their arity.
    fn listed(&mut self, names: &str, arity: usize, form: Form, listing: Listing) {
        let entry = match form {
            Persistent => entry_with_arity::<Measured<Mpi<Prepare>>>(arity),
            _ if self.family & FILES != 0 => entry_with_arity::<InFiles<Measured<Mpi<FileAccess>>>>(arity),
            Blocking | Nonblocking => entry_with_arity::<Measured<Mpi<Operation<Listed>>>>(arity),
        };
        if let Some(entry) = entry {
            self.add(names, arity, form, listing, entry);
        }
    }

    fn collective<D: Describe>(&mut self, name: &str, arity: usize) {
        self.listed(name, arity, Blocking, Listing::of::<D>());
        self.with_requests(name, arity, Listing::of::<D>());
    }

    fn frequent_collective<D: Describe, const N: usize>(&mut self, name: &str)
    where
        [usize; N]: Arguments,
    {
        self.shaped::<Operation<D>, N>(name, Blocking);
        self.with_requests(name, N, Listing::of::<D>());
    }

    /// The nonblocking form adds a request, and the persistent one an info too.
    fn with_requests(&mut self, name: &str, arity: usize, listing: Listing) {
        self.listed(&format!("I{}", name.to_ascii_lowercase()), arity + 1, Nonblocking, listing);
        self.listed(&format!("{name}_init"), arity + 2, Persistent, listing);
    }

    fn add(&mut self, names: &str, arity: usize, form: Form, listing: Listing, entry: usize) {
        let (library, strings) = (self.library, self.strings);
        let family = if form == Persistent { HANDLES } else { self.family };
        for name in names.split(' ') {
            for (large, suffix) in [(false, ""), (true, "_c")] {
                let name = format!("MPI_{name}{suffix}");
                self.functions.push(Function {
                    library,
                    large,
                    form,
                    listing,
                    name,
                    family,
                    arity,
                    strings,
                    entry,
                });
            }
        }
    }
}
