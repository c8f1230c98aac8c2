//! The MPI libraries that programs are built with, and how each starts a job.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::paths;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mpi {
    /// Debian's.
    #[default]
    OpenMpi,
    /// Debian's. Its ranks spin while they wait, so times mean little beyond two ranks.
    Mpich,
    /// From conda-forge.
    OpenMpi5,
    /// From conda-forge.
    Mpich5,
}

impl Mpi {
    pub const DEBIAN: [Self; 2] = [Self::OpenMpi, Self::Mpich];
    pub const ALL: [Self; 4] = [Self::OpenMpi, Self::Mpich, Self::OpenMpi5, Self::Mpich5];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
            Self::OpenMpi5 => "openmpi5",
            Self::Mpich5 => "mpich5",
        }
    }

    /// One of its commands: `mpicc`, `mpicxx`, `mpif90` or `mpirun`.
    pub fn command(self, command: &str) -> PathBuf {
        match self {
            Self::OpenMpi | Self::Mpich => format!("{command}.{}", self.name()).into(),
            Self::OpenMpi5 | Self::Mpich5 => paths::tool(format!("{}/bin/{command}", self.name())),
        }
    }

    /// Without this a program finds no library of conda-forge's MPI, or Debian's of the same name.
    pub fn link_flag(self) -> Option<String> {
        let is_conda = !Self::DEBIAN.contains(&self);
        is_conda.then(|| format!("-Wl,-rpath,{}/lib", paths::tool(self.name()).display()))
    }

    /// The words before the program's name. Ranks that share cores must yield them while they wait.
    pub fn launcher(self, ranks: u32, share_cores: bool) -> Vec<OsString> {
        let options: &[&str] = match self {
            Self::Mpich | Self::Mpich5 => &[],
            _ if share_cores => {
                &["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
            }
            _ => &["--use-hwthread-cpus"],
        };
        let mut words = vec![self.command("mpirun").into(), "-n".into(), ranks.to_string().into()];
        words.extend(options.iter().map(OsString::from));
        words
    }
}
