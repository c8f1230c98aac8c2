//! The sampler on real processes, without the rest of rankscope.

mod frames;
mod lines;
mod wall_clock;
mod watch;
