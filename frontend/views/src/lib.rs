//! Every view and export of a report.

#![forbid(unsafe_code)]

pub mod command;
mod export;
mod plain;
mod text;

pub use export::{Error, Format, export};
pub use plain::plain;
pub use text::{Style, headline, text};
