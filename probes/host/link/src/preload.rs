//! Puts the probe where a job's loader finds it, without harm to a process that cannot.
//!
//! A path in `LD_PRELOAD` makes the loader complain wherever the file is missing: on other hosts,
//! and here once we are gone. So the probe is preloaded by a bare name, found through
//! `LD_LIBRARY_PATH`. The name is that of an idle part of glibc, which is loaded in its place
//! when our folder is out of reach.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::memfd::{MFdFlags, memfd_create};

use crate::LIBRARY;

/// Since glibc 2.34 this library is empty. Before, the real file had a name that no program asks for.
const STAND_IN: &str = "libanl.so.1";

/// Makes a private folder, and removes it when its input ends: that is, when we end in any way.
const JANITOR: &str = r#"trap '' HUP INT PIPE QUIT TERM
folder=$(mktemp -d -t rankscope.XXXXXXXX || mktemp -d -p /dev/shm rankscope.XXXXXXXX) || exit
echo "$folder"; read -r _; rm -rf "$folder""#;

pub struct Preload {
    janitor: Child,
    folder: File,
    /// In memory, so that a `noexec` temporary folder does no harm.
    library: File,
    name: OsString,
    shared_folder: Option<PathBuf>,
}

/// A path to one of our descriptors. Unlike a name in /tmp, no other user can take it over later.
pub fn path_to(descriptor: &impl AsRawFd) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), descriptor.as_raw_fd()).into()
}

impl Preload {
    pub fn new() -> io::Result<Self> {
        let name = stand_in_name()?;
        let mut library = File::from(memfd_create(c"rankscope-probe", MFdFlags::MFD_CLOEXEC)?);
        library.write_all(LIBRARY)?;
        let mut janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let path = BufReader::new(janitor.stdout.take().expect("it is piped")).split(b'\n').next();
        let path = path.ok_or_else(|| io::Error::other("no temporary folder is writable; set TMPDIR"))??;
        let preload = Self {
            janitor,
            folder: File::open(OsString::from_vec(path))?,
            library,
            name,
            shared_folder: None,
        };
        std::os::unix::fs::symlink(path_to(&preload.library), preload.folder().join(&preload.name))?;
        Ok(preload)
    }

    pub fn folder(&self) -> PathBuf {
        path_to(&self.folder)
    }

    /// The copy is never removed: on NFS, that would crash the ranks that have it mapped.
    pub fn share_through(&mut self, parent: &Path) -> io::Result<()> {
        let folder = std::path::absolute(parent)?
            .join(format!("probe-{:016x}", rankscope_data::stable_hash(&LIBRARY)));
        let (path, draft) = (folder.join(&self.name), folder.join(std::process::id().to_string()));
        if fs::read(&path).ok().as_deref() != Some(LIBRARY) {
            fs::create_dir_all(&folder)?;
            fs::write(&draft, LIBRARY)?;
            fs::rename(&draft, &path)?;
        }
        self.shared_folder = Some(folder);
        Ok(())
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let mut folders = self.folder().into_os_string();
        if let Some(shared) = &self.shared_folder {
            folders.extend([":".as_ref(), shared.as_os_str()]);
        }
        vec![
            prepended("LD_LIBRARY_PATH", folders),
            prepended("LD_PRELOAD", self.name.clone()),
            // AddressSanitizer otherwise ends a program that has anything preloaded.
            prepended("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
        ]
    }
}

impl Drop for Preload {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.janitor.wait();
    }
}

fn prepended(name: &str, mut value: OsString) -> (OsString, OsString) {
    if let Some(existing) = std::env::var_os(name).filter(|existing| !existing.is_empty()) {
        value.extend([":".into(), existing]);
    }
    (name.into(), value)
}

fn stand_in_name() -> io::Result<OsString> {
    let maps = fs::read("/proc/self/maps")?;
    let maps = String::from_utf8_lossy(&maps);
    let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let mut libc = files.filter(|path| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with("libc.so") || name.starts_with("libc-"))
    });
    let stand_in = libc.find_map(|libc| libc.with_file_name(STAND_IN).canonicalize().ok());
    let name = stand_in.and_then(|path| Some(path.file_name()?.to_owned()));
    name.ok_or_else(|| io::Error::other(format!("glibc's {STAND_IN} is not installed")))
}
