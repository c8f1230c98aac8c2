//! Attaching to jobs in every state, and leaving them as they were.

mod bad_input;
mod commands;
mod situations;
mod slots;
