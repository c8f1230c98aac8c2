//! The commands that measure a network and compare two measurements. They link no MPI.

#![forbid(unsafe_code)]

pub mod diff;
pub mod input;
mod launcher;
pub mod net;
mod program;
mod transcript;

fn parse_size(text: &str) -> Result<u64, String> {
    rankscope_logp::units::parse_size(text).ok_or_else(|| "give a size such as 4096, 64KiB or 8MiB".into())
}
