//! Does rankscope say what is true? `make test` runs the quick cases, and `make accuracy` all.

/// A test for each `NAME: CHECK`. Those under `full` are left to `make accuracy`.
macro_rules! cases {
    (quick { $($quick:ident: $quick_check:expr;)* } full { $($full:ident: $full_check:expr;)* }) => {
        $(#[test] fn $quick() { $quick_check; })*
        $(#[test] #[ignore = "run by `make accuracy`"] fn $full() { $full_check; })*
    };
}

mod applications;
mod changes;
mod controls;
mod forms;
mod gain;
mod hangs;
mod lammps;
mod languages;
mod openmp;
mod predictions;
mod properties;
mod scaling;
mod waits;
