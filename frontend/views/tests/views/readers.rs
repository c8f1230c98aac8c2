//! Other people's programs, which `make test` installs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use rankscope_report::Report;
use rankscope_views::{Format, export};
use serde_json::Value;
use tempfile::TempDir;

/// An export, which lasts as long as this value.
pub struct Exported {
    pub path: PathBuf,
    _folder: TempDir,
}

pub fn exported(report: &Report, format: Format) -> Exported {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report").with_extension(format.extension());
    export(report, format, Some(&path), false).unwrap();
    Exported { path, _folder: folder }
}

/// The command's output. It must succeed, and warn of nothing.
pub fn run(program: &str, arguments: &[&str], files: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    let mut command = Command::new(program);
    let output = command.args(arguments).args(files).output();
    let output = output.unwrap_or_else(|error| panic!("{program}: {error}; `make test` installs it"));
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {}\n{out}{errors}", output.status);
    out
}

pub fn python(reader: &str, export: &Exported) -> Value {
    let arguments = ["tests/readers/read.py", reader];
    serde_json::from_str(&run("../../target/tools/python/bin/python", &arguments, [&export.path])).unwrap()
}

pub fn node(script: &str, exports: &[Exported]) -> Value {
    serde_json::from_str(&run("node", &[script], exports.iter().map(|export| &export.path))).unwrap()
}
