//! The probe inside a rank, driven through its link.

#![forbid(unsafe_code)]

mod preloaded;
mod traces;
