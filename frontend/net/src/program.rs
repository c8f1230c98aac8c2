//! Finding `rankscope-net`, which users build against their own MPI.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use nix::unistd::{AccessFlags, access};

pub const NAME: &str = "rankscope-net";

pub const HOW_TO_BUILD: &str = "Build it with the mpicc of the launcher's MPI, in rankscope's source folder \
    (a release has that as share/rankscope/source.tar.gz):\n    \
    MPICC=mpicc cargo install --locked --force --path probes/network --target-dir \"$(mktemp -d)\"\n\
    Then put it on PATH, or name it with --program.";

/// The one that the user named, or else the first on `PATH` or beside `rankscope`. The path is
/// absolute, since a launcher starts ranks in other folders and with another `PATH`.
pub fn find(named: Option<&Path>) -> anyhow::Result<PathBuf> {
    let can_run = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    if let Some(path) = named {
        ensure!(
            can_run(path),
            "{path:?} is not a program that can be run; it should be {NAME}. {HOW_TO_BUILD}"
        );
        return Ok(std::path::absolute(path)?);
    }
    let on_path = env::var_os("PATH").unwrap_or_default();
    let beside = env::current_exe().ok().map(|own| own.with_file_name(NAME));
    let mut candidates = env::split_paths(&on_path).map(|folder| folder.join(NAME)).chain(beside);
    let found = candidates.find(|path| can_run(path));
    let found =
        found.with_context(|| format!("{NAME} is neither on PATH nor beside rankscope. {HOW_TO_BUILD}"))?;
    Ok(std::path::absolute(found)?)
}
