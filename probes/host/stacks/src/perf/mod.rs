//! A perf event on one thread: timer samples with the user's stack, and context switches.

mod event;
mod record;
mod ring;

pub use event::{Event, Refusal, Settings};
pub use record::{Record, Tick};
