//! A test's working folder, and the user whose commands run in it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::geteuid;
use tempfile::TempDir;

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum User {
    /// Whoever runs the tests.
    #[default]
    Current,
    /// `nobody` if the tests run as root, and otherwise whoever runs them.
    Unprivileged,
}

/// A temporary folder, removed when dropped.
pub struct Folder {
    directory: TempDir,
    /// Set if commands run as someone else.
    other_user: Option<u32>,
}

impl Folder {
    pub fn new(user: User) -> Self {
        let directory = TempDir::with_prefix("rankscope-test-").expect("make a temporary folder");
        let other_user = (user == User::Unprivileged && geteuid().is_root()).then_some(NOBODY);
        chown(&directory, other_user, other_user).expect("hand the folder over");
        Self { directory, other_user }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file that belongs to the folder's user.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::write(&path, contents).unwrap_or_else(|error| panic!("write {path:?}: {error}"));
        chown(&path, self.other_user, self.other_user).expect("hand the file over");
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap_or_else(|error| panic!("read {name}: {error}"))
    }

    /// Copies a file here, under its own name, unless that was done before.
    pub fn copy(&self, file: &Path) -> PathBuf {
        let copy = self.path().join(file.file_name().expect("a file has a name"));
        if !copy.exists() {
            // Not `fs::copy`: a child forked by another test would inherit the open file, and
            // running the copy would then fail with "text file busy".
            let status = Command::new("cp").arg(file).arg(&copy).status().expect("run cp");
            assert!(status.success(), "cannot copy {file:?}");
            chown(&copy, self.other_user, self.other_user).expect("hand the copy over");
        }
        copy
    }

    /// A path at which the folder's user can use the file: the repository may be closed to others.
    pub fn reachable(&self, file: &Path) -> PathBuf {
        if self.other_user.is_some() { self.copy(file) } else { file.to_owned() }
    }

    /// A command that runs here, as the folder's user.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path());
        command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        if let Some(id) = self.other_user {
            command.uid(id).gid(id).env("HOME", self.path()).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        }
        command
    }

    /// The binary under test, to be run here as the folder's user.
    pub fn rankscope(&self) -> Command {
        self.command(self.reachable(&crate::paths::rankscope()))
    }
}
