//! Builds the probe, which this crate carries as bytes.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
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
        // The outer build's lints and instrumentation have no place in a rank.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "the probe did not build");
    let library = folder.join(target).join("probe/librankscope_probe.so");
    println!("cargo::rustc-env=PROBE_LIBRARY={}", library.display());
    for input in ["../../rank", "../../contract"] {
        println!("cargo::rerun-if-changed={input}");
    }
}
