//! Serves the API of `proto/api_v1.proto`. Each attach is a [`rankscope_search::Session`] on a
//! thread of its own, as it is the main thread's in the other commands.

#![forbid(unsafe_code)]

mod attachment;
mod replies;
mod requests;
mod service;
mod socket;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rankscope_proto::v1::rankscope_server::RankscopeServer;
use rankscope_search::target::Placement;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tonic::transport::Server;

use crate::service::Service;
use crate::socket::Socket;

/// A client is pinged this often, and counts as gone if it takes as long again to answer.
const PING: Duration = Duration::from_secs(10);
/// How long clients get to take their last events when the server ends.
const GRACE: Duration = Duration::from_secs(1);

/// Serves until Ctrl-C, a hang-up or SIGTERM, and then detaches from every job.
pub fn serve(path: &Path, placement: Placement, on_ready: impl FnOnce()) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let (_socket, connections) = Socket::listen(path)?;

        let service = Arc::new(Service::new(placement));
        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_serving::<RankscopeServer<Service>>().await;
        let router = Server::builder()
            .http2_keepalive_interval(Some(PING))
            .http2_keepalive_timeout(Some(PING))
            .add_service(RankscopeServer::from_arc(service.clone()))
            .add_service(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);
        let (stop, stopped) = oneshot::channel::<()>();
        let server =
            tokio::spawn(router.serve_with_incoming_shutdown(connections, async { drop(stopped.await) }));
        on_ready();

        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        drop(stop);
        service.detach_all().await;
        tokio::time::timeout(GRACE, server).await.map_or(Ok(()), |served| Ok(served??))
    })
}

fn reflection() -> tonic_reflection::server::Builder<'static> {
    tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(rankscope_proto::v1::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
}
