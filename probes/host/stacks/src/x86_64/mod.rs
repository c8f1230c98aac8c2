//! All that depends on the processor: its registers, unwind rules and call instructions.

mod flow;
mod instructions;
mod rules;

pub use flow::*;
pub use instructions::*;
pub use rules::*;

/// The registers that unwinding needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// The frame pointer, which /proc does not give.
    pub bp: Option<u64>,
}

/// `cx`, `bp`, `sp` and `ip`, as perf events number them.
pub const SAMPLED_REGISTERS: u64 = 1 << 2 | 1 << 6 | 1 << 7 | 1 << 8;

/// The registers of a sample, and whether it was taken on the way out of a system call, which
/// leaves the address to return to in `cx`.
pub fn sampled([cx, bp, sp, pc]: [u64; 4]) -> (Registers, bool) {
    (Registers { pc, sp, bp: Some(bp) }, cx == pc)
}
