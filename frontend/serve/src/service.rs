//! The API's calls.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rankscope_proto::v1::rankscope_server::Rankscope;
use rankscope_proto::v1::*;
use rankscope_search::Settings;
use rankscope_search::target::Placement;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use crate::attachment::{Attachment, BACKLOG, Order};
use crate::{replies, requests};

const MOST_SESSIONS: usize = 16;

type Reply<T> = Result<Response<T>, Status>;

#[derive(Default)]
struct Sessions(Mutex<BTreeMap<u64, Sender<Order>>>);

impl Sessions {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Sender<Order>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Service {
    placement: Placement,
    sessions: Arc<Sessions>,
    next_id: AtomicU64,
}

impl Service {
    pub fn new(placement: Placement) -> Self {
        Self { placement, sessions: Arc::default(), next_id: AtomicU64::new(1) }
    }

    pub async fn detach_all(&self) {
        let ids: Vec<_> = self.sessions.lock().keys().copied().collect();
        let answers: Vec<_> = ids.into_iter().flat_map(|id| self.order(id, Order::Detach)).collect();
        for detached in answers {
            let _ = detached.await;
        }
    }

    fn order<T>(
        &self,
        id: u64,
        order: impl FnOnce(oneshot::Sender<T>) -> Order,
    ) -> Result<oneshot::Receiver<T>, Status> {
        let (answer, answered) = oneshot::channel();
        let sent = self.sessions.lock().get(&id).and_then(|orders| orders.send(order(answer)).ok());
        sent.map(|()| answered).ok_or_else(|| no_session(id))
    }

    async fn start(&self, id: u64, search: Option<Search>) -> Reply<Started> {
        let settings = checked(search).await?.map(Box::new);
        let search =
            self.order(id, |started| Order::Run(settings, started))?.await.map_err(|_| no_session(id))?;
        Ok(Response::new(Started { search }))
    }
}

#[tonic::async_trait]
impl Rankscope for Service {
    type AttachStream = ReceiverStream<Result<Event, Status>>;

    async fn list_jobs(&self, _: Request<ListJobsRequest>) -> Reply<ListJobsResponse> {
        let jobs = spawn_blocking(rankscope_process::jobs).await.map_err(internal)?;
        let mut jobs: Vec<_> = jobs.into_iter().map(replies::listed).collect();
        jobs.sort_by_key(|job| job.pid);
        Ok(Response::new(ListJobsResponse { jobs }))
    }

    async fn attach(&self, request: Request<AttachRequest>) -> Reply<Self::AttachStream> {
        let request = request.into_inner();
        let target = requests::target(&request).map_err(invalid)?;
        let placement = requests::placement(&request, &self.placement).map_err(invalid)?;
        let first = checked(request.search.or((!request.stay).then(Search::default))).await?;

        let mut open = self.sessions.lock();
        if open.len() >= MOST_SESSIONS {
            return Err(Status::resource_exhausted(format!(
                "{MOST_SESSIONS} sessions are open; detach from one"
            )));
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (orders, ordered) = std::sync::mpsc::channel();
        let (events, stream) = mpsc::channel(BACKLOG);
        let (attachment, sessions) =
            (Attachment::new(id, request.stay, ordered, events), self.sessions.clone());
        std::thread::Builder::new().spawn(move || {
            attachment.run(&placement, &target, first);
            sessions.lock().remove(&id);
        })?;
        open.insert(id, orders);
        Ok(Response::new(ReceiverStream::new(stream)))
    }

    async fn run_search(&self, request: Request<RunSearchRequest>) -> Reply<Started> {
        let RunSearchRequest { session, search } = request.into_inner();
        self.start(session, Some(search.unwrap_or_default())).await
    }

    async fn set_probes(&self, request: Request<SetProbesRequest>) -> Reply<Started> {
        let request = request.into_inner();
        self.start(request.session, requests::holding(request)).await
    }

    async fn detach(&self, request: Request<DetachRequest>) -> Reply<DetachResponse> {
        let _ = self.order(request.into_inner().session, Order::Detach)?.await;
        Ok(Response::new(DetachResponse {}))
    }
}

async fn checked(search: Option<Search>) -> Result<Option<Settings>, Status> {
    spawn_blocking(|| search.map(requests::settings).transpose()).await.map_err(internal)?.map_err(invalid)
}

fn invalid(error: anyhow::Error) -> Status {
    Status::invalid_argument(format!("{error:#}"))
}

fn internal(error: tokio::task::JoinError) -> Status {
    Status::internal(error.to_string())
}

fn no_session(id: u64) -> Status {
    Status::not_found(format!("there is no session {id}; one lasts only as long as its call of Attach"))
}
