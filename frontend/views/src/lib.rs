//! Every view and export of a report.

#![forbid(unsafe_code)]

mod call_tree;
mod excerpt;
mod export;
mod html;
pub mod phrase;
mod plain;
mod text;
mod trace;
pub mod uri;

pub use export::{Error, Format, export};
pub use phrase::headline;
pub use plain::plain;
pub use rankscope_compare as compare;
pub use text::{Style, diff, text};
