//! The entry for functions of unknown signature, and the test of how code uses their slots.

use std::mem::offset_of;

use rankscope_contract::{Counter, LANES, Measurements, NAMED_BUCKETS, NAMED_TRIES};

use crate::memory::MEASUREMENTS;
use crate::slots::Hook;

/// Counts the call by its return address, and jumps to the target with the stack and every
/// register as the caller left them, but for r11 and the flags, which the loader changes too.
#[unsafe(naked)]
unsafe extern "C" fn count_and_jump() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "endbr64",
        ".irp register, rax, rcx, rdx, rsi",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        // The key goes in rcx: a hash of the thread, the function and the return address.
        "movabs rax, 0x9e3779b97f4a7c15",
        "mov rcx, fs:0",
        "imul rcx, rax",
        "shr rcx, {lane_shift}",
        "shl rcx, {lane_shift}",
        "or rcx, [r11 + {function}]",
        "or rcx, [rsp + 32]",
        // Its bucket goes in rdx, and the last place to try in rsi.
        "imul rax, rcx",
        "shr rax, {bucket_shift}",
        "imul rdx, rax, {counter_bytes}",
        "add rdx, [rip + {measurements}]",
        "add rdx, {counters}",
        "lea rsi, [rdx + {tries} * {counter_bytes}]",
        "2:",
        "mov rax, [rdx]",
        "test rax, rax",
        "jnz 3f",
        "lock cmpxchg [rdx], rcx",
        "je 4f",
        "3:",
        "cmp rax, rcx",
        "je 4f",
        "add rdx, {counter_bytes}",
        "cmp rdx, rsi",
        "jb 2b",
        "mov rdx, [rip + {measurements}]",
        "add rdx, {overflow}",
        "4:",
        "lock inc qword ptr [rdx + {count}]",
        ".irp register, rsi, rdx, rcx, rax",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp qword ptr [r11 + {target}]",
        ".cfi_endproc",
        measurements = sym MEASUREMENTS,
        counters = const offset_of!(Measurements, named.counters),
        overflow = const offset_of!(Measurements, named.overflow),
        count = const offset_of!(Counter, count),
        counter_bytes = const size_of::<Counter>(),
        tries = const NAMED_TRIES,
        lane_shift = const u64::BITS - LANES.ilog2(),
        bucket_shift = const u64::BITS - NAMED_BUCKETS.ilog2(),
        function = const Hook::FUNCTION_AT,
        target = const Hook::TARGET_AT,
    )
}

pub fn counting_entry() -> usize {
    count_and_jump as *const () as usize
}

/// For each instruction in `code` that seems to refer to an address: that, and whether it calls or
/// jumps through it.
pub fn references(code: &[u8]) -> impl Iterator<Item = (usize, bool)> {
    code.array_windows().filter_map(|bytes: &[u8; 6]| {
        let [opcode, operand, distance @ ..] = *bytes;
        let end = bytes.as_ptr_range().end as usize;
        let is_relative = operand & 0xc7 == 0x05;
        let address = end.wrapping_add_signed(i32::from_le_bytes(distance) as isize);
        is_relative.then_some((address, matches!([opcode, operand], [0xff, 0x15 | 0x25])))
    })
}
