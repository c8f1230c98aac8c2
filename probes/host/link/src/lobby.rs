//! Where the preloaded probes of a starting job announce themselves.

use std::ffi::OsString;
use std::fs::File;
use std::io::IoSliceMut;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, getsockopt, recvmsg, sockopt};
use rankscope_contract::{HOLD, LOBBY_VARIABLE, Pulse};
use rankscope_data::Rank;
use serde::{Deserialize, Serialize};

use crate::Mode;
use crate::error::{LinkError, failed};
use crate::memory::Memory;
use crate::preload::{Preload, path_to};

const SOCKET: &str = "lobby";

const RENEWAL_MILLISECONDS: u8 = 20;

/// A rank that has returned from `MPI_Init` with the probe in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub rank: Rank,
    pub size: u32,
    pub pid: u32,
    /// The lobby's descriptor of the rank's shared memory.
    pub(crate) memory: PathBuf,
}

/// The connections of the ranks that wait at their start. Dropping it lets them, and later ones, go on.
pub type Gate = Arc<Mutex<Vec<UnixStream>>>;

/// Keeps each arrival's memory for as long as it is open, and its lease until an agent takes over.
pub struct Lobby {
    preload: Preload,
    invitation: OsString,
    arrivals: Receiver<Arrival>,
    /// The thread ends when the stream is closed.
    doorman: Option<(UnixStream, JoinHandle<()>)>,
}

impl Lobby {
    /// Ranks will measure all MPI calls in the `initial` mode from `MPI_Init` on.
    pub fn open(initial: Mode) -> Result<Lobby, LinkError> {
        Self::open_with(initial, None)
    }

    /// With a gate, this host's ranks wait at the end of `MPI_Init` for as long as that exists.
    pub fn open_with(initial: Mode, gate: Option<&Gate>) -> Result<Lobby, LinkError> {
        let preload = Preload::new().map_err(failed("prepare the probe for preloading"))?;
        let socket = preload.folder().join(SOCKET);
        let listener = UnixListener::bind(&socket).map_err(failed("listen for ranks"))?;
        listener.set_nonblocking(true).map_err(failed("listen for ranks"))?;
        let host = nix::unistd::gethostname().map_err(failed("read the host's name"))?;
        let mode = initial.in_probe(false) as u64 | gate.map_or(0, |_| HOLD);
        let invitation = format!("{mode}:{}:{}", host.display(), socket.display());
        let gate = gate.map_or_else(Weak::new, Arc::downgrade);

        let (announce, arrivals) = mpsc::channel();
        let (stop, stopped) = UnixStream::pair().map_err(failed("listen for ranks"))?;
        let thread = std::thread::Builder::new().name("lobby".into());
        let thread = thread
            .spawn(move || serve(&listener, &stopped, &announce, &gate))
            .map_err(failed("start a thread"))?;
        Ok(Lobby { preload, invitation: invitation.into(), arrivals, doorman: Some((stop, thread)) })
    }

    /// Also preloads the probe on other hosts, from a lasting copy under `folder`, which they must
    /// share. Their ranks do not arrive here; [`Link::connect`](crate::Link::connect) reaches them.
    pub fn share_through(&mut self, folder: &Path) -> Result<(), LinkError> {
        self.preload.share_through(folder).map_err(failed("copy the probe to the shared folder"))
    }

    /// The variables to set for the job, joined with this process's own values of them.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        [self.preload.environment(), vec![(LOBBY_VARIABLE.into(), self.invitation.clone())]].concat()
    }

    /// The ranks that arrived since the last call. Waits for one if there are none.
    pub fn arrivals(&mut self, timeout: Duration) -> Vec<Arrival> {
        self.arrivals.recv_timeout(timeout).into_iter().chain(self.arrivals.try_iter()).collect()
    }
}

impl Drop for Lobby {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.doorman.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// A rank connects before `MPI_Init`, and sends its memory afterwards.
fn serve(
    listener: &UnixListener,
    stopped: &UnixStream,
    announce: &Sender<Arrival>,
    gate: &Weak<Mutex<Vec<UnixStream>>>,
) {
    let (mut starting, mut arrived) = (Vec::<UnixStream>::new(), Vec::<Memory>::new());
    loop {
        let watched = [stopped.as_fd(), listener.as_fd()].into_iter().chain(starting.iter().map(AsFd::as_fd));
        let mut watched: Vec<_> =
            watched.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN)).collect();
        let _ = poll(&mut watched, RENEWAL_MILLISECONDS);
        let mut ready = watched.iter().map(|entry| entry.any() == Some(true)).collect::<Vec<_>>().into_iter();
        if ready.next() == Some(true) {
            return;
        }
        let is_knocked = ready.next() == Some(true);
        for rank in starting.extract_if(.., |_| ready.next() == Some(true)) {
            let Some((arrival, memory)) = receive(&rank) else { continue };
            if let Some(Ok(mut held)) = gate.upgrade().as_deref().map(Mutex::lock) {
                held.push(rank);
            }
            arrived.push(memory);
            let _ = announce.send(arrival);
        }
        let waiting = starting.len();
        starting.extend(listener.incoming().map_while(Result::ok));
        if is_knocked && starting.len() == waiting {
            // Out of descriptors. Ranks that cannot be let in turn themselves off.
            std::thread::sleep(Duration::from_millis(RENEWAL_MILLISECONDS.into()));
        }
        for header in arrived.iter().map(|memory| &memory.header) {
            let pulse = Pulse(header.pulse.load(Acquire));
            if header.unclaimed.load(Acquire) != 0 {
                let _ = header.pulse.compare_exchange(pulse.0, Pulse::now(pulse.mode()).0, AcqRel, Relaxed);
            }
        }
    }
}

fn receive(rank: &UnixStream) -> Option<(Arrival, Memory)> {
    let peer = getsockopt(rank, sockopt::PeerCredentials).ok();
    let peer = peer.filter(|peer| peer.uid() == nix::unistd::geteuid().as_raw())?;
    let (mut byte, mut space) = ([0], nix::cmsg_space!(RawFd));
    let data = &mut [IoSliceMut::new(&mut byte)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    let message = recvmsg::<()>(rank.as_raw_fd(), data, Some(&mut space), flags).ok()?;
    let ControlMessageOwned::ScmRights(descriptors) = message.cmsgs().ok()?.next()? else { return None };
    // SAFETY: the kernel has just made these descriptors for us.
    let mut files: Vec<_> =
        descriptors.into_iter().map(|descriptor| unsafe { File::from_raw_fd(descriptor) }).collect();
    let memory = Memory::map(files.pop()?).ok()?;
    let (rank, size) = (memory.header.rank.get() as Rank, memory.header.size.get() as u32);
    let arrival = Arrival { rank, size, pid: peer.pid() as u32, memory: path_to(&memory.file) };
    (rank < size).then_some((arrival, memory))
}
