//! The manual against the product: its links lead somewhere, and its commands parse and run.

mod commands;
mod links;
mod page;
mod runs;
