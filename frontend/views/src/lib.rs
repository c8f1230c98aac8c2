//! Every view and export of a report.

#![forbid(unsafe_code)]

pub mod command;
mod excerpt;
mod export;
pub mod phrase;
mod plain;
mod text;

pub use export::{Error, Format, export};
pub use phrase::headline;
pub use plain::plain;
pub use text::{Style, text};
