//! From a thread's registers and stack memory to its frames, and to whose work they are doing.

mod classify;
mod links;
mod memory;
mod region;
mod search;
mod walk;

pub use classify::{Role, classify, is_scripted, role};
pub use memory::{LiveMemory, StackMemory, read_memory};
pub use walk::{Unwinder, Unwound};
