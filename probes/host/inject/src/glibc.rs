//! What loading needs of the process's C library and dynamic loader.

use rankscope_process::proc::Mapping;

use crate::InjectError;
use crate::image::Image;
use crate::memory::Memory;

pub const LIBC: &[&str] = &["libc.so.6", "libc-2."];
/// Before glibc 2.34, threads and `dlopen` had libraries of their own.
pub const LIBPTHREAD: &[&str] = &["libpthread.so.0", "libpthread-2."];
const LIBDL: &[&str] = &["libdl.so.2", "libdl-2."];
const LOADER: &[&str] = &["ld-linux-", "ld-2."];

pub struct Glibc<'a> {
    memory: &'a Memory,
    libraries: Vec<Image<'a>>,
}

impl<'a> Glibc<'a> {
    pub fn find(memory: &'a Memory, mappings: &[Mapping]) -> Result<Self, InjectError> {
        let named = |names| mappings.iter().find(|mapping| mapping.executable && mapping.is_named(names));
        let found = [LIBC, LOADER, LIBDL].into_iter().filter_map(named);
        let libraries =
            found.map(|mapping| Image::of(memory, mappings, mapping)).collect::<Result<_, _>>()?;
        Ok(Self { memory, libraries })
    }

    pub fn libraries(&self) -> &[Image<'a>] {
        &self.libraries
    }

    pub fn symbol(&self, name: &str) -> Result<std::ops::Range<u64>, InjectError> {
        let found = self.libraries.iter().find_map(|library| library.symbol(name).transpose());
        Ok(found.ok_or(InjectError::NoDlopen)??)
    }

    /// A thread that holds the loader's lock may be waiting for the service thread, as when a
    /// library's constructor calls MPI. If that thread then asked for the lock, both would hang.
    pub fn check_loader_is_free(&self) -> Result<(), InjectError> {
        let state = self.symbol("_rtld_global")?;
        let words: Vec<u32> = self.memory.values(state.start, state.end.wrapping_sub(state.start) / 4)?;
        if words.windows(5).step_by(2).any(is_held_recursive_mutex) {
            return Err(InjectError::LoaderBusy);
        }
        Ok(())
    }
}

/// The locks' places in the loader's state vary by version, but the layout of a mutex is fixed:
/// lock word, depth, owner, users and kind.
fn is_held_recursive_mutex(words: &[u32]) -> bool {
    const RECURSIVE: u32 = libc::PTHREAD_MUTEX_RECURSIVE as u32;
    matches!(words, [1 | 2, 1..1024, (1..), 1, RECURSIVE])
}
