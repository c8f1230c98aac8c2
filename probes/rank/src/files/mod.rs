//! File calls: exact counts, bytes and times, by call site and by file.
//!
//! A call is counted once, at the program's own line. What a language's runtime calls is counted
//! where the program called that, and what MPI calls only gives the MPI-IO call around it a file.

mod calls;
mod log;
mod outer;
mod table;

use std::ffi::CString;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

pub use outer::{InFiles, Outer};
use rankscope_contract::family;

use self::calls::{LANGUAGE, MPI, PROGRAM, TWINS, file_call, stream_call};
use crate::machine::register_entry;
use crate::slots::{self, Catalogue, Import, Module, Wrapping};

// How the file names of libraries begin.
const LANGUAGES: &str = "libgfortran libstdc++ libc++ libifcore libflang libFortranRuntime libnvf";
const MPI_FILE_LAYERS: &str =
    "libmpi. libmpich. libmpi_ libmca_common_ompio mca_io_ mca_fbtl_ mca_fs_ mca_fcoll_ mca_sharedfp_";
/// What these do with descriptors is not the program's I/O.
const BYSTANDERS: &str = "ld- libc. libc- libpthread librt libnss_ libgcc_s libgomp libomp libiomp libasan \
    libtsan libubsan libjemalloc libtcmalloc libnuma libhwloc libevent libcuda mca_ libmca_ libopen- libpmi \
    libprrte libucp libucs libuct libucm libucc libhcoll libfabric libpsm libmlx libibverbs librdmacm \
    libdarshan libscorep libeztrace";

/// The calls by which MPI reaches a file. It uses `read` and `write` for its messages too.
const IN_MPI: &str = "pread pwrite preadv pwritev lseek fsync ftruncate open close";

/// How the functions of streams begin: gfortran's statements, and libstdc++'s `ostream`, `istream`
/// and file streams, with the free functions for them.
const STREAMS: &str = "_gfortran_st_write _gfortran_st_read _gfortran_st_open _gfortran_st_close _gfortran_st_flush \
    _gfortran_st_rewind _gfortran_st_backspace _gfortran_st_endfile _gfortran_st_inquire _gfortran_transfer_ \
    _gfortran_flush_ _ZNSols _ZNSo9_M_insert _ZNSo5write \
    _ZNSo3put _ZNSo5flush _ZNSo5seekp _ZNSo5tellp _ZNSirs _ZNSi10_M_extract _ZNSi4read _ZNSi3get _ZNSi7getline \
    _ZNSi4peek _ZNSi6ignore _ZNSi5seekg _ZNSi5tellg _ZSt16__ostream_insertIc _ZSt4endlIc _ZSt5flushIc \
    _ZSt7getlineIc _ZStlsISt11char_traitsIcE _ZStlsIcSt11char_traitsIcESaIcE _ZStrsIcSt11char_traitsIcE \
    _ZNSt13basic_filebufIc _ZNSt12__basic_fileIc _ZNSt14basic_ofstreamIc _ZNSt14basic_ifstreamIc \
    _ZNSt13basic_fstreamIc";
/// Those among them that take a number which is wider than a `double`.
const TOO_WIDE: &str = "_ZNSolsEe _ZNSolsED _ZNSo9_M_insertIe";
/// The libraries whose functions of all these names are known.
const DEFINING: &str = "libc. libc- libpthread libgfortran libstdc++";

pub struct FileCalls;

impl Catalogue for FileCalls {
    fn prepare(&self) {
        static FOUND: Once = Once::new();
        FOUND.call_once(|| {
            for ((name, meaning), address) in table::FUNCTIONS.iter().zip(&TWINS) {
                // Where another library has replaced only one of the two, the slot is left alone.
                let twin = meaning.twin.zip(CString::new(*name).ok());
                let twin = twin.and_then(|((_, twin), name)| slots::lookup_beside(twin, &name));
                address.store(twin.unwrap_or(0), Relaxed);
            }
        });
    }

    fn find(&self, importer: &Module, symbol: &str) -> Option<Wrapping> {
        let is_among = |libraries| starts_with_any(importer.file_name, libraries);
        let wrapping = |name, entry, detail| Wrapping { name, families: family::FILES, entry, detail };
        let Some((name, row)) = table::find(symbol) else {
            let is_stream = ["_gf", "_Z"].iter().any(|start| symbol.starts_with(start))
                && starts_with_any(symbol.as_bytes(), STREAMS)
                && !starts_with_any(symbol.as_bytes(), TOO_WIDE);
            return (is_stream && !is_among(LANGUAGES))
                .then(|| wrapping("stream", register_entry!(stream_call), 0));
        };
        let entry = if is_among(MPI_FILE_LAYERS) {
            IN_MPI.split(' ').any(|call| call == name).then_some(register_entry!(file_call::<MPI>))?
        } else if is_among(LANGUAGES) {
            register_entry!(file_call::<LANGUAGE>)
        } else {
            (!is_among(BYSTANDERS)).then_some(register_entry!(file_call::<PROGRAM>))?
        };
        let can_be_called = table::FUNCTIONS[row].1.twin.is_none() || TWINS[row].load(Relaxed) != 0;
        can_be_called.then(|| wrapping(name, entry, row))
    }

    fn toggled(&self, _: u32) {}
}

/// Programs compare the addresses of such functions as `fclose`, and have a `getline` or a
/// `rewind` of their own, with other arguments.
pub fn may_patch(modules: &[Module], importer: &Module, import: &Import, target: usize) -> bool {
    // The loader tells two versions of gfortran's runtime apart, but a lookup by name does not.
    let is_fortran = |module: &&Module| module.file_name.starts_with(b"libgfortran");
    let is_ambiguous = import.symbol.to_bytes().starts_with(b"_gfortran")
        && importer.is_unbound(import)
        && modules.iter().filter(is_fortran).count() > 1;
    !is_ambiguous
        && modules.iter().any(|module| module.contains(target) && starts_with_any(module.file_name, DEFINING))
        && importer.only_calls_through(import)
}

fn starts_with_any(name: &[u8], starts: &str) -> bool {
    starts.split_ascii_whitespace().any(|start| name.starts_with(start.as_bytes()))
}
