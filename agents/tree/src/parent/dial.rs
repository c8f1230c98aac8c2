//! Finding the address at which an agent can be reached, on hosts that have several.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::future::select_ok;
use nix::ifaddrs::getifaddrs;
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;
use rankscope_proto::tree::agent_client::AgentClient;
use rankscope_proto::tree::{Charter, Identity, Member, Nothing};
use tokio::time::{sleep, timeout};
use tonic::transport::{Channel, Endpoint};

use crate::MESSAGE_LIMIT;
use crate::charter::{self, Timing};
use crate::error::root_cause;

/// The head start of each address over the next.
const STAGGER: Duration = Duration::from_millis(100);

pub type Client = AgentClient<Channel>;

pub struct Interface {
    pub ip: IpAddr,
    mask: IpAddr,
}

impl Interface {
    fn shares_network_with(&self, other: IpAddr) -> bool {
        match (self.ip, self.mask, other) {
            (IpAddr::V4(ip), IpAddr::V4(mask), IpAddr::V4(other)) => ip & mask == other & mask,
            (IpAddr::V6(ip), IpAddr::V6(mask), IpAddr::V6(other)) => ip & mask == other & mask,
            _ => false,
        }
    }
}

/// This host's addresses that another host could use.
pub fn interfaces() -> Vec<Interface> {
    let ip_of = |address: SockaddrStorage| {
        let v6 = address.as_sockaddr_in6().map(|v6| v6.ip()).filter(|ip| !ip.is_unicast_link_local());
        address.as_sockaddr_in().map(|v4| IpAddr::V4(v4.ip())).or(v6.map(IpAddr::V6))
    };
    getifaddrs()
        .into_iter()
        .flatten()
        .filter(|entry| entry.flags.contains(InterfaceFlags::IFF_UP))
        .filter_map(|entry| Some(Interface { ip: ip_of(entry.address?)?, mask: ip_of(entry.netmask?)? }))
        .filter(|interface| !interface.ip.is_loopback())
        .collect()
}

/// Connects to the agent at whichever of its addresses answers first.
pub async fn dial(
    member: &Member,
    is_near: bool,
    charter: &Charter,
    patience: Duration,
) -> Result<(Client, Identity), String> {
    let candidates = candidates(member, is_near);
    if candidates.is_empty() {
        return Err("it named no address".to_owned());
    }
    let attempts = candidates.iter().zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(STAGGER * turn).await;
            }
            connect(address, member.agent, charter).await.map_err(|error| root_cause(&*error))
        })
    });
    let outcome = timeout(patience, select_ok(attempts)).await.unwrap_or(Err("no answer".to_owned()));
    outcome.map(|(connected, _)| connected).map_err(|cause| format!("{cause} at {}", candidates.join(", ")))
}

/// The agent's addresses, the likeliest first.
fn candidates(member: &Member, is_near: bool) -> Vec<String> {
    let addresses = member.addresses.iter().filter_map(|address| address.parse::<SocketAddr>().ok());
    let (loopback, mut outer): (Vec<_>, Vec<_>) = addresses.partition(|address| address.ip().is_loopback());
    if is_near {
        return loopback.iter().map(SocketAddr::to_string).collect();
    }
    let ours = interfaces();
    // An address that this host has too belongs to a private bridge on each, such as Docker's.
    outer.sort_by_key(|address| {
        let is_also_ours = ours.iter().any(|interface| interface.ip == address.ip());
        (is_also_ours, !ours.iter().any(|interface| interface.shares_network_with(address.ip())))
    });
    // Behind address translation, only the name leads there.
    let name = member.host.as_deref().and_then(|host| host.rsplit('@').next());
    let by_name = name.zip(loopback.first()).map(|(name, address)| format!("{name}:{}", address.port()));
    outer.iter().map(SocketAddr::to_string).chain(by_name).collect()
}

async fn connect(address: &str, agent: u32, charter: &Charter) -> anyhow::Result<(Client, Identity)> {
    let timing = Timing::of(charter);
    let channel = Endpoint::from_shared(format!("https://{address}"))?
        .tls_config(charter::client_tls(charter))?
        .http2_keep_alive_interval(timing.keep_alive)
        .keep_alive_timeout(timing.silence)
        .connect()
        .await?;
    let mut client = AgentClient::new(channel).max_decoding_message_size(MESSAGE_LIMIT);
    let identity = client.identify(Nothing {}).await?.into_inner();
    anyhow::ensure!(identity.agent == agent, "another agent answers");
    Ok((client, identity))
}
