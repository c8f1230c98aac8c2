//! Rust programs with planted performance problems.
