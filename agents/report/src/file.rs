//! Reading a report file, and replacing it atomically.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::error::Category;

use crate::Report;

/// The format version that this release writes.
pub const FORMAT: u32 = 1;

const MOST_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("{path:?} {problem}")]
pub struct FileError {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("cannot be written: {0}; choose another place with --output")]
    Unwritable(io::Error),
    #[error("is over 1 GiB, which is more than any report; check the file's name")]
    TooLarge,
    #[error("ends too early to be a whole report; copy it again, or measure again")]
    Truncated,
    #[error("is not a rankscope report; give a file that rankscope wrote with --output")]
    Foreign,
    #[error("has report format {0}, but this rankscope reads up to {FORMAT}; use a newer one")]
    Newer(u32),
    #[error("is a damaged report: {0}; copy it again, or measure again")]
    Damaged(String),
}

/// What tells a report from other JSON, whatever its version.
#[derive(Deserialize)]
struct Header {
    format: u32,
    #[serde(rename = "job")]
    _job: serde::de::IgnoredAny,
}

impl Report {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        let report = read_bounded(path).and_then(|bytes| Self::parse(&bytes));
        report.map_err(|problem| FileError { path: path.to_owned(), problem })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let header: Header = serde_json::from_slice(bytes).map_err(|error| match error.classify() {
            Category::Eof => Problem::Truncated,
            // As after an edit by hand.
            _ if begins_like_a_report(bytes) => Problem::Damaged(error.to_string()),
            _ => Problem::Foreign,
        })?;
        if header.format > FORMAT {
            return Err(Problem::Newer(header.format));
        }
        let report: Self =
            serde_json::from_slice(bytes).map_err(|error| Problem::Damaged(error.to_string()))?;
        if !report.indexes_are_valid() {
            return Err(Problem::Damaged("it refers to a frame or site that it does not hold".into()));
        }
        Ok(report)
    }

    /// Replaces the file in one step, so that a reader never sees half of it.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        self.replace(path)
            .map_err(|error| FileError { path: path.to_owned(), problem: Problem::Unwritable(error) })
    }

    /// Fails as [`Report::write`] would, but leaves the file as it is.
    pub fn check_writable(path: &Path) -> Result<(), FileError> {
        let checked = match path.metadata() {
            Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(existing) if !existing.is_file() => Ok(()),
            _ => real(path).and_then(|path| tempfile::tempfile_in(folder(&path))).map(drop),
        };
        checked.map_err(|error| FileError { path: path.to_owned(), problem: Problem::Unwritable(error) })
    }

    fn replace(&self, path: &Path) -> io::Result<()> {
        // Made first, so that the draft exists only for an instant and a kill leaves none behind.
        let mut text = serde_json::to_vec(self)?;
        text.push(b'\n');
        // Renaming over a device such as /dev/null would destroy it.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return std::fs::write(path, text);
        }
        let path = real(path)?;
        let mut draft = tempfile::Builder::new()
            .prefix(".rankscope-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder(&path))?;
        draft.write_all(&text)?;
        draft.persist(&path)?;
        Ok(())
    }

    fn indexes_are_valid(&self) -> bool {
        let frames = self.profile.frames.len();
        self.profile.stacks.iter().flat_map(|stack| &stack.frames).all(|&frame| (frame as usize) < frames)
            && self.trace.iter().all(|trace| {
                trace.ranks.iter().all(|rank| {
                    rank.calls.iter().all(|call| (call.2 as usize) < trace.sites.len())
                        && rank.waits.iter().all(|wait| (wait.3 as usize) < trace.properties.len())
                })
            })
    }
}

fn begins_like_a_report(bytes: &[u8]) -> bool {
    let start = br#"{"format":1,"#;
    bytes.iter().filter(|byte| !byte.is_ascii_whitespace()).take(start.len()).eq(start)
}

fn read_bounded(path: &Path) -> Result<Vec<u8>, Problem> {
    let file = File::open(path).map_err(Problem::Unreadable)?;
    let size = file.metadata().map_err(Problem::Unreadable)?.len();
    if size > MOST_BYTES {
        return Err(Problem::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MOST_BYTES).read_to_end(&mut bytes).map_err(Problem::Unreadable)?;
    Ok(bytes)
}

/// Where a path leads, so that a link to the report stays a link.
fn real(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
