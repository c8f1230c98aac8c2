//! Builds the probe, which this crate carries as bytes.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 2] = ["../../rank", "../../contract"];

fn hash_files(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return hasher.write(&fs::read(path).unwrap_or_default()) };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_files(path, hasher));
}

fn main() {
    let mut hasher = DefaultHasher::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        hash_files(Path::new(source), &mut hasher);
    }
    let version = format!("{:016x}", hasher.finish());

    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (folder, target) = (PathBuf::from(variable("OUT_DIR")).join("probe"), variable("TARGET"));
    let status = Command::new(variable("CARGO"))
        .args([
            "build",
            "--manifest-path",
            "../../rank/Cargo.toml",
            "--profile",
            "probe",
            "--target",
            &target,
        ])
        .arg("--target-dir")
        .arg(&folder)
        .env("PROBE_VERSION", &version)
        // The outer build's lints and instrumentation have no place in a rank.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "the probe did not build");
    let library = folder.join(target).join("probe/librankscope_probe.so");
    println!("cargo::rustc-env=PROBE_LIBRARY={}", library.display());
    println!("cargo::rustc-env=PROBE_VERSION={version}");
}
