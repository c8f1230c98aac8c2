//! Agents as threads of the calling process, for tests and benchmarks. All else about them is real.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rankscope_proto::tree::Orders;
use tokio::sync::oneshot;

use super::{Spawn, Spawned};
use crate::child::{Agent, Reach};
use crate::{Port, Protocol};

pub struct Threads<P: Protocol>(pub fn(P::Setup, Port<P>));

impl<P: Protocol> Spawn for Threads<P> {
    fn spawn(&self, orders: Orders, _is_near: bool) -> BoxFuture<'_, Result<Spawned, String>> {
        let leaf = self.0;
        let (greet, greeting) = oneshot::channel();
        let live = move || {
            let agent = Agent::listen(orders, Reach::Loopback)?;
            greet.send(agent.addresses.clone()).ok();
            agent.run(leaf, Arc::new(Threads(leaf)))
        };
        Box::pin(async move {
            let thread = std::thread::Builder::new().spawn(live).map_err(|error| error.to_string())?;
            match greeting.await {
                Ok(addresses) => Ok(Spawned { addresses, process: None }),
                Err(_) => Err(format!("{:?}", thread.join())),
            }
        })
    }
}
