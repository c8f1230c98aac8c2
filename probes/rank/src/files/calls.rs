//! The wrappers of POSIX and stdio calls, and of the calls that a program makes to its streams.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rankscope_contract::{FileId, ticks};

use super::log;
use super::outer::{During, Outer};
use super::table::{Bytes, FUNCTIONS, File, ROWS};
use crate::machine::{Registers, Returned};
use crate::slots::Hook;

unsafe extern "C" {
    static stdin: *mut libc::FILE;
    static stdout: *mut libc::FILE;
}

/// The address of each row's twin, once it is known to do what the function itself does.
pub static TWINS: [AtomicUsize; ROWS] = [const { AtomicUsize::new(0) }; ROWS];

/// Whose import slot a call comes through.
pub const PROGRAM: u8 = 0;
pub const LANGUAGE: u8 = 1;
pub const MPI: u8 = 2;

/// # Safety
/// The registers are those of a call to the hook's target, and the hook's detail is its row.
pub unsafe extern "C-unwind" fn file_call<const FROM: u8>(registers: &Registers, hook: &Hook) -> Returned {
    let (meaning, arguments) = (&FUNCTIONS[hook.detail()].1, &registers.integers);
    // SAFETY: a slot is patched only once its twin is known.
    let call = || unsafe {
        match meaning.twin {
            Some((fixed, _)) => registers.pass_as_list(TWINS[hook.detail()].load(Relaxed), fixed),
            None => registers.pass_to(hook.target()),
        }
    };
    if !log::pay_to_count() {
        return call();
    }
    // SAFETY: the table tells which arguments are streams.
    let descriptor = |file, result| unsafe { descriptor(file, arguments, result) };
    let before = descriptor(meaning.file, None).map(log::file_of);
    meaning.ends.and_then(|ended| descriptor(ended, None)).inspect(|&ended| log::forget(ended));
    if before == Some(FileId::NO_FILE) {
        return call();
    }

    let start = ticks();
    let returned = call();
    let spent = ticks().saturating_sub(start);

    let opened = || descriptor(meaning.file, Some(returned.0)).inspect(|&opened| log::forget(opened));
    let file = before.or_else(|| opened().map(log::file_of)).unwrap_or(FileId::UNNAMED);
    // SAFETY: the table tells what the result and the arguments are.
    let bytes = unsafe { bytes(meaning.bytes, arguments, returned.0) };
    match Outer::of_this_thread() {
        Some(outer) if outer.is_in_mpi() => outer.mpi_has_used(file, bytes),
        _ if FROM == MPI || file == FileId::NO_FILE => {}
        outer => {
            let caller =
                outer.map(|outer| outer.caller.get()).filter(|&caller| FROM == LANGUAGE && caller != 0);
            log::count(hook.key(caller.unwrap_or(registers.return_address())), file, bytes, spent);
        }
    }
    returned
}

/// Notes the program's line, for the file calls that its language's runtime is about to make.
///
/// # Safety
/// The registers hold all arguments of a call to the hook's target.
pub unsafe extern "C-unwind" fn stream_call(registers: &Registers, hook: &Hook) -> Returned {
    let outer = log::pay(log::NOTED_CALL).then(Outer::of_this_thread).flatten();
    let _inside = outer.map(|outer| During::set(&outer.caller, registers.return_address()));
    // SAFETY: the caller's promise is passed on.
    unsafe { registers.pass_to(hook.target()) }
}

/// Gives -1 for a stream in memory, and nothing if the call has no one file, or has yet to open it.
///
/// # Safety
/// What `file` says is a stream is one that is open, or null.
unsafe fn descriptor(file: File, arguments: &[usize; 6], result: Option<usize>) -> Option<c_int> {
    let stream = match file {
        File::Descriptor(index) => return Some(arguments[index] as c_int),
        File::Opened => return result.map(|result| result as c_int).filter(|&opened| opened >= 0),
        File::Path => return None,
        File::Stream(index) => arguments[index] as *mut libc::FILE,
        File::OpenedStream => result? as *mut libc::FILE,
        // SAFETY: libc defines both, and the wrapped function is about to read the same one.
        File::Input => unsafe { stdin },
        // SAFETY: as above.
        File::Output => unsafe { stdout },
    };
    // SAFETY: the caller vouches for the stream. glibc's `fileno` takes no lock.
    (!stream.is_null()).then(|| crate::keeping_errno(|| unsafe { libc::fileno(stream) }))
}

/// # Safety
/// The call is over, and `bytes` describes it.
unsafe fn bytes(bytes: Bytes, arguments: &[usize; 6], result: usize) -> u64 {
    // SAFETY: the call has just read or written the string, and has succeeded.
    let length = |text: usize| unsafe { CStr::from_ptr(text as *const c_char) }.count_bytes() as u64;
    match bytes {
        Bytes::Returned => (result as i64).max(0) as u64,
        Bytes::Counted => (result as c_int).max(0) as u64,
        Bytes::Items(size) => result.wrapping_mul(arguments[size]) as u64,
        Bytes::Character => u64::from(result as c_int != libc::EOF),
        Bytes::Line if result != 0 => length(result),
        Bytes::Text(more) if result as c_int >= 0 => length(arguments[0]) + more,
        Bytes::Line | Bytes::Text(_) | Bytes::Nothing => 0,
    }
}
