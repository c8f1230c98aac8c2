//! Serves a watch's state to Prometheus.

mod page;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
pub use page::page;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch::{Receiver, Sender, channel};
use tokio::task::JoinSet;

const MOST_CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(5);

/// A port alone is on the loopback interface.
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.trim().parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or(text.trim().parse())
        .map_err(|_| "give a port, or an address and a port: 9464, 10.0.0.5:9464")
}

/// Serves until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    page: Sender<String>,
    _runtime: Runtime,
}

impl Server {
    pub fn start(address: SocketAddr) -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime
            .block_on(TcpListener::bind(address))
            .with_context(|| format!("cannot serve metrics on {address}; choose another with --metrics"))?;
        let address = listener.local_addr()?;
        let (page, published) = channel(String::new());
        runtime.spawn(accept(listener, published));
        Ok(Self { address, page, _runtime: runtime })
    }

    pub fn publish(&self, page: String) {
        self.page.send_replace(page);
    }
}

async fn accept(listener: TcpListener, page: Receiver<String>) {
    let mut connections = JoinSet::new();
    loop {
        if let Ok((stream, _)) = listener.accept().await {
            connections.spawn(tokio::time::timeout(PATIENCE, answer(stream, page.clone())));
        }
        if connections.len() == MOST_CONNECTIONS {
            connections.join_next().await;
        }
    }
}

async fn answer(stream: TcpStream, page: Receiver<String>) -> hyper::Result<()> {
    let service = service_fn(move |request| {
        let (status, text) = match request.uri().path() {
            "/metrics" => (StatusCode::OK, page.borrow().clone()),
            _ => (StatusCode::NOT_FOUND, "The metrics are at /metrics\n".to_owned()),
        };
        let mut response = Response::new(text);
        *response.status_mut() = status;
        let kind = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, kind);
        std::future::ready(Ok::<_, Infallible>(response))
    });
    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await
}
