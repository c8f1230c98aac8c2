//! All that depends on the processor and its calling convention.

mod counting;
mod entries;
mod registers;
mod spread;
mod stubs;

pub use counting::{counting_entry, references};
pub use entries::{Arguments, Wrapper, entry, entry_with_arity};
pub(crate) use registers::register_entry;
pub use registers::{Registers, Returned};
pub use spread::{Spread, body_stub, openmp_entry};
pub use stubs::{stub, stub_index};

/// Relocations that fill an import slot.
pub const GLOB_DAT: u32 = 6;
pub const JUMP_SLOT: u32 = 7;

pub const PAGE: usize = 4096;

/// Tells living threads apart. Thread-local variables would cost a function call in a library
/// that was loaded late.
#[inline(always)]
pub fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer at fs:0.
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, pure, nomem, preserves_flags))
    };
    pointer
}

/// Keeps the compiler from turning the enclosing branch into a conditional move, whose result
/// would wait for the condition.
#[inline(always)]
pub fn keep_as_branch() {
    // SAFETY: this emits no instruction.
    unsafe { std::arch::asm!("", options(nostack, nomem, preserves_flags)) };
}
