//! The Unix socket, which only its owner gets through.

use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::sys::stat::{Mode, umask};
use nix::unistd::geteuid;
use tokio::net::{UnixListener, UnixStream};
use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};

/// Dropping it removes the file.
pub struct Socket(PathBuf);

impl Socket {
    pub fn listen(path: &Path) -> anyhow::Result<(Self, impl Stream<Item = io::Result<UnixStream>> + use<>)> {
        let listener = bind(path).with_context(|| {
            format!("cannot listen on {path:?}; if another server or file is there, choose a --socket")
        })?;
        // The file's mode is not all: root passes it, and its owner can loosen it.
        let is_owners =
            |stream: &UnixStream| stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw());
        let connections =
            UnixListenerStream::new(listener).filter(move |stream| stream.as_ref().is_ok_and(is_owners));
        Ok((Self(path.to_owned()), connections))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

fn bind(path: &Path) -> io::Result<UnixListener> {
    if is_abandoned(path) {
        std::fs::remove_file(path)?;
    }
    // Changing the mode afterwards would leave the socket open for a moment.
    let usual = umask(Mode::S_IXUSR | Mode::S_IRWXG | Mode::S_IRWXO);
    let listener = UnixListener::bind(path);
    umask(usual);
    listener
}

/// Whether this is the socket of a server that was killed.
fn is_abandoned(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket())
        && std::os::unix::net::UnixStream::connect(path)
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}
