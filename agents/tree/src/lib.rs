//! The tree of agents: frontend -> relays -> leaves.
//!
//! It knows nothing of the analysis. It carries rounds, in each of which one request goes down and
//! one merged reply comes up, and it looks after launch, identity, clocks and failure.
//!
//! Every agent is a gRPC server (`child`) that its parent dials (`parent`). Each has two threads:
//! one serves the network, so that keep-alives and deadlines hold whatever the other one, which
//! runs the analysis, is doing.

#![forbid(unsafe_code)]

mod charter;
mod child;
mod clock;
pub mod cluster;
mod error;
mod launch;
mod member;
mod parent;
mod plan;
mod protocol;
mod tree;

pub use child::{Closed, Port, agent, crowded_agent};
pub use clock::{Clock, now};
pub use error::Error;
pub use launch::Launcher;
pub use plan::LeafSpec;
pub use protocol::Protocol;
pub use tree::{Options, Round, Shape, Tree};

/// The hidden subcommand under which the binary must call [`agent`].
pub const AGENT_COMMAND: &str = "agent";

/// The largest request or reply, in bytes.
const MESSAGE_LIMIT: usize = 1 << 30;

/// The thread that serves an agent's, or the frontend's, links.
fn network_thread() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("links").enable_all().build()
}

/// No lock here is held across anything that can leave its value half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
