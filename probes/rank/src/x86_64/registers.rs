//! Entries and calls for functions that take floating-point arguments, or any number of them.

/// All registers that can hold a call's arguments, laid out as a `va_list` expects them.
#[repr(C, align(16))]
pub struct Registers {
    pub integers: [usize; 6],
    vectors: [[f64; 2]; 8],
    /// The address of the return address.
    stack: *const u64,
}

/// Both registers that can hold an integer result.
#[repr(C)]
pub struct Returned(pub usize, usize);

/// The ABI's `va_list`.
#[repr(C)]
struct List<'a> {
    next_integer: u32,
    next_vector: u32,
    on_stack: *const u64,
    registers: &'a Registers,
}

impl Registers {
    #[inline(always)]
    pub fn return_address(&self) -> u64 {
        // SAFETY: the entry has made the pointer, and its frame is still there.
        unsafe { *self.stack }
    }

    /// # Safety
    /// `function` takes at most six integers and one floating-point number, and returns none of those.
    #[inline(always)]
    pub unsafe fn pass_to(&self, function: usize) -> Returned {
        // SAFETY: the caller's promise is passed on.
        unsafe { call(function, self.integers, self.vectors[0][0]) }
    }

    /// # Safety
    /// `function` takes the call's first `fixed` arguments, which are integers, and then a `va_list`.
    #[inline(always)]
    pub unsafe fn pass_as_list(&self, function: usize, fixed: usize) -> Returned {
        let mut list = List {
            next_integer: (fixed * size_of::<usize>()) as u32,
            next_vector: size_of_val(&self.integers) as u32,
            on_stack: self.stack.wrapping_add(1),
            registers: self,
        };
        let mut integers = self.integers;
        integers[fixed] = &raw mut list as usize;
        // SAFETY: the caller's promise is passed on, and the list outlives the call.
        unsafe { call(function, integers, 0.0) }
    }
}

/// Calls as one does a variadic function, which suits `open` and harms no other.
#[inline(always)]
unsafe fn call(function: usize, [a, b, c, d, e, f]: [usize; 6], real: f64) -> Returned {
    type Function = unsafe extern "C-unwind" fn(usize, ...) -> Returned;
    // SAFETY: the caller vouches for the signature.
    unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f, real) }
}

/// The address of an entry that calls `$handler` with the [`Registers`] and the hook.
macro_rules! register_entry {
    ($handler:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn enter() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "endbr64",
                "mov rax, rsp",
                "sub rsp, 200",
                ".cfi_def_cfa_offset 208",
                "mov [rsp], rdi",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
                "movups [rsp + 48 + 16 * \\number], xmm\\number",
                ".endr",
                "mov [rsp + 176], rax",
                "mov rdi, rsp",
                "mov rsi, r11",
                "call {handler}",
                "add rsp, 200",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            )
        }
        enter as *const () as usize
    }};
}
pub(crate) use register_entry;

const _: () = assert!(size_of::<Registers>() == 192 && std::mem::offset_of!(Registers, stack) == 176);
