//! The gRPC server of an agent: who its parent is, deadlines, and what happens without a parent.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use futures_util::stream::{self, BoxStream, StreamExt};
use rankscope_data::Nanos;
use rankscope_proto::tree::agent_server::{Agent, AgentServer};
use rankscope_proto::tree::{Assignment, Identity, Member, Nothing, Orders, Parent, Reply, Request};
use tokio::sync::watch;
use tokio::time::timeout;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Response, Status};

use super::mailbox::{Mailbox, Responder};
use crate::charter::{self, Timing};
use crate::clock::{Face, thread_cpu};
use crate::{MESSAGE_LIMIT, plan};

/// How long a leaf may take to find its ranks.
const FINDING_RANKS: Duration = Duration::from_secs(120);

type Answered<T> = Result<Response<T>, Status>;

/// Serves on the current runtime.
pub fn serve(socket: std::net::TcpListener, orders: &Orders, mailbox: Arc<Mailbox>) -> anyhow::Result<()> {
    let charter = orders.charter.as_ref().context("the orders hold no keys")?;
    let timing = Timing::of(charter);
    let (custody, watched) = watch::channel(Custody { level: u32::MAX, is_held: false });
    tokio::spawn(close_when_orphaned(watched, timing, mailbox.clone()));
    let service = Service {
        agent: orders.agent,
        face: Face::of(orders),
        timing,
        mailbox,
        custody,
        height: AtomicU32::new(0),
        cpu: AtomicU64::new(0),
    };
    let incoming = TcpIncoming::from(tokio::net::TcpListener::from_std(socket)?).with_nodelay(Some(true));
    let server = Server::builder()
        .tls_config(charter::server_tls(charter))?
        .http2_keepalive_interval(Some(timing.silence))
        .http2_keepalive_timeout(Some(timing.orphanhood))
        .serve_with_incoming(AgentServer::new(service).max_decoding_message_size(MESSAGE_LIMIT), incoming);
    tokio::spawn(server);
    Ok(())
}

/// The agent's parent, present or last.
#[derive(Clone, Copy)]
struct Custody {
    level: u32,
    is_held: bool,
}

async fn close_when_orphaned(mut custody: watch::Receiver<Custody>, timing: Timing, mailbox: Arc<Mailbox>) {
    loop {
        let Custody { level, is_held } = *custody.borrow_and_update();
        let patience = match level {
            _ if is_held => Duration::MAX,
            // Nobody stands above the frontend to adopt its children.
            0 => break,
            _ => timing.orphanhood,
        };
        if !matches!(timeout(patience, custody.changed()).await, Ok(Ok(()))) {
            break;
        }
    }
    mailbox.close();
}

/// Lives as long as one parent's `Hold` stream.
struct Grip {
    level: u32,
    custody: watch::Sender<Custody>,
}

impl Drop for Grip {
    fn drop(&mut self) {
        self.custody.send_modify(|custody| custody.is_held &= custody.level != self.level);
    }
}

struct Service {
    agent: u32,
    face: Face,
    timing: Timing,
    mailbox: Arc<Mailbox>,
    custody: watch::Sender<Custody>,
    /// The levels of agents below this one.
    height: AtomicU32,
    /// The CPU time of both threads at the last answer.
    cpu: AtomicU64,
}

impl Service {
    /// Refuses a parent that was given up for lost, and has woken since.
    fn admit(&self, parent: Option<Parent>) -> Result<u32, Status> {
        let level = parent.map(|parent| parent.level).filter(|&level| level <= self.custody.borrow().level);
        level.ok_or_else(|| Status::failed_precondition("another agent has adopted this one"))
    }

    /// How long to wait for the other thread. Each level of relays may have to wait for a child to
    /// fall silent, and then adopt.
    fn deadline(&self, for_a_leaf: Duration) -> Duration {
        for_a_leaf.saturating_add(self.timing.orphanhood * 2 * self.height.load(Relaxed))
    }

    fn cpu_since_last_answer(&self, other_thread: Nanos) -> Nanos {
        let total = other_thread + thread_cpu();
        total.saturating_sub(self.cpu.swap(total, Relaxed))
    }
}

#[tonic::async_trait]
impl Agent for Service {
    type HoldStream = BoxStream<'static, Result<Nothing, Status>>;

    async fn identify(&self, _: tonic::Request<Nothing>) -> Answered<Identity> {
        Ok(Identity { agent: self.agent, clock_name: self.face.name.clone(), time: self.face.read() }.into())
    }

    async fn hold(&self, call: tonic::Request<Parent>) -> Answered<Self::HoldStream> {
        let level = self.admit(Some(call.into_inner()))?;
        self.custody.send_replace(Custody { level, is_held: true });
        let grip = Grip { level, custody: self.custody.clone() };
        let forever = async move {
            let _grip = grip;
            std::future::pending().await
        };
        Ok(stream::once(forever).boxed().into())
    }

    async fn start(&self, call: tonic::Request<Assignment>) -> Answered<Member> {
        let assignment = call.into_inner();
        self.admit(assignment.parent)?;
        self.height.store(assignment.plan.as_ref().map_or(0, plan::height), Relaxed);
        let (responder, answer) = Responder::new();
        self.mailbox.post(|slots| slots.assignment = Some((assignment, responder)));
        let answer = timeout(self.deadline(FINDING_RANKS), answer)
            .await
            .map_err(|_| Status::deadline_exceeded("it took too long to find its ranks"))?
            .map_err(|_| Status::internal("it ended before it had found its ranks"))?;
        self.cpu_since_last_answer(answer.cpu);
        answer.value.map(Response::new).map_err(Status::aborted)
    }

    async fn round(&self, call: tonic::Request<Request>) -> Answered<Reply> {
        let request = call.into_inner();
        self.admit(request.parent)?;
        let deadline = self.deadline(Duration::from_nanos(request.patience));
        let (responder, answer) = Responder::new();
        self.mailbox.post(|slots| slots.request = Some((request, responder)));
        let Ok(Ok(answer)) = timeout(deadline, answer).await else { return Ok(Reply::default().into()) };
        let (mut reply, cpu) = (answer.value, self.cpu_since_last_answer(answer.cpu));
        reply.busiest_cpu = reply.busiest_cpu.max(cpu);
        if self.height.load(Relaxed) > 0 {
            reply.relay_cpu += cpu;
        }
        Ok(reply.into())
    }

    async fn stop(&self, call: tonic::Request<Parent>) -> Answered<Nothing> {
        self.admit(Some(call.into_inner()))?;
        self.mailbox.close();
        Ok(Nothing {}.into())
    }
}
