//! Entries and calls for functions with any number of integer arguments, as OpenMP has them.

use crate::openmp::bodies::{self, BODIES, BODY_COUNT, Body};

const STUB_BYTES: usize = 16;
/// The length of `call_with`, rounded up.
const CALL_BYTES: u64 = 64;

/// A call's arguments. The return address and those that do not fit the registers follow in memory.
#[repr(C)]
pub struct Spread {
    pub registers: [usize; 6],
    /// The address of the return address.
    stack: *const usize,
}

impl Spread {
    #[inline(always)]
    pub fn is_return_from_body(address: u64) -> bool {
        address.wrapping_sub(call_with as *const () as u64) < CALL_BYTES
    }

    #[inline(always)]
    pub fn return_address(&self) -> u64 {
        // SAFETY: the entry has made the pointer, and its frame is still there.
        unsafe { *self.stack as u64 }
    }

    /// # Safety
    /// `function` takes at most `count` arguments, and these are its own.
    #[inline(always)]
    pub unsafe fn pass_to(&self, function: usize, count: usize) -> usize {
        // SAFETY: words beyond the real arguments are only read, and lie in the callers' frames.
        unsafe { call_with(self, function, count.saturating_sub(self.registers.len())) }
    }
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn call_with(arguments: &Spread, function: usize, on_stack: usize) -> usize {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rsi",
        "test rdx, rdx",
        "jz 3f",
        "mov rax, [rdi + 48]",
        "test dl, 1",
        "jz 2f",
        "push rax",
        "2:",
        "push qword ptr [rax + 8 * rdx]",
        "dec rdx",
        "jnz 2b",
        "3:",
        "mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        // A variadic function is told how many vector registers hold arguments.
        "xor eax, eax",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
    )
}

/// Defines an entry that calls `$handler` with a [`Spread`] and with what a stub has put in r11.
macro_rules! entry {
    ($name:ident, $handler:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "endbr64",
                "mov rax, rsp",
                "sub rsp, 56",
                ".cfi_def_cfa_offset 64",
                "mov [rsp], rdi",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                "mov [rsp + 48], rax",
                "mov rdi, rsp",
                "mov rsi, r11",
                "call {handler}",
                "add rsp, 56",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            )
        }
    };
}

entry!(enter_llvm_fork, crate::openmp::fork_llvm);
entry!(enter_body, bodies::run);

/// For `__kmpc_fork_call`.
pub fn openmp_entry() -> usize {
    enter_llvm_fork as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn body_stubs() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set .Lbody_offset, 0",
        ".rept {count}",
        "endbr64",
        "lea r11, [rip + {bodies} + .Lbody_offset]",
        // A jump with a 32-bit distance, whichever the assembler would choose.
        ".byte 0xe9",
        ".long {enter} - . - 4",
        ".set .Lbody_offset, .Lbody_offset + {body_bytes}",
        ".endr",
        ".cfi_endproc",
        count = const BODY_COUNT,
        bodies = sym BODIES,
        enter = sym enter_body,
        body_bytes = const size_of::<Body>(),
    )
}

pub fn body_stub(index: usize) -> usize {
    body_stubs as *const () as usize + index * STUB_BYTES
}
