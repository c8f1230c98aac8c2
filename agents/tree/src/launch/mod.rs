//! Starting one agent: as a process here, as a process on another host, or as threads.

mod launcher;
mod process;
mod remote;
mod threads;

use futures_util::future::BoxFuture;
use rankscope_proto::tree::Orders;

pub use launcher::Launcher;
pub use process::{GREETING, Process, Processes};
pub use threads::Threads;

/// A way to start agents.
pub trait Spawn: Send + Sync {
    /// Starts an agent and waits until it listens. `is_near` says that it is to run on the caller's
    /// host. An error is the cause and the way out, as text.
    fn spawn(&self, orders: Orders, is_near: bool) -> BoxFuture<'_, Result<Spawned, String>>;
}

pub struct Spawned {
    /// Where the agent listens, as `address:port`.
    pub addresses: Vec<String>,
    pub process: Option<Process>,
}
