//! The executables and libraries that ranks have mapped.

mod address_space;
pub(crate) mod elf;
mod maps;
mod module;
mod modules;
pub(crate) mod open;
mod openmp;
mod owner;
pub(crate) mod tables;

pub use address_space::AddressSpace;
pub(crate) use module::{Module, Place};
pub use modules::Modules;
pub(crate) use owner::{Owner, listed};
