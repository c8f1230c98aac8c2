//! The MPI library of this process, and the local queries that the probe makes to it.

use std::ffi::CStr;

use rankscope_contract::{ANY, Record, Site, mpi_state};

use super::abi::{Abi, Handle, Kind, MPICH, OPEN_MPI, STANDARD};
use crate::slots::lookup;

/// Libraries whose version text holds one of these keep MPICH's ABI.
const MPICH_FAMILY: [&str; 3] = ["MPICH", "MVAPICH", "Intel(R) MPI"];

/// Open MPI gives its predefined datatypes the first Fortran handles, of which it has more than this.
const OPEN_MPI_PREDEFINED_TYPES: u32 = 64;

/// Declares the queries. Each takes valid handles only, and none communicates.
macro_rules! queries {
    ($($name:ident($($argument:ty),*);)+) => {
        #[allow(non_snake_case)]
        pub struct Queries {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> i32,)+
        }

        impl Queries {
            fn find() -> Option<Self> {
                Some(Self {$($name: {
                    let name = CStr::from_bytes_with_nul(concat!("PMPI_", stringify!($name), "\0").as_bytes());
                    // SAFETY: the signature is the standard's, with a handle as one word.
                    unsafe { function(name.ok()?)? }
                },)+})
            }
        }
    };
}

queries! {
    Initialized(*mut i32);
    Get_library_version(*mut u8, *mut i32);
    Type_size_x(usize, *mut i64);
    Get_elements_x(*const u32, usize, *mut i64);
    Test_cancelled(*const u32, *mut i32);
    Comm_rank(usize, *mut i32);
    Comm_size(usize, *mut i32);
    Comm_remote_size(usize, *mut i32);
    Comm_test_inter(usize, *mut i32);
    Comm_group(usize, *mut usize);
    Comm_remote_group(usize, *mut usize);
    Win_get_group(usize, *mut usize);
    Group_size(usize, *mut i32);
    Group_rank(usize, *mut i32);
    Group_translate_ranks(usize, i32, *const u32, usize, *mut u32);
    Group_free(*mut usize);
    Topo_test(usize, *mut i32);
    Cartdim_get(usize, *mut i32);
    Cart_shift(usize, i32, i32, *mut u32, *mut u32);
    Graph_neighbors_count(usize, i32, *mut i32);
    Graph_neighbors(usize, i32, i32, *mut u32);
    Dist_graph_neighbors_count(usize, *mut i32, *mut i32, *mut i32);
    Dist_graph_neighbors(usize, i32, *mut u32, *mut u32, i32, *mut u32, *mut u32);
}

/// # Safety
/// `F` is the type of a pointer to the function.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    lookup(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

/// Makes a query that has one result.
#[inline(always)]
pub fn ask<T: Default>(query: impl FnOnce(*mut T) -> i32) -> Option<T> {
    let mut result = T::default();
    (query(&mut result) == 0).then_some(result)
}

pub struct Library {
    pub abi: Abi,
    /// Keeps the bits of a word that a handle has.
    pub handle_mask: usize,
    pub comm_world: usize,
    pub comm_null: usize,
    pub datatype_null: usize,
    pub request_null: usize,
    pub win_null: usize,
    pub file_null: usize,
    byte: usize,
    pub queries: Queries,
    /// Absent from a library that was built without MPI-IO.
    pub file_get_group: Option<unsafe extern "C" fn(usize, *mut usize) -> i32>,
    type_c2f: Option<unsafe extern "C" fn(usize) -> u32>,
    /// Some address in the library.
    pub address: usize,
    pub version: String,
}

