//! Everything that depends on the processor.

mod registers;
mod routine;

pub use registers::{FRAME_POINTER, Frame, IDLE_CALLS, RETURN_ADDRESS, Registers, STACK_POINTER};
pub use routine::{Request, routine, state, vector_state_size};

pub const PAGE: u64 = 4096;
