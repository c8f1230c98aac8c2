//! One client's session, from attach to detach. It runs on a thread of its own.

use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use rankscope_proto::v1::event::Kind;
use rankscope_proto::v1::{Detached, Event};
use rankscope_report::{Report, Step};
use rankscope_search::target::{Placement, Target};
use rankscope_search::{Observer, Search, Session, Settings};
use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use crate::replies;

/// How many events may wait for the client.
pub const BACKLOG: usize = 64;
/// The part of the backlog that steps and progress leave to the events that must arrive.
const RESERVED: usize = BACKLOG / 2;
/// How often an idle session looks whether its client and its job are still there.
const PAUSE: Duration = Duration::from_millis(200);

/// Each ends the running search.
pub enum Order {
    /// Answered with the number of the new search, or with 0 if there is none to run.
    Run(Option<Box<Settings>>, oneshot::Sender<u32>),
    /// Answered once the session is over.
    Detach(oneshot::Sender<()>),
}

pub struct Attachment {
    id: u64,
    stays: bool,
    orders: Receiver<Order>,
    events: mpsc::Sender<Result<Event, Status>>,
    /// The order that interrupted the search.
    next: Option<Order>,
    searches: u32,
}

impl Attachment {
    pub fn new(
        id: u64,
        stays: bool,
        orders: Receiver<Order>,
        events: mpsc::Sender<Result<Event, Status>>,
    ) -> Self {
        Self { id, stays, orders, events, next: None, searches: 0 }
    }

    pub fn run(mut self, placement: &Placement, target: &Target, first: Option<Settings>) {
        let session =
            placement.attach(target).map_err(|error| Status::failed_precondition(format!("{error:#}")));
        let served = session.and_then(|session| self.serve(session, first));
        let last = served.map(|()| Event { search: 0, kind: Some(Kind::Detached(Detached {})) });
        let _ = self.events.try_send(last);
        if let Some(Order::Detach(detached)) = self.next {
            let _ = detached.send(());
        }
    }

    /// Detaches as it returns.
    fn serve(&mut self, mut session: Session, first: Option<Settings>) -> Result<(), Status> {
        self.send(0, Kind::Attached(replies::attached(self.id, session.job.clone())), 1);
        if let Some(settings) = first {
            self.searches += 1;
            self.search(&mut session, &settings)?;
        }
        loop {
            self.await_order(&session);
            let Some(Order::Run(settings, started)) =
                self.next.take_if(|order| matches!(order, Order::Run(..)))
            else {
                return Ok(());
            };
            self.searches += u32::from(settings.is_some());
            let _ = started.send(if settings.is_some() { self.searches } else { 0 });
            if let Some(settings) = settings {
                self.search(&mut session, &settings)?;
            }
        }
    }

    /// Returns without one if the session should end.
    fn await_order(&mut self, session: &Session) {
        let job_is_gone = || session.is_over() || session.has_ended_here();
        while self.next.is_none() && self.stays && !self.events.is_closed() && !job_is_gone() {
            match self.orders.recv_timeout(PAUSE) {
                Ok(order) => self.next = Some(order),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
    }

    fn search(&mut self, session: &mut Session, settings: &Settings) -> Result<(), Status> {
        let report = Search::new(session, settings).and_then(|search| search.run(self));
        let kind = match report.and_then(|report| Ok(replies::finished(&report)?)) {
            Ok(outcome) => Kind::Finished(outcome),
            Err(error) if self.stays => Kind::Failed(format!("{error:#}")),
            Err(error) => return Err(Status::aborted(format!("{error:#}"))),
        };
        let sent = self.send(self.searches, kind, 1);
        sent.then_some(()).ok_or_else(|| Status::resource_exhausted("the client does not read its events"))
    }

    /// Never waits for the client: the event is sent only if that leaves room for `spare` more.
    fn send(&self, search: u32, kind: Kind, spare: usize) -> bool {
        self.events.capacity() > spare && self.events.try_send(Ok(Event { search, kind: Some(kind) })).is_ok()
    }
}

impl Observer for Attachment {
    fn step_begins(&mut self, step: &Step) {
        self.send(self.searches, Kind::Step(replies::step(step)), RESERVED);
    }

    fn provisional(&mut self, report: &Report) {
        self.send(self.searches, Kind::Progress(replies::progress(report)), RESERVED);
    }

    fn interrupted(&mut self) -> bool {
        match self.next.take().map_or_else(|| self.orders.try_recv(), Ok) {
            Ok(order) => self.next = Some(order),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return true,
        }
        self.next.is_some() || self.events.is_closed()
    }
}
