//! Records the compilers, which are part of a result's environment.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo:rerun-if-env-changed=MPICC");
    let version = |variable: &str, default: &str| {
        let output =
            Command::new(env::var(variable).unwrap_or(default.into())).arg("--version").output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
    };
    let compilers: Vec<_> =
        [version("MPICC", "mpicc"), version("RUSTC", "rustc")].into_iter().flatten().collect();
    println!("cargo:rustc-env=COMPILERS={}", compilers.join("; "));
}
