//! Places in a program, named so that they mean the same in every rank.

use serde::{Deserialize, Serialize};

/// An executable or library: a hash of its build id, or of its path where it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModuleId(pub u64);

impl ModuleId {
    /// Code outside every mapped file.
    pub const UNKNOWN: Self = Self(0);
}

/// An instruction. For a caller's frame it is an address inside the call instruction, not the
/// return address, so it resolves to the line of the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CodeAddress {
    pub module: ModuleId,
    /// The address as the module's own symbol table gives it.
    pub offset: u64,
}

/// A function and line, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Symbol {
    /// Readable, without argument types. In stripped code, `module+0x…` of the function's start.
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file name of the executable or library.
    pub module: String,
    /// Whether this is code of a language or MPI runtime that was inlined or linked statically.
    pub runtime: bool,
    /// The innermost of this function's own loops around the instruction.
    pub in_loop: Option<Loop>,
}

/// A loop in machine code, known by the branch that repeats or ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Loop {
    pub line: Option<u32>,
    pub offset: u64,
}
