//! Where the network thread leaves its parent's calls for the thread that does the agent's part.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use rankscope_data::Nanos;
use rankscope_proto::tree::{Assignment, Member, Reply, Request};
use tokio::sync::{SetOnce, oneshot};

use crate::clock::thread_cpu;
use crate::lock;

#[derive(Debug, thiserror::Error)]
#[error("the agent has been shut down, or has lost its parent")]
pub struct Closed;

/// Takes the answer to one call back to the network thread.
pub struct Responder<T>(oneshot::Sender<Answer<T>>);

pub struct Answer<T> {
    pub value: T,
    /// The CPU time of the answering thread so far.
    pub cpu: Nanos,
}

pub type Started = Responder<Result<Member, String>>;

impl<T> Responder<T> {
    pub fn new() -> (Self, oneshot::Receiver<Answer<T>>) {
        let (sender, receiver) = oneshot::channel();
        (Self(sender), receiver)
    }

    /// Does nothing if the call has been abandoned.
    pub fn answer(self, value: T) {
        self.0.send(Answer { value, cpu: thread_cpu() }).ok();
    }
}

/// There is room for one request, so an agent that falls behind skips rounds and queues nothing.
#[derive(Default)]
pub struct Slots {
    pub assignment: Option<(Assignment, Started)>,
    pub request: Option<(Request, Responder<Reply>)>,
}

#[derive(Default)]
pub struct Mailbox {
    slots: Mutex<Slots>,
    changed: Condvar,
    closed: SetOnce<()>,
}

impl Mailbox {
    pub fn post(&self, fill: impl FnOnce(&mut Slots)) {
        fill(&mut lock(&self.slots));
        self.changed.notify_one();
    }

    pub fn close(&self) {
        self.post(|_| self.closed.set(()).unwrap_or_default());
    }

    pub async fn closed(&self) {
        self.closed.wait().await;
    }

    pub fn assignment(&self) -> Result<(Assignment, Started), Closed> {
        self.take(Duration::MAX, |slots| slots.assignment.take())?.ok_or(Closed)
    }

    pub fn request(&self, timeout: Duration) -> Result<Option<(Request, Responder<Reply>)>, Closed> {
        self.take(timeout, |slots| slots.request.take().filter(|(_, responder)| !responder.0.is_closed()))
    }

    fn take<T>(
        &self,
        timeout: Duration,
        pick: impl Fn(&mut Slots) -> Option<T>,
    ) -> Result<Option<T>, Closed> {
        let mut found = None;
        let is_empty = |slots: &mut Slots| {
            found = pick(slots);
            found.is_none() && !self.closed.initialized()
        };
        let waited = self.changed.wait_timeout_while(lock(&self.slots), timeout, is_empty);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        if self.closed.initialized() { Err(Closed) } else { Ok(found) }
    }
}
