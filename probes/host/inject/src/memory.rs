//! Another process's memory.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;

use object::Pod;
use rankscope_process::Refusal;

use crate::InjectError;

/// No table that is read here comes near this; a larger length is corrupt.
const LONGEST_READ: u64 = 64 << 20;

/// Stays with the process it was opened on: after an exit or an exec, every access fails.
pub struct Memory {
    pub pid: u32,
    pub(crate) file: File,
}

impl Memory {
    pub fn open(pid: u32) -> Result<Self, InjectError> {
        match File::options().read(true).write(true).open(format!("/proc/{pid}/mem")) {
            Ok(file) => Ok(Self { pid, file }),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(InjectError::Refused(Refusal::of(pid)))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Keeps other injectors out until this is dropped or this process dies.
    pub fn lock(&self) -> Result<(), InjectError> {
        self.file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => InjectError::Contended,
            TryLockError::Error(error) => error.into(),
        })
    }

    pub fn bytes(&self, address: u64, length: u64) -> io::Result<Vec<u8>> {
        if length > LONGEST_READ {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    pub fn value<T: Pod>(&self, address: u64) -> io::Result<T> {
        Ok(self.values(address, 1)?[0])
    }

    pub fn values<T: Pod>(&self, address: u64, count: u64) -> io::Result<Vec<T>> {
        let bytes = self.bytes(address, count.saturating_mul(size_of::<T>() as u64))?;
        // SAFETY: each chunk has the size of a `T`, for which any bytes are valid.
        let read = |chunk: &[u8]| unsafe { chunk.as_ptr().cast::<T>().read_unaligned() };
        Ok(bytes.chunks_exact(size_of::<T>()).map(read).collect())
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, address)
    }
}
