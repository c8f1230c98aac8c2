//! The parameterised LogP model of a network, and all reasoning about its measurements.
//!
//! Nothing here does I/O or links MPI.

#![forbid(unsafe_code)]

pub mod compare;
mod estimate;
pub mod foreign;
mod model;
mod results;
pub mod scan;
pub mod switches;
mod tables;
pub mod units;
pub mod wire;

pub use estimate::{Estimate, student_t};
pub use model::{Model, loggp};
pub use results::{Curve, Quantity, Results, Tool};
pub use tables::{advice, tables};
