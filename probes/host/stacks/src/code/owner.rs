//! Whose code a library or a statically linked function is.

use std::path::Path;

use super::tables::Functions;
use crate::symbols::mpi_call_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// libc, the loader and language runtimes: they work for whoever calls them.
    System,
    /// The Python interpreter.
    Interpreter,
    Mpi,
    OpenMp,
    /// rankscope's probe, and other tools that wrap calls.
    Tool,
}

// Libraries are matched by their name up to the first dot or version. `*` stands for any ending.
const SYSTEM: &str = "[vdso] ld ld-linux-x86 ld-musl-x86_64 libc libm libmvec libdl librt libpthread libutil \
    libresolv libnss_* libgcc_s libatomic libstdc++ libc++ libc++abi libunwind* libgfortran libquadmath \
    libifcore* libifport libimf libsvml libintlc libirc libirng libflang* libFortranRuntime libpgmath libpgc \
    libnvf libnvc libnvcpumath libstd  libffi libnuma libhwloc libevent* libcuda libcudart \
    libamdhip64 libhsa-runtime64 libjemalloc libtcmalloc* libasan libtsan libubsan";
const MPI: &str = "libmpi libmpi_* libmpich* libmpicxx libmpifort* libmpigf libmpl libopa libopen-pal* \
    libopen-rte* libopen-orted* libompi* libmca_* mca_* liboshmem libpmi libpmi2 libpmix libprrte libpals \
    libucp libucs libucs_* libuct libuct_* libucm libucm_* libucx* libucc libucc_* libhcoll libsharp* \
    libfabric libpsm2 libpsm_infinipath libpsmx* libpsm3-fi libmlx* libverbs-fi librxm-fi libshm-fi \
    libtcp-fi libibverbs librdmacm libefa* libcxi libxpmem libportals libpami";
const OPENMP: &str = "libgomp libomp libomp5 libiomp5 libomptarget* libnvomp libcraymp";
const TOOLS: &str = "libeztrace* libmpiP libscorep* libTAU* libipm libipmf libdlb* libdarshan libmpitrace* \
    libompitrace* libcaliper libVT";

// Functions that are linked into the user's own file.
const STATIC_MPI: &str =
    "MPIR_* MPID* MPII_* MPL_* ompi_* opal_* mca_* orte_* pmix_* PMIx_* ucp_* uct_* ucs_*";
const STATIC_OPENMP: &str = "GOMP_* gomp_* __kmp_* __kmpc_*";
const STATIC_SYSTEM: &str = "_gfortran_* _gfortrani_* for_write_* for_read_* for__* _Py* PyEval_*";
const STATIC_LIBC: &str = "__libc_* _IO_* _int_* _dl_* __mem* __str* __nanosleep __clock_* __sleep __sched_* \
    __futex_* __pthread_* __lll_* __poll __select __clone* usleep start_thread epoll_wait";

/// Whether `name` is among the words of `list`.
pub fn listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(entry == name, |prefix| name.starts_with(prefix)))
}

impl Owner {
    pub fn of_file(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let within = |folder: &str| path.iter().any(|part| part == folder);
        let library = name.contains(".so") || name.starts_with('[');
        let stem = stem(&name);
        // Where it is preloaded, the probe takes the name of a library that libc has absorbed.
        let folder = path.parent().and_then(Path::to_str).unwrap_or_default();
        let stand_in = stem == "libanl" && folder.contains("/probe-");
        if stand_in || name.contains("rankscope") && (library || name.starts_with("memfd:")) {
            Self::Tool
        } else if !library {
            let version = name.strip_prefix("python");
            let python =
                version.is_some_and(|rest| rest.bytes().all(|byte| b"0123456789.dmt".contains(&byte)));
            if python { Self::Interpreter } else { Self::User }
        } else if listed(TOOLS, stem) {
            Self::Tool
        } else if listed(MPI, stem) || (stem == "MPI" && within("mpi4py")) {
            Self::Mpi
        } else if stem.starts_with("libpython") {
            Self::Interpreter
        } else if listed(OPENMP, stem) {
            Self::OpenMp
        } else if listed(SYSTEM, stem) || within("lib-dynload") {
            Self::System
        } else {
            Self::User
        }
    }

    /// The owner of a function in a file of the user's that defines `functions`.
    pub fn of_function(name: &str, functions: &Functions) -> Self {
        // Programs name their own routines `mpi_…` too, but never `MPI_Xxx`.
        let mpi_call = name.starts_with("MPI_") || name.starts_with("PMPI_") || name.starts_with("pmpi_");
        if functions.holds_mpi && (mpi_call && mpi_call_name(name).is_some() || listed(STATIC_MPI, name)) {
            Self::Mpi
        } else if listed(STATIC_OPENMP, name) {
            Self::OpenMp
        } else if listed(STATIC_SYSTEM, name) || functions.holds_libc && listed(STATIC_LIBC, name) {
            Self::System
        } else {
            Self::User
        }
    }
}

/// `libc` of `libc.so.6` and `libc-2.17.so`; `libgomp` of `libgomp-a34b3233.so.1`, as wheels name it.
fn stem(name: &str) -> &str {
    let name = name.split('.').next().unwrap_or(name);
    match name.rsplit_once('-') {
        Some((stem, version)) if version.bytes().all(|byte| byte.is_ascii_hexdigit()) => stem,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_files_by_name() {
        let owned = [
            (
                Owner::System,
                "[vdso] /lib/libc.so.6 /lib/libc-2.17.so /lib/ld-linux-x86-64.so.2 /lib/libm.so.6",
            ),
            (Owner::Interpreter, "/usr/bin/python3.11 /lib/libpython3.12.so.1.0"),
            (Owner::Mpi, "/l/libmpi.so.40 /l/libopen-pal.so.80 /l/mca_btl_vader.so /l/libmpichfort.so.12"),
            (Owner::Mpi, "/l/libmpi_usempif08.so.40 /p/mpi4py/MPI.cpython-311-x86_64-linux-gnu.so"),
            (Owner::OpenMp, "/l/libgomp.so.1 /l/libgomp-a34b3233.so.1 /l/libomp.so.5"),
            (
                Owner::Tool,
                "/memfd:rankscope-probe /c/probe-1f/libanl.so.1 /tmp/librankscope_probe.so /l/libeztrace-openmpi.so",
            ),
            (Owner::User, "/l/liblammps.so.0 /l/libgromacs_mpi.so.7 /l/libmpfr.so.6 /l/libcrypto.so.3"),
            (
                Owner::User,
                "/l/libopenblas.so.0 /bin/rankscope-net /bin/libc /bin/mca_solver /bin/python_like",
            ),
        ];
        for (owner, paths) in owned {
            for path in paths.split(' ') {
                assert_eq!(Owner::of_file(Path::new(path)), owner, "{path}");
            }
        }
    }
}
