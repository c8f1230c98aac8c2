//! The Python frames that an interpreter's native stack does not show.

mod interpreter;
mod pairing;

use std::path::Path;

pub use interpreter::Interpreter;
pub use pairing::Pairing;
use rankscope_data::{CodeAddress, Stack};

/// A native stack under the Python frames that called it.
pub fn under(stack: &Stack, python: &[CodeAddress]) -> Stack {
    Stack { frames: [&stack.frames, python].concat(), ..stack.clone() }
}

/// Whether a file is NumPy's or SciPy's. Their frames are shown, but the line to change is the caller's.
pub fn is_numerical_library(path: &Path) -> bool {
    let mut folders = path.iter().skip_while(|folder| !folder.as_encoded_bytes().ends_with(b"-packages"));
    folders.nth(1).is_some_and(|package| package == "numpy" || package == "scipy")
}
