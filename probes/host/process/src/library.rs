//! Which MPI and OpenMP libraries a process has, read from its files.

use std::ffi::CStr;
use std::fs::File;
use std::path::Path;

use itertools::Itertools;
use memchr::memmem;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};

use crate::proc;
use crate::table::Process;

pub const MPI_LIBRARIES: &[&str] =
    &["libmpi.", "libmpi-", "libmpich", "libmpi_abi", "libmpi_gnu", "libmpi_cray", "libmpi_intel"];
const OPENMP_LIBRARIES: &[&str] = &["libgomp", "libomp.", "libomp-", "libiomp"];
/// The start of a string that only this library has. Those that derive from MPICH come before it.
const MAKERS: [(&str, &str); 4] = [
    ("\0Intel(R) MPI Library", "Intel MPI"),
    ("\0MVAPICH", "MVAPICH"),
    ("\0Open MPI v%d", "Open MPI"),
    ("\0MPIR_CVAR_", "MPICH"),
];
/// A program with more constants than this is not searched for a static MPI.
const LARGEST_SEARCH: u64 = 64 << 20;

pub fn has_mpi(process: &Process) -> bool {
    process.libraries(MPI_LIBRARIES).next().is_some()
}

pub fn has_openmp(process: &Process) -> bool {
    process.libraries(OPENMP_LIBRARIES).next().is_some()
}

/// This reads the program's file, so it is asked last.
pub fn has_static_mpi(process: &Process) -> bool {
    name_in(&proc::path(process.pid, "exe")).is_some()
}

/// Such as `Open MPI 4.1.4`, or just `MPI` if its file is unknown or gone.
pub fn mpi_name(process: &Process) -> Option<String> {
    let root = proc::path(process.pid, "root");
    let mut files =
        process.libraries(MPI_LIBRARIES).filter_map(|library| library.path.strip_prefix("/").ok());
    match has_mpi(process) {
        true => files.find_map(|file| name_in(&root.join(file))).or(Some("MPI".into())),
        false => name_in(&proc::path(process.pid, "exe")),
    }
}

fn name_in(path: &Path) -> Option<String> {
    let cache = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&cache).ok()?;
    let constants = file.section_by_name(".rodata").filter(|section| section.size() <= LARGEST_SEARCH)?;
    let open_mpi = || {
        let version = file.dynamic_symbols().find(|symbol| symbol.name() == Ok("ompi_version_string"))?;
        let text = constants.data_range(version.address(), version.size()).ok()??;
        Some(format!("Open MPI {}", CStr::from_bytes_until_nul(text).ok()?.to_string_lossy()))
    };
    open_mpi().or_else(|| name_among(constants.data().ok()?))
}

/// The version is a string of its own. Among several such strings none is chosen.
fn name_among(constants: &[u8]) -> Option<String> {
    let (_, maker) =
        MAKERS.into_iter().find(|(mark, _)| memmem::find(constants, mark.as_bytes()).is_some())?;
    let versions = memchr::memchr_iter(b'.', constants).filter_map(|dot| {
        let start = constants[..dot].iter().rev().take(5).position(|&byte| byte == 0)?;
        let length = constants[dot..].iter().take(8).position(|&byte| byte == 0)?;
        let text = str::from_utf8(&constants[dot - start..dot + length]).ok()?;
        let parts: Vec<u16> = text.split('.').map(str::parse).try_collect().ok()?;
        matches!(parts[..], [1..=u16::MAX, _, _] | [2000..=u16::MAX, _]).then_some(text)
    });
    Some(versions.unique().exactly_one().map_or(maker.into(), |version| format!("{maker} {version}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_given_only_if_it_is_the_only_one() {
        let name = |constants: &str| name_among(constants.replace('|', "\0").as_bytes());
        assert_eq!(name("|4.0.2|MPIR_CVAR_DEBUG|127.0.0.1|1.5|4.0.2|").unwrap(), "MPICH 4.0.2");
        assert_eq!(name("|4.1.4|Open MPI v%d.%d|2.9.0|").unwrap(), "Open MPI");
        assert_eq!(name("|4.1.4|uses MPIR_CVAR_DEBUG|"), None);
    }
}
