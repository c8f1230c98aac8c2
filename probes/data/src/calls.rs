//! MPI calls, as seen by the probe inside the rank. Peers and roots are world ranks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{CodeAddress, Nanos, Rank, RankSet, Span};

/// Calls that are switched on and off together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Family {
    /// Sends, receives, probes, and the calls that start and complete requests.
    PointToPoint,
    Collective,
    OneSided,
    FileIo,
}

/// One MPI function, called from one place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The C name, whatever the binding: `MPI_Send`.
    pub call: Arc<str>,
    pub address: CodeAddress,
}

/// Totals of a site. Counts and bytes are exact; the time may be estimated from some calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub count: u64,
    pub bytes: u64,
    pub nanos: Nanos,
}

/// One call, or one unbroken run of Test or Iprobe calls from a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// Index into [`Trace::sites`].
    pub site: u32,
    /// The calling thread's id in the kernel.
    pub tid: u32,
    /// From entry to exit or, if the call is still open, to the moment it was read.
    pub span: Span,
    /// The time inside MPI: less than the span only for a run of polls with work between them.
    pub inside: Nanos,
    pub open: bool,
}

/// The calls that began and ended an operation, as indexes into [`Trace::calls`]. They are the
/// same for a blocking call. `completed` is absent while no call is known to wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub posted: u32,
    pub completed: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Direction {
    Send,
    Receive,
    /// A probe that found or awaits a message, and leaves it for a later receive.
    Peek,
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub direction: Direction,
    /// Absent for a wildcard that has not been matched yet.
    pub peer: Option<Rank>,
    pub tag: Option<i32>,
    /// Index into [`Trace::communicators`].
    pub communicator: u32,
    /// The size sent, or received once that is known.
    pub bytes: u64,
    /// Equal for equal buffer addresses within one rank.
    pub buffer: u32,
    pub lifetime: Lifetime,
}

/// Whom the members of a collective operation have to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Pattern {
    Barrier,
    /// Allreduce, allgather, alltoall and reduce-scatter; also making a communicator.
    AllToAll,
    /// Broadcast and scatter.
    FromRoot(Rank),
    /// Reduce and gather.
    ToRoot(Rank),
    Scan,
    /// A neighbourhood collective: its sources are in [`Collective::neighbours`].
    Neighbours,
    /// `MPI_Win_fence`.
    Fence,
    /// A collective MPI-IO call.
    File,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    pub pattern: Pattern,
    pub communicator: u32,
    pub bytes: u64,
    /// The sources and destinations of a neighbourhood collective.
    pub neighbours: Option<Arc<Neighbours>>,
    pub lifetime: Lifetime,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbours {
    pub sources: Vec<Rank>,
    pub destinations: Vec<Rank>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum WindowAction {
    Post,
    Start,
    Complete,
    Wait,
    Lock,
    Unlock,
    Flush,
    /// Put, get and the accumulates.
    Access,
}

/// A one-sided call other than a fence, once for each peer that it names or that its epoch has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowCall {
    pub action: WindowAction,
    pub peer: Rank,
    /// Index into [`Trace::calls`].
    pub call: u32,
}

/// A communicator is known only by its members, so duplicates are one and the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Communicator {
    /// A hash of the members in their order; the same on both sides of an inter-communicator.
    pub id: u64,
    /// Both groups of an inter-communicator.
    pub members: Arc<RankSet>,
    /// This rank's place in its own group.
    pub position: u32,
}

/// One rank's MPI events in one window. Every index in it is valid. Operations are in the order
/// in which they were posted; those with `MPI_PROC_NULL`, and cancelled or failed ones, are left
/// out, as are requests that were posted before the window.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Every call that was entered in this span is present.
    pub span: Span,
    pub sites: Vec<Site>,
    pub communicators: Vec<Communicator>,
    /// In order of entry.
    pub calls: Vec<Call>,
    pub messages: Vec<Message>,
    pub collectives: Vec<Collective>,
    pub window_calls: Vec<WindowCall>,
    /// Events that found no room. The span ends where the first was lost.
    pub dropped: u64,
}
