//! Listening on IPv4-only, IPv6-only and dual-stack hosts.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

const BACKLOG: i32 = 2048;

/// Where to listen: `IP:PORT`, `localhost:PORT`, or `:PORT` for every address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address {
    preferred: SocketAddr,
    /// The address for a host that lacks the preferred address's family.
    fallback: Option<IpAddr>,
}

impl Address {
    pub fn loopback(port: u16) -> Address {
        Address {
            preferred: (Ipv4Addr::LOCALHOST, port).into(),
            fallback: Some(Ipv6Addr::LOCALHOST.into()),
        }
    }

    pub fn everywhere(port: u16) -> Address {
        Address {
            preferred: (Ipv6Addr::UNSPECIFIED, port).into(),
            fallback: Some(Ipv4Addr::UNSPECIFIED.into()),
        }
    }

    pub(super) fn bind(self) -> Result<TcpListener> {
        let bound = bind(self.preferred).or_else(|error| match self.fallback {
            Some(ip) if error.kind() != ErrorKind::AddrInUse => {
                bind((ip, self.preferred.port()).into())
            }
            _ => Err(error),
        });
        bound.with_context(|| format!("cannot listen on {}", self.preferred))
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Address, Self::Err> {
        let address = match text.rsplit_once(':') {
            Some(("" | "[::]", port)) => port.parse().ok().map(Address::everywhere),
            Some(("localhost", port)) => port.parse().ok().map(Address::loopback),
            _ => text.parse().ok().map(|preferred| Address {
                preferred,
                fallback: None,
            }),
        };
        address.ok_or(
            "expected an address such as 127.0.0.1:8443, [::1]:8443, localhost:8443 or :8443",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_host_that_lacks_the_preferred_address_gets_the_fallback() {
        let fallback = IpAddr::from(Ipv4Addr::LOCALHOST);
        // An address that is set aside for documentation, so no host has it.
        let address = Address {
            preferred: "[2001:db8::1]:0".parse().unwrap(),
            fallback: Some(fallback),
        };
        assert_eq!(address.bind().unwrap().local_addr().unwrap().ip(), fallback);
    }
}
