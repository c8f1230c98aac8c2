//! Leads a search: starts the agents, names the windows and keeps the report. Every command that
//! measures a job does so through a [`Session`].

#![forbid(unsafe_code)]

mod launch;
mod pace;
mod search;
mod session;
mod settings;
mod sources;
pub mod target;
mod whereabouts;

pub use launch::Launch;
pub use search::{Observer, Search};
pub use session::{Session, ThreadGroup, Traffic};
pub use settings::{Choice, Settings, duration, percentage, read_network};
