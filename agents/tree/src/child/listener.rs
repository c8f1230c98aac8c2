//! The socket on which an agent awaits its parent.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use crate::parent::interfaces;

#[derive(Clone, Copy)]
pub enum Reach {
    Loopback,
    /// Every interface, because only the parent can find out which of them it reaches.
    Everywhere,
}

/// The socket, and the addresses at which it may be reached.
pub fn open(reach: Reach) -> std::io::Result<(TcpListener, Vec<String>)> {
    let mut ips = vec![IpAddr::from(Ipv4Addr::LOCALHOST)];
    let socket = match reach {
        Reach::Loopback => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
        Reach::Everywhere => {
            ips.extend(interfaces().into_iter().map(|interface| interface.ip));
            // An IPv6 socket takes IPv4 connections too.
            let any: IpAddr = if ips.iter().any(IpAddr::is_ipv6) {
                Ipv6Addr::UNSPECIFIED.into()
            } else {
                Ipv4Addr::UNSPECIFIED.into()
            };
            TcpListener::bind((any, 0))?
        }
    };
    socket.set_nonblocking(true)?;
    let port = socket.local_addr()?.port();
    Ok((socket, ips.into_iter().map(|ip| SocketAddr::new(ip, port).to_string()).collect()))
}
