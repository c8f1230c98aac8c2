//! Rounds over a parent's children, for a plain thread. Routing and merging run on that thread.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use rankscope_data::{Nanos, RankSet};
use rankscope_proto::tree::{Member, Orders, Parent, Plan, Reply, Request};
use tokio::runtime::Runtime;

use super::family::{Child, Family};
use super::link::Credentials;
use crate::clock::Face;
use crate::launch::Spawn;
use crate::member::{read_ranks, union};
use crate::{Clock, Error, Protocol};

/// Dropping it ends all agents below.
pub struct Branch<P> {
    protocol: P,
    family: Arc<Family>,
    /// Taken only in `drop`.
    runtime: Option<Runtime>,
}

/// The outcome of one round.
pub struct Gathered<R> {
    pub reply: R,
    /// The ranks that are still below, and those of them that the reply leaves out.
    pub ranks: RankSet,
    pub late: RankSet,
    /// The size of the subtree, with its top.
    pub agents: u32,
    pub relay_cpu: Nanos,
    pub busiest_cpu: Nanos,
    pub received_bytes: u64,
}

impl<P: Protocol> Branch<P> {
    pub fn new(runtime: Runtime, orders: &Orders, level: u32) -> Self {
        let charter = orders.charter.clone().unwrap_or_default();
        let own = Credentials { parent: Parent { level }, charter, face: Face::of(orders) };
        Self { protocol: P::default(), family: Family::new(own, orders.host.clone()), runtime: Some(runtime) }
    }

    pub fn member(&self) -> Member {
        self.family.member()
    }

    /// Starts all children at once. `clock` converts this agent's time to the frontend's.
    pub fn start(
        &self,
        children: Vec<Plan>,
        spawn: &dyn Spawn,
        clock: Clock,
        closed: impl Future,
    ) -> Result<(), String> {
        let raised = try_join_all(children.into_iter().map(|plan| self.family.raise(plan, spawn, clock)));
        self.wait(raised, closed).unwrap_or(Err("the analysis was stopped".to_owned())).map(drop)
    }

    /// It needs no deadline of its own: a child that lives keeps one, and keep-alives find the others.
    pub fn round(
        &mut self,
        request: P::Request,
        patience: Nanos,
        clock: Clock,
        closed: impl Future,
    ) -> Result<Gathered<P::Reply>, Error> {
        let asked = self.family.children();
        let below: Vec<_> = asked.iter().map(|child| child.ranks.clone()).collect();
        let requests = if asked.is_empty() { Vec::new() } else { self.protocol.route(request, &below) };
        let bodies = requests.iter().map(postcard::to_vec).collect::<Result<Vec<_>, _>>()?;
        let calls = asked.iter().zip(bodies).map(|(child, body)| self.ask(child, body, patience, clock));
        let answers = self.wait(join_all(calls), closed).unwrap_or_default();

        let (mut replies, mut covered) = (Vec::new(), RankSet::default());
        let (mut relay_cpu, mut busiest_cpu, mut received_bytes) = (0, 0, 0);
        for (child, answer) in asked.iter().zip(answers) {
            let Some(answer) = answer else { continue };
            received_bytes += prost::Message::encoded_len(&answer) as u64;
            relay_cpu += answer.relay_cpu;
            busiest_cpu = answer.busiest_cpu.max(busiest_cpu);
            if let Some(news) = answer.member {
                self.family.update(&child.link, news);
            }
            if let Some(body) = answer.body {
                replies.push(postcard::from_bytes(&body)?);
                covered.add(&child.ranks.without(&read_ranks(&answer.late)));
            }
        }
        let children = self.family.children();
        let agents = 1 + children.iter().map(|child| child.agents).sum::<u32>();
        let ranks = union(children.into_iter().map(|child| child.ranks));
        let reply = self.protocol.merge(replies, &ranks);
        Ok(Gathered {
            reply,
            late: ranks.without(&covered),
            ranks,
            agents,
            relay_cpu,
            busiest_cpu,
            received_bytes,
        })
    }

    /// Gives nothing for a child that is lost, and only once its children have been adopted.
    async fn ask(&self, child: &Child, body: Vec<u8>, patience: Nanos, clock: Clock) -> Option<Reply> {
        let link = &child.link;
        let clock = Some(link.clock().then(clock).0);
        let request =
            Request { parent: Some(self.family.own.parent), body, patience, clock, agents: child.agents };
        let call = async { link.client().round(request).await.inspect_err(|_| link.failed.notify_one()) };
        tokio::select! {
            Ok(reply) = call => Some(reply.into_inner()),
            _ = link.settled.wait() => None,
        }
    }

    fn wait<T>(&self, work: impl Future<Output = T>, closed: impl Future) -> Option<T> {
        self.runtime.as_ref()?.block_on(async {
            tokio::select! {
                done = work => Some(done),
                _ = closed => None,
            }
        })
    }
}

impl<P> Drop for Branch<P> {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.block_on(self.family.stop());
            // Dropping it would wait for a name lookup that hangs.
            runtime.shutdown_background();
        }
    }
}
