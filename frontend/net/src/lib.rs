//! The commands that measure a network and compare two measurements. They link no MPI.

#![forbid(unsafe_code)]

pub mod diff;
mod launcher;
pub mod net;
mod program;
mod transcript;

use std::io::{self, Write};

/// A reader such as `head` may leave early; that is no failure, and must not change the status.
fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    rankscope_logp::units::parse_size(text).ok_or_else(|| "give a size such as 4096, 64KiB or 8MiB".into())
}
