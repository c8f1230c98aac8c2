//! The clock of the shared memory.

/// The time-stamp counter, which costs less than half of `clock_gettime` and is the same for all
/// processes of a host, whatever their time namespace.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}
