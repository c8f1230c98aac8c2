//! The functions and constants of libotf2 3 that writing needs.

use std::ffi::{c_char, c_int, c_void};

use libloading::Library;

use crate::Error;

/// Debian renames the library.
const NAMES: [&str; 3] = ["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so"];
/// New in version 3, which also added arguments to functions that are used here.
const SINCE_VERSION_3: &[u8] = b"OTF2_GlobalDefWriter_WriteInterComm";

pub const FILEMODE_WRITE: u8 = 0;
pub const SUBSTRATE_POSIX: u8 = 1;
pub const COMPRESSION_NONE: u8 = 1;
pub const FLUSH: u8 = 1;
pub const PROCESS: u8 = 1;
pub const CPU_THREAD: u8 = 1;
pub const ROLE_FUNCTION: u8 = 1;
pub const PARADIGM_MPI: u8 = 4;
pub const COMM_LOCATIONS: u8 = 4;
pub const COMM_GROUP: u8 = 5;
pub const UNDEFINED: u32 = u32::MAX;

/// An archive, a writer or an attribute list.
pub type Handle = *mut c_void;
type Text = *const c_char;
type Status = c_int;

#[repr(C)]
pub struct FlushCallbacks {
    pub before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    pub after: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

macro_rules! functions {
    ($($field:ident = $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        pub struct Otf2 {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> $result,)*
            _keeps_them_loaded: Library,
        }

        impl Otf2 {
            fn named(name: &str) -> Result<Self, libloading::Error> {
                // SAFETY: libotf2 has no initialisers with preconditions. The types are those of the
                // headers of version 3, and the pointers are kept beside their library.
                unsafe {
                    let library = Library::new(name)?;
                    library.get::<*const c_void>(SINCE_VERSION_3)?;
                    $(let $field = *library.get(stringify!($name).as_bytes())?;)*
                    Ok(Self { $($field,)* _keeps_them_loaded: library })
                }
            }
        }
    };
}

functions! {
    open = OTF2_Archive_Open(Text, Text, u8, u64, u64, u8, u8) -> Handle;
    close = OTF2_Archive_Close(Handle) -> Status;
    set_creator = OTF2_Archive_SetCreator(Handle, Text) -> Status;
    set_flush = OTF2_Archive_SetFlushCallbacks(Handle, *const FlushCallbacks, Handle) -> Status;
    set_serial = OTF2_Archive_SetSerialCollectiveCallbacks(Handle) -> Status;
    open_event_files = OTF2_Archive_OpenEvtFiles(Handle) -> Status;
    close_event_files = OTF2_Archive_CloseEvtFiles(Handle) -> Status;
    open_local_files = OTF2_Archive_OpenDefFiles(Handle) -> Status;
    close_local_files = OTF2_Archive_CloseDefFiles(Handle) -> Status;
    event_writer = OTF2_Archive_GetEvtWriter(Handle, u64) -> Handle;
    close_event_writer = OTF2_Archive_CloseEvtWriter(Handle, Handle) -> Status;
    local_writer = OTF2_Archive_GetDefWriter(Handle, u64) -> Handle;
    close_local_writer = OTF2_Archive_CloseDefWriter(Handle, Handle) -> Status;
    global_writer = OTF2_Archive_GetGlobalDefWriter(Handle) -> Handle;
    enter = OTF2_EvtWriter_Enter(Handle, Handle, u64, u32) -> Status;
    leave = OTF2_EvtWriter_Leave(Handle, Handle, u64, u32) -> Status;
    send = OTF2_EvtWriter_MpiSend(Handle, Handle, u64, u32, u32, u32, u64) -> Status;
    receive = OTF2_EvtWriter_MpiRecv(Handle, Handle, u64, u32, u32, u32, u64) -> Status;
    clock = OTF2_GlobalDefWriter_WriteClockProperties(Handle, u64, u64, u64, u64) -> Status;
    string = OTF2_GlobalDefWriter_WriteString(Handle, u32, Text) -> Status;
    node = OTF2_GlobalDefWriter_WriteSystemTreeNode(Handle, u32, u32, u32, u32) -> Status;
    process = OTF2_GlobalDefWriter_WriteLocationGroup(Handle, u32, u32, u8, u32, u32) -> Status;
    thread = OTF2_GlobalDefWriter_WriteLocation(Handle, u64, u32, u8, u64, u32) -> Status;
    region = OTF2_GlobalDefWriter_WriteRegion(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32)
        -> Status;
    group = OTF2_GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> Status;
    communicator = OTF2_GlobalDefWriter_WriteComm(Handle, u32, u32, u32, u32, u32) -> Status;
}

impl Otf2 {
    pub fn load() -> Result<Self, Error> {
        NAMES.into_iter().find_map(|name| Self::named(name).ok()).ok_or(Error::Missing)
    }
}
