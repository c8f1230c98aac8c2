//! Paths as `file:` URIs.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn of(path: &Path) -> String {
    format!("file://{}", encoded(path))
}

/// Without a scheme, as a relative reference needs it.
pub(crate) fn encoded(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), RESERVED).to_string()
}

pub fn to_path(uri: &str) -> Option<PathBuf> {
    let encoded = uri.strip_prefix("file://")?;
    Some(OsString::from_vec(percent_decode_str(encoded).collect()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_come_back_unchanged() {
        let path = Path::new("/my code/größe #1%20?.c");
        assert_eq!(to_path(&of(path)).as_deref(), Some(path));
    }
}
