//! Follows a job for days: takes light readings, and searches again when they change.
//!
//! [`Journal`] decides and remembers, and knows no clock or job. [`watch`] feeds it from a session.

#![forbid(unsafe_code)]

mod detector;
mod episodes;
mod event;
mod journal;
mod meter;
pub mod metrics;
mod readings;
mod watcher;

pub use event::{Ending, Event};
pub use journal::Journal;
pub use watcher::{Audience, watch};
