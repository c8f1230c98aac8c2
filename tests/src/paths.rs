//! Where the sources, the built binaries and the installed tools are.

use std::env;
use std::path::{Path, PathBuf};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate lies in the workspace")
}

/// A path below `tests/planted`. An absolute path stays as it is.
pub fn planted(path: impl AsRef<Path>) -> PathBuf {
    root().join("tests/planted").join(path)
}

/// Cargo's target folder: tests and benchmarks lie somewhere below `TARGET/release`.
pub fn target() -> PathBuf {
    let test = env::current_exe().expect("the test's own path");
    let release = test.ancestors().find(|folder| folder.ends_with("release"));
    release.and_then(Path::parent).expect("the test was built with --release").to_owned()
}

/// A release binary of the workspace, such as `rankscope-net`.
pub fn binary(name: &str) -> PathBuf {
    existing(target().join("release").join(name), "make build")
}

/// The binary under test: `RANKSCOPE_BIN`, or else the release build.
pub fn rankscope() -> PathBuf {
    match env::var_os("RANKSCOPE_BIN") {
        Some(path) => existing(root().join(path), "unset RANKSCOPE_BIN"),
        None => binary("rankscope"),
    }
}

/// Something that `tests/needs` installs, such as `python/bin/extrap`.
pub fn tool(path: impl AsRef<Path>) -> PathBuf {
    existing(root().join("target/tools").join(path), "make needs")
}

fn existing(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing; run `{remedy}`", path.display());
    path
}
