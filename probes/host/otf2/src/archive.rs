//! An archive that is open for writing.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use crate::library::*;
use crate::{Error, Event, Message, Trace};

const EVENT_CHUNK: u64 = 1 << 20;
const DEFINITION_CHUNK: u64 = 4 << 20;
const COMMUNICATOR: u32 = 0;

static ALWAYS_FLUSH: FlushCallbacks = {
    extern "C" fn flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
        FLUSH
    }
    FlushCallbacks { before: flush, after: None }
};

/// Calls a function of the library, and returns from the caller if it fails. Expands to an unsafe call.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {
        if ($library.$function)($($argument),*) != 0 {
            return Err(Error::Failed(stringify!($function)));
        }
    };
}

fn made(handle: Handle, by: &'static str) -> Result<Handle, Error> {
    if handle.is_null() { Err(Error::Failed(by)) } else { Ok(handle) }
}

pub struct Archive<'a> {
    library: &'a Otf2,
    /// Not null, and open until this value is closed or dropped.
    handle: Handle,
}

impl<'a> Archive<'a> {
    pub fn create(library: &'a Otf2, folder: &Path, creator: &str) -> Result<Self, Error> {
        let (folder, creator) = (CString::new(folder.as_os_str().as_bytes())?, CString::new(creator)?);
        // SAFETY: the library copies the strings, and the callbacks that it keeps are static.
        unsafe {
            let handle = (library.open)(
                folder.as_ptr(),
                c"traces".as_ptr(),
                FILEMODE_WRITE,
                EVENT_CHUNK,
                DEFINITION_CHUNK,
                SUBSTRATE_POSIX,
                COMPRESSION_NONE,
            );
            let archive = Self { library, handle: made(handle, "open")? };
            call!(library, set_flush(handle, &ALWAYS_FLUSH, null_mut()));
            call!(library, set_serial(handle));
            call!(library, set_creator(handle, creator.as_ptr()));
            Ok(archive)
        }
    }

    /// Threads are numbered through all processes. Readers want a file of definitions for each, if empty.
    pub fn write_events(&self, trace: &Trace) -> Result<(), Error> {
        let Self { library, handle } = *self;
        // SAFETY: the archive is open, no writer is used after it is closed, and attribute lists may be null.
        unsafe {
            call!(library, open_event_files(handle));
            call!(library, open_local_files(handle));
            for (thread, id) in trace.processes.iter().flat_map(|process| &process.threads).zip(0..) {
                let writer = made((library.event_writer)(handle, id), "event_writer")?;
                for &(time, event) in &thread.events {
                    match event {
                        Event::Enter { region } => call!(library, enter(writer, null_mut(), time, region)),
                        Event::Leave { region } => call!(library, leave(writer, null_mut(), time, region)),
                        Event::Send(Message { peer, tag, bytes }) => {
                            call!(library, send(writer, null_mut(), time, peer, COMMUNICATOR, tag, bytes))
                        }
                        Event::Receive(Message { peer, tag, bytes }) => {
                            call!(library, receive(writer, null_mut(), time, peer, COMMUNICATOR, tag, bytes))
                        }
                    }
                }
                call!(library, close_event_writer(handle, writer));
                let writer = made((library.local_writer)(handle, id), "local_writer")?;
                call!(library, close_local_writer(handle, writer));
            }
            call!(library, close_local_files(handle));
            call!(library, close_event_files(handle));
        }
        Ok(())
    }

    pub fn write_definitions(&self, trace: &Trace) -> Result<(), Error> {
        let Self { library, handle } = *self;
        let threads = trace.processes.iter().flat_map(|process| &process.threads);
        let length = threads.filter_map(|thread| Some(thread.events.last()?.0)).max().unwrap_or_default();
        // SAFETY: the archive is open, and its writer lives as long. The library copies strings and
        // lists, and each list is passed with its own length.
        unsafe {
            let writer = made((library.global_writer)(handle), "global_writer")?;
            let mut strings = 0;
            let mut string = |text: &str| {
                call!(library, string(writer, strings, CString::new(text)?.as_ptr()));
                strings += 1;
                Ok(strings - 1)
            };
            call!(library, clock(writer, 1_000_000_000, 0, length, trace.began));
            call!(library, node(writer, 0, string("job")?, string("machine")?, UNDEFINED));

            let (mut first_threads, mut next_thread) = (Vec::new(), 0);
            for (process, id) in trace.processes.iter().zip(0..) {
                call!(library, process(writer, id, string(&process.name)?, PROCESS, 0, UNDEFINED));
                first_threads.push(next_thread);
                for thread in &process.threads {
                    let events = thread.events.len() as u64;
                    call!(
                        library,
                        thread(writer, next_thread, string(&thread.name)?, CPU_THREAD, events, id)
                    );
                    next_thread += 1;
                }
            }
            for (region, id) in trace.regions.iter().zip(0..) {
                let (name, about, file) =
                    (string(&region.name)?, string(&region.description)?, string(&region.file)?);
                let line = region.line;
                call!(
                    library,
                    region(writer, id, name, name, about, ROLE_FUNCTION, PARADIGM_MPI, 0, file, line, line)
                );
            }

            let name = string(&trace.communicator)?;
            let members: Vec<u64> = (0..first_threads.len() as u64).collect();
            for (id, kind, list) in [(0, COMM_LOCATIONS, first_threads), (1, COMM_GROUP, members)] {
                call!(
                    library,
                    group(writer, id, name, kind, PARADIGM_MPI, 0, list.len() as u32, list.as_ptr())
                );
            }
            call!(library, communicator(writer, COMMUNICATOR, name, 1, UNDEFINED, 0));
        }
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn close(self) -> Result<(), Error> {
        let archive = ManuallyDrop::new(self);
        // SAFETY: the archive is open, and is not dropped afterwards.
        unsafe { call!(archive.library, close(archive.handle)) }
        Ok(())
    }
}

impl Drop for Archive<'_> {
    fn drop(&mut self) {
        // SAFETY: the archive is open, and this is its last use.
        unsafe { (self.library.close)(self.handle) };
    }
}
