//! A preloaded probe's start: it turns itself on and announces the rank. Only in a scaling study
//! does it then wait, so that the run is measured from its first instant.

use std::ffi::{CStr, CString, OsStr};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rankscope_contract::{HOLD, LOBBY_VARIABLE, Mode, Pulse, family, ticks};

use crate::control::Control;
use crate::memory::HEADER;

/// How long a rank on another host than the lobby's measures before an agent must have come.
const REMOTE_PATIENCE: Duration = Duration::from_secs(60);
/// The lobby hangs up far sooner, even by dying, unless it has been stopped.
const LONGEST_HOLD_MILLISECONDS: i32 = 10_000;

pub fn is_preloaded() -> bool {
    // SAFETY: dladdr fills in the struct, with a name that lives as long as this library.
    let own_path = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(is_preloaded as *const _, &mut info) == 0 {
            return false;
        }
        Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()))
    };
    let preloads = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    let mut entries = preloads.as_bytes().split(|byte| b": ".contains(byte));
    entries.any(|entry| !entry.is_empty() && own_path.ends_with(OsStr::from_bytes(entry)))
}

pub struct Invitation {
    mode: Mode,
    holds: bool,
    /// Absent on another host.
    lobby: Option<OwnedFd>,
    is_frontends_child: bool,
}

impl Invitation {
    /// Call this before MPI starts, so that MPI's own choice of who may trace the rank, which its
    /// shared-memory transports need, replaces ours.
    pub fn take() -> Option<Self> {
        let value = take_variable()?;
        let mut fields = value.splitn(3, ':');
        let (mode, host, socket) = (fields.next()?.parse().ok()?, fields.next()?, fields.next()?);
        let connection = connect(socket);
        let parent = std::os::unix::process::parent_id() as libc::pid_t;
        let is_frontends_child = connection.as_ref().is_some_and(|(_, frontend)| *frontend == parent);
        let lobby = connection.map(|(lobby, frontend)| {
            // SAFETY: this takes no pointers. It fails, harmlessly, where there is no Yama.
            unsafe { libc::prctl(libc::PR_SET_PTRACER, frontend as libc::c_ulong) };
            lobby
        });
        let own_host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        (lobby.is_some() || own_host.trim_end() != host).then(|| Self {
            mode: Pulse(mode).mode(),
            holds: mode & HOLD != 0,
            lobby,
            is_frontends_child,
        })
    }

    pub fn accept(self, rank: u32, size: u32) {
        let Some(mut control) = Control::new() else { return };
        HEADER.rank.set(rank.into());
        HEADER.size.set(size.into());
        control.saves_maps = true;
        let families = if self.mode == Mode::Off { family::HANDLES } else { family::MPI };
        control.begin(
            self.mode,
            families,
            if self.lobby.is_some() { Duration::ZERO } else { REMOTE_PATIENCE },
        );
        if let Some(lobby) = &self.lobby {
            send_descriptor(lobby, control.memory);
        }
        control.spawn();
        self.begin_run();
    }

    /// For a program without MPI. One that a script starts may only prepare the real job, so it is
    /// not announced; if it lasts, the frontend finds it.
    pub fn accept_alone(self) {
        let Some(mut control) = Control::new() else { return };
        HEADER.size.set(1);
        control.saves_maps = true;
        if let Some(lobby) = self.lobby.as_ref().filter(|_| self.is_frontends_child) {
            control.begin(Mode::Off, family::HANDLES, Duration::ZERO);
            send_descriptor(lobby, control.memory);
        }
        control.spawn();
        Self { holds: self.holds && self.is_frontends_child, ..self }.begin_run();
        // SAFETY: the function only stores a number, and this library is never unloaded.
        unsafe { libc::atexit(finish_run) };
    }

    fn begin_run(self) {
        if let Some(lobby) = self.lobby.as_ref().filter(|_| self.holds) {
            let mut hang_up = libc::pollfd { fd: lobby.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: this is one struct, with our own descriptor.
            unsafe { libc::poll(&mut hang_up, 1, LONGEST_HOLD_MILLISECONDS) };
        }
        HEADER.began_at.set(ticks());
    }
}

/// With another tool in between, this is called twice, and the first call counts.
pub extern "C" fn finish_run() {
    if HEADER.finished_at.get() == 0 {
        HEADER.finished_at.set(ticks());
    }
}

/// Reads the variable and spoils it, so that the rank's children are not taken for ranks.
fn take_variable() -> Option<String> {
    let name = CString::new(LOBBY_VARIABLE).ok()?;
    // SAFETY: the value is a writable C string. Changing one of its bytes, unlike unsetenv, is
    // harmless to threads that are reading the environment.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        let text = (!value.is_null() && *value != 0)
            .then(|| CStr::from_ptr(value).to_string_lossy().into_owned())?;
        *value = b'-' as _;
        Some(text)
    }
}

/// The connection and the process behind it, if that is the same user's or root's.
fn connect(path: &str) -> Option<(OwnedFd, libc::pid_t)> {
    // SAFETY: each call gets a struct of the size that it is told, and our own descriptor.
    unsafe {
        let created =
            libc::socket(libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC, 0);
        let socket = (created >= 0).then(|| OwnedFd::from_raw_fd(created))?;
        let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as _, sun_path: [0; 108] };
        address.sun_path.iter_mut().zip(path.bytes()).for_each(|(cell, byte)| *cell = byte as _);
        let mut peer: libc::ucred = std::mem::zeroed();
        let mut length = size_of_val(&peer) as libc::socklen_t;
        let trusted = libc::connect(created, (&raw const address).cast(), size_of_val(&address) as _) == 0
            && libc::getsockopt(
                created,
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut length,
            ) == 0
            && [0, libc::geteuid()].contains(&peer.uid);
        trusted.then_some((socket, peer.pid))
    }
}

fn send_descriptor(socket: &OwnedFd, descriptor: RawFd) {
    #[repr(C)]
    struct Rights(libc::cmsghdr, RawFd);

    let cmsg_len = std::mem::offset_of!(Rights, 1) + size_of::<RawFd>();
    let header = libc::cmsghdr { cmsg_len, cmsg_level: libc::SOL_SOCKET, cmsg_type: libc::SCM_RIGHTS };
    let mut rights = Rights(header, descriptor);
    let mut byte = 0u8;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: the message points only to the locals above.
    unsafe {
        let message = libc::msghdr {
            msg_iov: &mut data,
            msg_iovlen: 1,
            msg_control: (&raw mut rights).cast(),
            msg_controllen: size_of::<Rights>(),
            ..std::mem::zeroed()
        };
        libc::sendmsg(socket.as_raw_fd(), &message, libc::MSG_NOSIGNAL);
    }
}
