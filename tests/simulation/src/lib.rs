//! Simulated ranks, for testing the analysis and the agents at any size. Only the measurements
//! are made up: each rank's timeline is a formula of its rank and the time.

#![forbid(unsafe_code)]

mod job;
mod source;

pub use job::{Job, Problem};
pub use source::Simulated;
