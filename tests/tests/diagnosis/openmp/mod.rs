//! OpenMP and hybrid programs. `attach` sees a plain program through samples, and `run` through the probe.

mod gromacs;
mod hybrid;
mod planted;
