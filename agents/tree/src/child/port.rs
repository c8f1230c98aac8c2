//! A leaf's view of the tree.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use rankscope_data::RankSet;
use rankscope_proto::tree::{Member, Reply};

use super::mailbox::{Closed, Mailbox, Responder, Started};
use crate::{Clock, Protocol};

pub struct Port<P> {
    mailbox: Arc<Mailbox>,
    started: Option<Started>,
    round: Option<Responder<Reply>>,
    distortion: Clock,
    /// From the clock that this agent shows to the frontend's.
    estimate: Clock,
    protocol: PhantomData<fn(P)>,
}

impl<P: Protocol> Port<P> {
    pub(super) fn new(mailbox: Arc<Mailbox>, started: Started, distortion: Clock, estimate: Clock) -> Self {
        Self { mailbox, started: Some(started), round: None, distortion, estimate, protocol: PhantomData }
    }

    /// Says, once, which ranks this leaf has found; they may be none.
    pub fn ready(&mut self, ranks: RankSet) {
        if let Some(started) = self.started.take() {
            started.answer(Ok(Member { ranks: ranks.to_string(), ..Member::default() }));
        }
    }

    /// The next request, if one comes in time. A round that has been given up meanwhile is skipped.
    pub fn receive(&mut self, timeout: Duration) -> Result<Option<P::Request>, Closed> {
        let Some((request, responder)) = self.mailbox.request(timeout)? else { return Ok(None) };
        self.round = Some(responder);
        self.estimate = Clock::from_wire(request.clock);
        Ok(Some(postcard::from_bytes(&request.body).expect("the same binary wrote the request")))
    }

    /// Answers the last request. The answer to a round that has been given up is dropped.
    pub fn reply(&mut self, reply: P::Reply) {
        if let Some(round) = self.round.take() {
            let body = postcard::to_vec(&reply).expect("replies are plain data");
            round.answer(Reply { body: Some(body), ..Reply::default() });
        }
    }

    /// The newest estimate, which came with the last request.
    pub fn clock(&self) -> Clock {
        self.distortion.then(self.estimate)
    }
}
