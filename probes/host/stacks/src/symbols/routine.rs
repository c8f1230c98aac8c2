//! What the name of a library's function says about its work.

use std::sync::Arc;

use super::names::readable;
use crate::code::listed;

/// Calls into MPI and OpenMP that only read a clock or a number: the caller's own work.
const QUERIES: &str = "MPI_Wtime MPI_Wtick omp_get_* omp_in_*";

/// File calls, without leading underscores and the endings of their variants.
const FILE_CALLS: &str = "read write pread pwrite readv writev preadv* pwritev* open openat creat close lseek \
    fsync fdatasync sync syncfs sync_file_range msync ftruncate truncate fallocate posix_fallocate stat fstat \
    lstat fstatat statx xstat fxstat unlink rename mkdir flock lockf sendfile copy_file_range aio_suspend \
    fopen freopen fclose fread fwrite fflush fseek fseeko fgets fgetc getc fputs fputc putc puts putchar \
    getline getdelim printf fprintf vprintf vfprintf fscanf isoc99_fscanf isoc23_fscanf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Mpi,
    Query,
    File,
    Other,
}

/// A function in a library.
#[derive(Clone, Debug)]
pub struct Routine {
    pub symbol: Box<str>,
    /// Readable; for an MPI call, the C name.
    pub name: Arc<str>,
    pub work: Work,
}

impl Routine {
    pub fn new(symbol: &str) -> Self {
        let mpi = mpi_call_name(symbol);
        let is_mpi = mpi.is_some();
        let name = mpi.or_else(|| readable(symbol, false)).unwrap_or_else(|| symbol.to_owned());
        let plain = ["_chk", "_unlocked", "_nocancel", "_2", "64"]
            .iter()
            .fold(name.trim_start_matches('_'), |name, ending| name.strip_suffix(ending).unwrap_or(name));
        let work = if listed(QUERIES, &name) {
            Work::Query
        } else if is_mpi {
            Work::Mpi
        } else if listed(FILE_CALLS, plain) {
            Work::File
        } else {
            Work::Other
        };
        Self { symbol: symbol.into(), name: name.into(), work }
    }
}

/// `MPI_Send`, for that call's symbol in any binding.
pub fn mpi_call_name(symbol: &str) -> Option<String> {
    let lower = symbol.to_ascii_lowercase();
    let call = match lower.split_once('_')? {
        ("mpi" | "pmpi" | "pmpir", call) => call,
        ("ompi", call) => call.strip_suffix("_f")?,
        _ => return None,
    };
    let call = call.trim_end_matches('_');
    let (call, large) = call.strip_suffix("_large").map_or((call, ""), |call| (call, "_c"));
    let call = ["_f08ts", "_f08", "_fts", "_f"].iter().find_map(|end| call.strip_suffix(end)).unwrap_or(call);
    let (first, rest) = call.split_at_checked(1)?;
    Some(format!("MPI_{}{rest}{large}", first.to_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_c_name_in_every_binding() {
        let symbols = "MPI_Comm_dup PMPI_Comm_dup mpi_comm_dup_ pmpi_comm_dup__ MPI_COMM_DUP mpi_comm_dup_f08_ \
            mpi_comm_dup_f08ts_ ompi_comm_dup_f pmpir_comm_dup_f08_";
        for symbol in symbols.split(' ') {
            assert_eq!(mpi_call_name(symbol).as_deref(), Some("MPI_Comm_dup"), "{symbol}");
        }
        assert_eq!(mpi_call_name("mpi_send_f08ts_large_").as_deref(), Some("MPI_Send_c"));
        assert_eq!(["ompi_request_wait", "MPIR_Send", "mpi_"].map(mpi_call_name), [None, None, None]);
    }

    #[test]
    fn knows_the_variants_of_file_calls() {
        for symbol in
            ["write", "__write_nocancel", "pread64", "__fprintf_chk", "__open64_2", "fread_unlocked"]
        {
            assert_eq!(Routine::new(symbol).work, Work::File, "{symbol}");
        }
        assert_eq!(Routine::new("snprintf").work, Work::Other);
    }
}
