//! An agent's side of the link to its parent.

mod listener;
mod mailbox;
mod port;
mod relay;
mod service;

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use prost::Message;
use rankscope_proto::tree::Orders;
use tokio::runtime::Runtime;

use crate::clock::Face;
use crate::launch::{GREETING, Processes, Spawn};
use crate::parent::Branch;
use crate::{Clock, Protocol, network_thread};
use mailbox::Mailbox;

pub use listener::Reach;
pub use mailbox::Closed;
pub use port::Port;

/// Orders are a few keys and names.
const ORDERS_LIMIT: u32 = 1 << 20;

/// How long an agent that has been closed may take to tidy up. Probes go off when it exits.
const TIDYING: Duration = Duration::from_secs(4);

/// The hidden `rankscope agent` subcommand: reads its orders on standard input, and runs as a relay
/// or as a leaf. `leaf` is a leaf's logic, which returns when its port closes.
pub fn agent<P: Protocol>(leaf: fn(P::Setup, Port<P>)) -> anyhow::Result<()> {
    run_agent(leaf, |launcher| Arc::new(Processes(launcher)))
}

/// As [`agent`], but all agents below it are threads of its process, which lets one machine hold
/// thousands.
pub fn crowded_agent<P: Protocol>(leaf: fn(P::Setup, Port<P>)) -> anyhow::Result<()> {
    run_agent(leaf, |_| Arc::new(crate::launch::Threads(leaf)))
}

fn run_agent<P: Protocol>(
    leaf: fn(P::Setup, Port<P>),
    spawner: impl FnOnce(crate::Launcher) -> Arc<dyn Spawn>,
) -> anyhow::Result<()> {
    // It was started through /proc, and `ps` would show it as "exe".
    nix::sys::prctl::set_name(c"rankscope-agent")?;
    let orders = read_orders().context("this command is for rankscope's own use, and got no orders")?;
    let launcher =
        postcard::from_bytes(&orders.charter.as_ref().context("the orders hold no keys")?.launcher)?;
    let reach = if orders.host.is_some() { Reach::Everywhere } else { Reach::Loopback };
    let agent = Agent::listen(orders, reach)?;
    writeln!(std::io::stdout(), "{GREETING} {}", agent.addresses.join(" "))?;
    let mailbox = agent.mailbox.clone();
    agent.runtime.spawn(async move {
        mailbox.closed().await;
        tokio::time::sleep(TIDYING).await;
        std::process::exit(1);
    });
    agent.run(leaf, spawner(launcher))
}

fn read_orders() -> anyhow::Result<Orders> {
    let mut length = [0; 4];
    std::io::stdin().read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    anyhow::ensure!(length <= ORDERS_LIMIT, "the input is something else");
    let mut bytes = vec![0; length as usize];
    std::io::stdin().read_exact(&mut bytes)?;
    Ok(Orders::decode(bytes.as_slice())?)
}

/// An agent that listens, and does not know yet whether it is a relay or a leaf.
pub struct Agent {
    pub addresses: Vec<String>,
    orders: Orders,
    mailbox: Arc<Mailbox>,
    runtime: Runtime,
}

impl Agent {
    pub fn listen(orders: Orders, reach: Reach) -> anyhow::Result<Self> {
        let runtime = network_thread()?;
        let (socket, addresses) = listener::open(reach).context("cannot listen for the parent agent")?;
        let mailbox = Arc::new(Mailbox::default());
        let _context = runtime.enter();
        service::serve(socket, &orders, mailbox.clone())?;
        Ok(Self { addresses, orders, mailbox, runtime })
    }

    /// Does its part on the calling thread, until it is closed.
    pub fn run<P: Protocol>(self, leaf: fn(P::Setup, Port<P>), spawn: Arc<dyn Spawn>) -> anyhow::Result<()> {
        let Ok((assignment, started)) = self.mailbox.assignment() else { return Ok(()) };
        let plan = assignment.plan.unwrap_or_default();
        let clock = Clock::from_wire(assignment.clock);
        if plan.children.is_empty() {
            let port = Port::new(self.mailbox, started, Face::of(&self.orders).distortion, clock);
            leaf(postcard::from_bytes(&plan.setup)?, port);
            return Ok(());
        }
        let level = assignment.parent.unwrap_or_default().level + 1;
        let branch = Branch::<P>::new(self.runtime, &self.orders, level);
        Ok(relay::run(branch, plan.children, &*spawn, clock, &self.mailbox, started)?)
    }
}
