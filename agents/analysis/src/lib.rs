//! Wait states, causes, properties and their merging. There is no I/O here and no clock, so all
//! of it can be tested and simulated at any size.

#![forbid(unsafe_code)]

pub mod amount;
pub mod budget;
pub mod bursts;
pub mod conclude;
pub mod evidence;
mod focus;
mod leaf;
pub mod merge;
pub mod node;
pub mod observation;
pub mod openmp;
pub mod pace;
pub mod property;
pub mod protocol;
pub mod strategy;
mod waits;

pub use leaf::LeafAnalysis;
pub use property::Property;
