//! An agent's connection to the probe inside a rank.
//!
//! Everything in the shared memory is untrusted: a rank may overwrite it by accident.

mod clock;
mod error;
mod files;
mod link;
mod lobby;
mod memory;
mod named;
mod openmp;
mod preload;
mod trace;
mod window;

pub use error::LinkError;
pub use link::{Cost, Link};
pub use lobby::{Arrival, Gate, Lobby};
pub use named::Uncounted;
use rankscope_data::CodeAddress;
use serde::{Deserialize, Serialize};

/// The probe, as a shared library.
pub const LIBRARY: &[u8] = include_bytes!(env!("PROBE_LIBRARY"));

/// A hash of the probe's source. A link talks only to a probe of the same version.
pub const VERSION: &str = env!("PROBE_VERSION");

/// Turns an address in the rank into one that means the same in every rank.
pub type Locate<'a> = &'a mut dyn FnMut(u64) -> CodeAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Off,
    /// Exact counts and bytes for each call site, and its time from a sample.
    Count,
    /// As `Count`, with every call timed and recorded.
    Events,
}

impl Mode {
    fn in_probe(self, exact_times: bool) -> rankscope_contract::Mode {
        match self {
            Self::Off => rankscope_contract::Mode::Off,
            Self::Count if exact_times => rankscope_contract::Mode::Time,
            Self::Count => rankscope_contract::Mode::Count,
            Self::Events => rankscope_contract::Mode::Events,
        }
    }
}
