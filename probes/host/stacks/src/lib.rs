//! Samples a rank's stacks from outside and names their code. Nothing here enters or stops a rank.
//!
//! A [`Sampler`] follows one process. `perf` tells it when each thread runs and where, /proc where
//! it sleeps; `unwind` makes stacks of both, and `timeline` spreads them over wall-clock time.
//! [`Modules`] holds what all samplers share: the mapped files, and through `symbols` their names.

mod code;
#[doc(hidden)]
pub mod fuzz;
mod perf;
mod python;
mod sampling;
mod symbols;
mod timeline;
mod unwind;
mod x86_64;

pub use code::{AddressSpace, Modules};
pub use sampling::{Error, Sampler, ThreadStack};

/// Makes property tests repeat themselves.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
