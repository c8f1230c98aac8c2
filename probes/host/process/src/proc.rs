//! Files in `/proc`, read so that names that are not UTF-8 do not fail the parse.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use procfs::FromRead;
use procfs::process::{Stat, Status};

/// A file, as the kernel knows it whatever has happened to its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileKey {
    pub device: String,
    pub inode: u64,
}

/// Part of a file that is mapped into a process, or anonymous memory if the path is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub executable: bool,
    pub offset: u64,
    pub file: FileKey,
    /// As the kernel shows it: the path of a removed file ends in ` (deleted)`.
    pub path: PathBuf,
}

impl Mapping {
    /// Whether the file's name begins with one of these.
    pub fn is_named(&self, prefixes: &[&str]) -> bool {
        let name = self.path.file_name().unwrap_or_default().as_bytes();
        prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        let executable = text()?.contains('x');
        let offset = hex(text()?)?;
        let file = FileKey { device: text()?.to_owned(), inode: text()?.parse().ok()? };
        let path = OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into();
        Some(Self { addresses: hex(start)?..hex(end)?, executable, offset, file, path })
    }
}

/// A process's memory, by rising address.
pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    Ok(parse_maps(&fs::read(path(pid, "maps"))?))
}

/// The mappings in the text of a `maps` file.
pub fn parse_maps(text: &[u8]) -> Vec<Mapping> {
    text.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect()
}

/// The `status` file of a process or a thread.
pub fn status(id: u32) -> io::Result<Status> {
    let text = fs::read(path(id, "status"))?;
    Status::from_read(String::from_utf8_lossy(&text).as_bytes()).map_err(io::Error::other)
}

pub(crate) fn stat(pid: u32) -> io::Result<Stat> {
    Stat::from_read(fs::File::open(path(pid, "stat"))?).map_err(io::Error::other)
}

/// The strings of `cmdline` or `environ`; none if the file cannot be read.
pub(crate) fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(path(pid, file)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

pub(crate) fn path(pid: u32, file: impl AsRef<Path>) -> PathBuf {
    Path::new("/proc").join(pid.to_string()).join(file)
}

/// The time since a process started.
pub(crate) fn age(start_ticks: u64) -> Duration {
    let since_boot = nix::time::ClockId::CLOCK_BOOTTIME.now().map(Duration::from).unwrap_or_default();
    since_boot.saturating_sub(Duration::from_secs_f64(start_ticks as f64 / procfs::ticks_per_second() as f64))
}

/// The number in a kernel setting such as `kernel.perf_event_paranoid`.
pub fn sysctl(name: &str) -> Option<i64> {
    fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_spaces_and_bytes() {
        let line = b"7f00-7f80 r-xp 00002000 fe:00 12      /my \xff libs/libmpi.so.40 (deleted)";
        let mapping = Mapping::parse(line).unwrap();
        assert_eq!(
            (&mapping.addresses, mapping.executable, mapping.offset),
            (&(0x7f00..0x7f80), true, 0x2000)
        );
        assert_eq!(mapping.path.as_os_str().as_bytes(), b"/my \xff libs/libmpi.so.40 (deleted)");
        assert!(mapping.is_named(&["libmpi."]));
        assert_eq!(Mapping::parse(b"10-20 rw-p 00000000 00:00 0 ").unwrap().path, Path::new(""));
    }
}
