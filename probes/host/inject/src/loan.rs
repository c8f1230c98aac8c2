//! Borrows a service thread to load one library.

use std::ffi::CStr;
use std::io;
use std::mem::offset_of;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use procfs::FromRead;
use procfs::process::{LimitValue, Limits};
use rankscope_process::proc::{self, Mapping};

use crate::glibc::Glibc;
use crate::image::Image;
use crate::memory::Memory;
use crate::service::containing;
use crate::tracee::Tracee;
use crate::x86_64::{self, PAGE, Registers, Request, state};
use crate::{InjectError, unwind};

const NAME_PREFIX: &str = "rankscope-";
/// Stack left alone below the thread's own frames, so that the answer outlasts its next events.
const GAP: u64 = 32 << 10;
/// Stack for `dlopen` and the library's constructors.
const WORKING_STACK: u64 = 128 << 10;
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Library<'a> {
    bytes: &'a [u8],
    /// The name of its memory file, which follows from the bytes.
    name: String,
}

impl<'a> Library<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, name: format!("{NAME_PREFIX}{:016x}", rankscope_data::stable_hash(&bytes)) }
    }

    pub fn is_among(&self, mappings: &[Mapping]) -> bool {
        let name = format!("memfd:{}", self.name);
        mappings.iter().any(|mapping| mapping.executable && mapping.is_named(&[&name]))
    }
}

/// A thread that has been sent to load a library.
pub struct Loan<'a> {
    memory: &'a Memory,
    request_at: u64,
}

impl<'a> Loan<'a> {
    pub fn begin(memory: &'a Memory, thread: u32, library: &Library) -> Result<Self, InjectError> {
        check_file_size_limit(memory.pid, library.bytes.len() as u64)?;
        Tracee::hold(memory.pid, thread, |tracee, registers| {
            let mappings = proc::mappings(memory.pid)?;
            if !registers.is_in_idle_call() || library.is_among(&mappings) {
                return Err(InjectError::NeverIdle);
            }
            let frames =
                unwind::resting_stack(memory, &mappings, registers.frame()).ok_or(InjectError::NeverIdle)?;
            let glibc = Glibc::find(memory, &mappings)?;
            glibc.check_loader_is_free()?;

            let mut request = Request::new(&registers, &library.name, &descriptor_folder(thread, &mappings)?);
            request.dlopen = glibc.symbol("dlopen")?.start;
            request.dlerror = glibc.symbol("dlerror")?.start;
            request.errno_location = glibc.symbol("__errno_location")?.start;
            let request_at = write_to_stack(memory, &mappings, &registers, request, library)?;

            // A library that has a frame on the thread's stack stays loaded while the thread lives.
            let in_use = frames.iter().filter_map(|mapping| Image::of(memory, &mappings, mapping).ok());
            let routine = x86_64::routine();
            let room = |image: &Image| image.spare_code(routine.len() as u64);
            let routine_at = glibc
                .libraries()
                .iter()
                .find_map(room)
                .or_else(|| in_use.filter_map(|image| room(&image)).next());
            let routine_at = routine_at.ok_or(InjectError::NoRoom)?;
            tracee.write_code(routine_at, routine)?;

            glibc.check_loader_is_free()?;
            tracee.set_registers(&registers.entering(routine_at, request_at))?;
            Ok(Self { memory, request_at })
        })
    }

    pub fn finish(self) -> Result<(), InjectError> {
        let start = Instant::now();
        while self.memory.value::<u64>(self.request_at + offset_of!(Request, state) as u64)? == state::WORKING
        {
            if start.elapsed() > LOAD_TIMEOUT {
                return Err(InjectError::Unfinished);
            }
            if proc::status(self.memory.pid)?.state.starts_with('T') {
                return Err(InjectError::Stopped);
            }
            sleep((start.elapsed() / 4).clamp(Duration::from_micros(100), Duration::from_millis(5)));
        }
        let answer: Request = self.memory.value(self.request_at)?;
        match (answer.state, answer.call_result as i64) {
            (state::LOADED, _) => Ok(()),
            (state::NOT_STORED, result) => {
                Err(match if result < 0 { -result as i32 } else { libc::ENOSPC } {
                    libc::EMFILE => InjectError::NoDescriptor,
                    errno => InjectError::MemoryFile(io::Error::from_raw_os_error(errno)),
                })
            }
            (state::REFUSED, _) => {
                let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy();
                Err(InjectError::Dlopen(
                    text(&answer.message).replace(&format!("{}: ", text(&answer.path)), ""),
                ))
            }
            // The thread has since ended or reused its stack. The next attempt sees what it did.
            _ => Err(InjectError::NeverIdle),
        }
    }
}

/// Below the thread's frames go the library, room for the vector registers, and the request.
fn write_to_stack(
    memory: &Memory,
    mappings: &[Mapping],
    registers: &Registers,
    mut request: Request,
    library: &Library,
) -> Result<u64, InjectError> {
    let top = registers.frame().stack_pointer;
    let free = containing(mappings, top).map_or(0, |stack| top - stack.addresses.start);
    request.library_length = library.bytes.len() as u64;
    let vectors_length = x86_64::vector_state_size().ok_or(InjectError::NoXsave)?;
    let [library_room, vectors_room, request_room] =
        [request.library_length, vectors_length, size_of::<Request>() as u64]
            .map(|size| size.next_multiple_of(PAGE));
    let needed = PAGE + GAP + library_room + vectors_room + request_room + WORKING_STACK;
    if free < needed {
        return Err(InjectError::SmallStack { needed: needed >> 10 });
    }
    request.library = top - top % PAGE - GAP - library_room;
    request.vectors = request.library - vectors_room;
    let request_at = request.vectors - request_room;
    memory.write(request.library, library.bytes)?;
    memory.write(request.vectors, &vec![0; vectors_length as usize])?;
    memory.write(request_at, object::bytes_of(&request))?;
    Ok(request_at)
}

/// Writing past the limit would end the process with SIGXFSZ.
fn check_file_size_limit(pid: u32, length: u64) -> Result<(), InjectError> {
    let limits = Limits::from_file(format!("/proc/{pid}/limits")).map_err(io::Error::other)?;
    match limits.max_file_size.soft_limit {
        LimitValue::Value(limit) if limit < length => {
            Err(InjectError::FileSizeLimit { needed: length.div_ceil(1024) })
        }
        _ => Ok(()),
    }
}

/// Where the thread finds its descriptors.
///
/// The loader takes a path that it has seen for the same library, so each earlier one adds a
/// slash. The path goes through the thread because a debugger opens it later: `/proc/self/fd/N`
/// would be one of the debugger's own descriptors, and may hang it.
fn descriptor_folder(thread: u32, mappings: &[Mapping]) -> Result<String, InjectError> {
    let status = proc::status(thread)?;
    let processes = status.nstgid.unwrap_or(vec![status.tgid]);
    let threads = status.nspid.unwrap_or(vec![status.pid]);
    // The process's /proc may belong to any of the PID namespaces that it is in.
    let visible = |(process, id): &(i32, i32)| {
        Path::new(&format!("/proc/{thread}/root/proc/{process}/task/{id}")).exists()
    };
    let (_, id) = processes.into_iter().zip(threads).rev().find(visible).ok_or(InjectError::NoProc)?;
    let ours = format!("memfd:{NAME_PREFIX}");
    let earlier = mappings.iter().filter(|mapping| mapping.executable && mapping.is_named(&[&ours])).count();
    Ok(format!("/proc/self/task/{id}/fd{}", "/".repeat(earlier)))
}
