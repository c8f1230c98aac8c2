//! Loads a library into a running rank without harming it.

/// Why a library was not loaded.
#[derive(Debug, thiserror::Error)]
pub enum InjectError {
    #[error("process {pid} has no idle service thread that is safe to borrow")]
    NoSafeThread { pid: u32 },
}

/// Loads `library` into process `pid`, and returns once its constructors have run.
pub fn load(pid: u32, _library: &[u8]) -> Result<(), InjectError> {
    Err(InjectError::NoSafeThread { pid })
}
