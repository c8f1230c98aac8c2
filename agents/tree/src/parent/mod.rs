//! The frontend's, and a relay's, side of the links to its children.

mod branch;
mod dial;
mod family;
mod link;

pub use branch::Branch;
pub use dial::interfaces;
