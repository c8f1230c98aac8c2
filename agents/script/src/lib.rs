//! Runs strategies, which are Rhai scripts, within limits. A script keeps nothing from one run to
//! the next and sees one rank at a time, so its wishes do not depend on the shape of the tree.

#![forbid(unsafe_code)]

mod api;
mod assess;
pub mod catalog;
mod error;
mod names;
mod rehearsal;
mod replay;
mod sandbox;
mod settings;
mod shared;
mod strategy;

pub use api::declarations::Manner;
pub use error::ScriptError;
pub use rankscope_analysis::strategy::Script;
pub use replay::Replay;
pub use strategy::{Plan, Strategy};
