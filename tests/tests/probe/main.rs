//! The probe inside a rank, driven through its link.

#![forbid(unsafe_code)]

mod abi;
mod analyses;
mod corners;
mod counts;
mod files;
mod preloaded;
mod preloading;
mod traces;
