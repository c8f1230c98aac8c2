//! Writes OTF2 traces. The format is defined by its C library, which is loaded only when needed.

mod archive;
mod library;

use std::path::Path;

use archive::Archive;
use library::Otf2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "libotf2 3 was not found; install it (Debian: otf2-tools) or load its module, so that it is on \
         LD_LIBRARY_PATH, or use --format perfetto"
    )]
    Missing,
    #[error("libotf2 failed in {0}; check that the folder is writable and has room")]
    Failed(&'static str),
    #[error("a name holds a NUL character, which OTF2 cannot store")]
    Nul(#[from] std::ffi::NulError),
}

/// Times are nanoseconds from the start.
#[derive(Debug)]
pub struct Trace {
    pub creator: String,
    /// The start, in nanoseconds since 1970.
    pub began: u64,
    pub regions: Vec<Region>,
    /// The one communicator that all messages use. Its members are the processes, in order.
    pub communicator: String,
    pub processes: Vec<Process>,
}

/// An MPI function as called from one place.
#[derive(Debug)]
pub struct Region {
    pub name: String,
    pub description: String,
    pub file: String,
    pub line: u32,
}

#[derive(Debug)]
pub struct Process {
    pub name: String,
    /// At least one.
    pub threads: Vec<Thread>,
}

#[derive(Debug)]
pub struct Thread {
    pub name: String,
    /// In order of time.
    pub events: Vec<(u64, Event)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Enter { region: u32 },
    Leave { region: u32 },
    Send(Message),
    Receive(Message),
}

#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// The index of the other process.
    pub peer: u32,
    pub tag: u32,
    pub bytes: u64,
}

impl Trace {
    /// Creates `traces.otf2`, and the files that it refers to, in this folder.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let library = Otf2::load()?;
        let archive = Archive::create(&library, folder, &self.creator)?;
        archive.write_events(self)?;
        archive.write_definitions(self)?;
        archive.close()
    }
}