impl Library {
    /// Fails with an [`mpi_state`]. Makes only the calls that any thread may make at any time.
    pub fn find() -> Result<Self, u32> {
        let address = lookup(c"PMPI_Initialized").ok_or(mpi_state::ABSENT)?;
        let queries = Queries::find().ok_or(mpi_state::UNKNOWN_ABI)?;
        let mut text = vec![0; 16 << 10];
        // SAFETY: the buffer is twice as long as any library's MPI_MAX_LIBRARY_VERSION_STRING.
        unsafe { (queries.Get_library_version)(text.as_mut_ptr(), &mut 0) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        let abi = if has_standard_abi() {
            STANDARD
        } else if MPICH_FAMILY.iter().any(|name| text.contains(name)) {
            MPICH
        } else {
            OPEN_MPI
        };
        let handle = |handle| match handle {
            Handle::Value(value) => Ok(value),
            Handle::AddressOf(symbol) => lookup(symbol).ok_or(mpi_state::UNKNOWN_ABI),
        };
        // SAFETY: the signatures are the standard's.
        let (file_get_group, type_c2f) =
            unsafe { (function(c"PMPI_File_get_group"), function(c"PMPI_Type_c2f")) };
        Ok(Self {
            abi,
            handle_mask: usize::MAX >> (64 - 8 * abi.handle_bytes),
            comm_world: handle(abi.comm_world)?,
            comm_null: handle(abi.comm_null)?,
            datatype_null: handle(abi.datatype_null)?,
            request_null: handle(abi.request_null)?,
            win_null: handle(abi.win_null)?,
            file_null: handle(abi.file_null).unwrap_or(0),
            byte: handle(abi.byte)?,
            queries,
            file_get_group,
            type_c2f,
            address,
            version: short_version(&text),
        })
    }

    pub fn is_initialised(&self) -> bool {
        // SAFETY: any thread may ask this at any time.
        ask(|flag| unsafe { (self.queries.Initialized)(flag) }).is_some_and(|flag| flag != 0)
    }

    /// # Safety
    /// MPI has just accepted the datatype in a call, unless the count is 0. Bits beyond the handle's
    /// may be set.
    #[inline(always)]
    pub unsafe fn bytes(&self, count: i64, datatype: usize, site: &Site) -> u64 {
        if count <= 0 {
            return 0;
        }
        let cached = site.datatype_size.get();
        let size = if site.datatype.get() == datatype as u64 && cached != 0 {
            cached - 1
        } else {
            std::hint::cold_path();
            // SAFETY: the caller's promise is passed on.
            unsafe { self.ask_size(datatype, site) }
        };
        size.wrapping_mul(count as u64)
    }

    /// Only a predefined datatype's size is kept, since any other's handle may be given out again.
    #[inline(never)]
    unsafe fn ask_size(&self, word: usize, site: &Site) -> u64 {
        let datatype = word & self.handle_mask;
        if datatype == 0 || datatype == self.datatype_null {
            return 0;
        }
        // SAFETY: the caller vouches for the datatype.
        let size =
            ask(|size| unsafe { (self.queries.Type_size_x)(datatype, size) }).unwrap_or(0).max(0) as u64;
        if site.datatype.get() != word as u64 {
            let predefined = match self.abi.kind {
                Kind::OpenMpi => {
                    // SAFETY: as above.
                    self.type_c2f.is_some_and(|c2f| unsafe { c2f(datatype) } < OPEN_MPI_PREDEFINED_TYPES)
                }
                Kind::Mpich => datatype >> 30 == 1,
                Kind::Standard => datatype < 4096,
            };
            site.datatype.set(word as u64);
            site.datatype_size.set(if predefined { size + 1 } else { 0 });
        }
        size
    }

    /// The size of the message in a status, and the record of the whole status.
    ///
    /// # Safety
    /// MPI has just filled in the status.
    #[inline(always)]
    pub unsafe fn read_status(&self, status: *const u32) -> (u64, Record) {
        // SAFETY: the places lie within this ABI's status, which is what the queries take.
        let (source, tag, (bytes, cancelled)) = unsafe {
            let int = |place| *status.add(place);
            let private = self.abi.size_and_cancelled(int).unwrap_or_else(|| {
                let bytes = ask(|count| (self.queries.Get_elements_x)(status, self.byte, count));
                let cancelled = ask(|flag| (self.queries.Test_cancelled)(status, flag));
                (bytes.unwrap_or(0).max(0) as u64, cancelled.unwrap_or(0) != 0)
            });
            (int(self.abi.status_source) as i32, int(self.abi.status_tag) as i32, private)
        };
        (bytes, Record::Status { source: source.max(ANY), tag: tag.max(ANY), bytes, cancelled })
    }
}

fn has_standard_abi() -> bool {
    type GetVersion = unsafe extern "C" fn(*mut i32, *mut i32) -> i32;
    // SAFETY: the signature is the standard's, and any thread may ask this at any time.
    unsafe {
        function::<GetVersion>(c"PMPI_Abi_get_version").and_then(|get| ask(|major| get(major, &mut 0)))
            == Some(1)
    }
}

/// "Open MPI v4.1.4, package: …" and "MPICH Version:\t4.0.2\n…" become a name and a number.
fn short_version(text: &str) -> String {
    let words = text.split([',', '\n']).next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.starts_with("Version") && *word != ":");
    let words = words
        .map(|word| word.strip_prefix('v').filter(|rest| rest.starts_with(char::is_numeric)).unwrap_or(word));
    words.collect::<Vec<_>>().join(" ")
}
