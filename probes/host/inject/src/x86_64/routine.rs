//! The machine code that a borrowed thread runs, and the request that it reads.

use std::arch::global_asm;
use std::arch::x86_64::__cpuid_count;
use std::mem::offset_of;

use super::Registers;

/// Values of [`Request::state`], which stale stack contents are unlikely to match.
pub mod state {
    pub const WORKING: u64 = 0x7273_c001;
    pub const LOADED: u64 = 0x7273_c002;
    /// The memory file could not be made or filled.
    pub const NOT_STORED: u64 = 0x7273_c003;
    /// `dlopen` failed.
    pub const REFUSED: u64 = 0x7273_c004;
}

const PATH_SIZE: usize = 256;
const MESSAGE_SIZE: usize = 512;
/// The routine writes the descriptor's digits over the last of these.
const DIGIT_ROOM: &str = "///////////";
/// All but the AMX tiles, which loading does not touch and a thread needs permission for.
const SAVED_COMPONENTS: u32 = !(0b11 << 17);

/// Lies on the thread's stack, with the routine's own frames below it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    /// Comes first, so that a signal handler that runs while it is popped overwrites no other field.
    resume: [u64; 17],
    pub state: u64,
    /// What `memfd_create` or `write` returned.
    pub call_result: u64,
    pub dlopen: u64,
    pub dlerror: u64,
    pub errno_location: u64,
    /// The library's bytes, on pages of their own.
    pub library: u64,
    pub library_length: u64,
    /// Zeroed and aligned room for `xsave`.
    pub vectors: u64,
    blocked_signals: u64,
    saved_signals: u64,
    path_length: u64,
    name: [u8; 64],
    pub path: [u8; PATH_SIZE],
    /// What `dlerror` said.
    pub message: [u8; MESSAGE_SIZE],
}

// SAFETY: `Request` is `repr(C)` and holds only integers, without padding.
unsafe impl object::Pod for Request {}

impl Request {
    /// A request whose addresses are still to be filled in.
    pub fn new(registers: &Registers, name: &str, descriptor_folder: &str) -> Self {
        // glibc's `setuid` signals every thread, and waits with a lock that starting a thread needs.
        const SIGSETXID: u64 = 33;
        let path = format!("{descriptor_folder}{DIGIT_ROOM}");
        Self {
            resume: registers.resuming(),
            state: state::WORKING,
            call_result: 0,
            dlopen: 0,
            dlerror: 0,
            errno_location: 0,
            library: 0,
            library_length: 0,
            vectors: 0,
            blocked_signals: !(1 << (SIGSETXID - 1)),
            saved_signals: 0,
            path_length: path.len().min(PATH_SIZE - 1) as u64,
            name: c_string(name),
            path: c_string(&path),
            message: [0; MESSAGE_SIZE],
        }
    }
}

fn c_string<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().filter(|_| index + 1 < N).unwrap_or(0))
}

/// How much room `xsave` needs, if this processor has it.
pub fn vector_state_size() -> Option<u64> {
    is_x86_feature_detected!("xsave").then(|| __cpuid_count(0xd, 0).ebx.into())
}

/// Position-independent and without state of its own, in whole words.
pub fn routine() -> &'static [u8] {
    unsafe extern "C" {
        static rankscope_routine_start: u8;
        static rankscope_routine_end: u8;
    }
    let (start, end) = (&raw const rankscope_routine_start, &raw const rankscope_routine_end);
    // SAFETY: the two labels enclose constant bytes in one section.
    unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) }
}

global_asm!(
    include_str!("routine.s"),
    state = const offset_of!(Request, state),
    call_result = const offset_of!(Request, call_result),
    dlopen = const offset_of!(Request, dlopen),
    dlerror = const offset_of!(Request, dlerror),
    errno_location = const offset_of!(Request, errno_location),
    library = const offset_of!(Request, library),
    library_length = const offset_of!(Request, library_length),
    vectors = const offset_of!(Request, vectors),
    blocked_signals = const offset_of!(Request, blocked_signals),
    saved_signals = const offset_of!(Request, saved_signals),
    path_length = const offset_of!(Request, path_length),
    name = const offset_of!(Request, name),
    path = const offset_of!(Request, path),
    message = const offset_of!(Request, message),
    MESSAGE_SIZE = const MESSAGE_SIZE,
    SAVED_COMPONENTS = const SAVED_COMPONENTS,
    LOADED = const state::LOADED,
    NOT_STORED = const state::NOT_STORED,
    REFUSED = const state::REFUSED,
    SIG_SETMASK = const libc::SIG_SETMASK,
    MFD_CLOEXEC = const libc::MFD_CLOEXEC,
    MADV_DONTNEED = const libc::MADV_DONTNEED,
    DLOPEN_FLAGS = const libc::RTLD_NOW | libc::RTLD_LOCAL,
    SYS_rt_sigprocmask = const libc::SYS_rt_sigprocmask,
    SYS_memfd_create = const libc::SYS_memfd_create,
    SYS_write = const libc::SYS_write,
    SYS_close = const libc::SYS_close,
    SYS_madvise = const libc::SYS_madvise,
);
