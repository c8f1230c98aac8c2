//! The MPI calls: which are wrapped, and what their arguments mean.
//!
//! Only the C functions are measured. Every Fortran binding ends in one of them, having turned
//! handles, sentinels and array descriptors into C's, so its own wrapper just notes the caller.

mod abi;
mod call;
mod collectives;
mod completion;
mod groups;
mod init;
mod library;
mod messages;
mod one_sided;
mod operation;
mod persistent;
mod table;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Release;

use rankscope_contract::{family, mpi_state};

use call::Function;
use library::Library;

use crate::files::InFiles;
use crate::machine;
use crate::measure::Forwarded;
use crate::memory::HEADER;
use crate::slots::{Catalogue, Module, Wrapping};

/// How the file names of an MPI's own parts begin. Their calls to MPI are not the program's.
const INTERNAL_MODULES: [&str; 6] = ["mca_", "libmca_", "libopen-", "libompitrace", "libhcoll", "libucc"];

/// What compilers and bindings append to a Fortran name, and what the C name has in its place.
const FORTRAN_SUFFIXES: [(&str, &str); 7] = [
    ("_f08ts_large_", "_c"),
    ("_f08_large_", "_c"),
    ("_f08ts_", ""),
    ("_f08_", ""),
    ("__", ""),
    ("_", ""),
    ("", ""),
];

pub struct MpiCalls;

struct Found {
    library: &'static Library,
    /// By their C names in lower case.
    functions: BTreeMap<String, Function>,
}

static FOUND: OnceLock<Found> = OnceLock::new();

fn found() -> Result<&'static Found, u32> {
    if let Some(found) = FOUND.get() {
        return Ok(found);
    }
    let library = &*Box::leak(Box::new(Library::find()?));
    let functions = table::functions(library).map(|function| (function.name.to_ascii_lowercase(), function));
    Ok(FOUND.get_or_init(|| Found { library, functions: functions.collect() }))
}

impl Catalogue for MpiCalls {
    fn prepare(&self) {
        let state = found().map(|found| {
            HEADER.mpi_version.set(found.library.version.as_bytes());
            if found.library.is_initialised() { mpi_state::READY } else { mpi_state::NOT_INITIALISED }
        });
        HEADER.mpi.store(state.unwrap_or_else(|state| state), Release);
    }

    fn find(&self, importer: &Module, symbol: &str) -> Option<Wrapping> {
        let name = symbol.strip_prefix('P').unwrap_or(symbol);
        let found = FOUND.get().filter(|_| name.starts_with("MPI_") || name.starts_with("mpi_"))?;
        let is_internal = importer.contains(found.library.address)
            || INTERNAL_MODULES.iter().any(|prefix| importer.file_name.starts_with(prefix.as_bytes()));
        if is_internal {
            return None;
        }
        let lower = name.to_ascii_lowercase();
        let (function, entry) = if name == lower || symbol == name.to_ascii_uppercase() {
            let c_name = |(fortran, c): &(&str, &str)| Some(format!("{}{c}", lower.strip_suffix(fortran)?));
            let function = found.functions.get(&FORTRAN_SUFFIXES.iter().find_map(c_name)?)?;
            let entry = match function.family & family::FILES {
                0 => machine::entry_with_arity::<Forwarded>,
                _ => machine::entry_with_arity::<InFiles<Forwarded>>,
            };
            (function, entry(function.fortran_arity())?)
        } else {
            let function = found.functions.get(&lower).filter(|function| function.name == name)?;
            (function, function.entry)
        };
        let detail = std::ptr::from_ref(function) as usize;
        Some(Wrapping { name: &function.name, families: function.family, entry, detail })
    }

    fn toggled(&self, families: u32) {
        // While nobody watched, handles may have been freed and given out again.
        if families & family::HANDLES != 0 {
            groups::forget_all();
            persistent::forget_all();
        }
    }
}
