//! The text of `/proc/PID/maps`.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A file, as the kernel knows it whatever has happened to its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileKey {
    pub device: String,
    pub inode: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub executable: bool,
    pub offset: u64,
    pub file: FileKey,
    pub path: PathBuf,
    pub deleted: bool,
}

/// The mappings of files and of the vdso, in order of address.
pub fn parse(text: &[u8]) -> Vec<Mapping> {
    let mut mappings: Vec<_> = text.split(|&byte| byte == b'\n').filter_map(parse_line).collect();
    mappings.sort_by_key(|mapping| mapping.addresses.start);
    mappings
}

fn parse_line(line: &[u8]) -> Option<Mapping> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut field = || str::from_utf8(fields.next()?).ok();
    let (start, end) = field()?.split_once('-')?;
    let (permissions, offset, device, inode) = (field()?, field()?, field()?, field()?);
    let name = fields.next()?.trim_ascii_start();
    let path = name.strip_suffix(b" (deleted)").unwrap_or(name);
    let addresses = hex(start)?..hex(end)?;
    if addresses.is_empty() || !(path.starts_with(b"/") || path == b"[vdso]") {
        return None;
    }
    Some(Mapping {
        addresses,
        executable: permissions.contains('x'),
        offset: hex(offset)?,
        file: FileKey { device: device.to_owned(), inode: inode.parse().ok()? },
        path: OsStr::from_bytes(path).into(),
        deleted: path.len() < name.len(),
    })
}

impl Mapping {
    pub fn offsets(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.addresses.end - self.addresses.start)
    }
}
