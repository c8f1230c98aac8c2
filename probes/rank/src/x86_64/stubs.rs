//! What a patched slot points to. Stub `i` jumps to the entry of hook `i`, with the hook's address
//! in r11, which carries no argument. So one wrapper serves many functions, and no code is
//! generated at run time.

use crate::slots::{HOOK_COUNT, HOOKS, Hook};

const STUB_BYTES: usize = 16;

#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set .Lhook_offset, 0",
        ".rept {count}",
        "endbr64",
        "lea r11, [rip + {hooks} + .Lhook_offset]",
        "jmp qword ptr [r11]",
        "int3",
        "int3",
        ".set .Lhook_offset, .Lhook_offset + {hook_bytes}",
        ".endr",
        ".cfi_endproc",
        count = const HOOK_COUNT,
        hooks = sym HOOKS,
        hook_bytes = const size_of::<Hook>(),
    )
}

pub fn stub(index: usize) -> usize {
    stubs as *const () as usize + index * STUB_BYTES
}

pub fn stub_index(address: usize) -> Option<usize> {
    (stub(0)..stub(HOOK_COUNT)).contains(&address).then(|| (address - stub(0)) / STUB_BYTES)
}
