//! Connections: whom they trust, and which addresses they may reach.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use bytes::Bytes;
use futures::future::BoxFuture;
use http_body_util::Empty;
use hyper::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::dns::{GaiResolver, Name};
use hyper_util::client::legacy::connect::{HttpConnector, proxy::Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt, service_fn};

use super::listing::HostOrigin;

/// The pool finishes a connection even when nobody waits for it any more.
pub(super) const CONNECTING: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(90);
const IDLE_PER_HOST: usize = 4;
const LARGEST_HEAD: usize = 64 << 10;

pub(super) type Client = legacy::Client<Connector, Empty<Bytes>>;
type Tcp = TokioIo<TcpStream>;

/// A client that trusts the system's authorities, and those in `authorities`.
pub(super) fn client(routes: Arc<Routes>, authorities: Option<&Path>) -> Result<Client> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = authorities {
        add_authorities(&mut roots, path).with_context(|| path.display().to_string())?;
    }
    ensure!(
        !roots.is_empty(),
        "this system has no CA certificates: name some with --registry-ca"
    );
    #[expect(
        deprecated,
        reason = "ring has no post-quantum algorithms, and is our only provider"
    )]
    let tls = ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE)
        .pool_max_idle_per_host(IDLE_PER_HOST)
        .http1_max_buf_size(LARGEST_HEAD)
        .build(Connector {
            routes,
            tls: Arc::new(tls),
        }))
}

fn add_authorities(roots: &mut RootCertStore, path: &Path) -> Result<()> {
    let before = roots.len();
    for certificate in CertificateDer::pem_slice_iter(&std::fs::read(path)?) {
        roots.add(certificate?)?;
    }
    ensure!(roots.len() > before, "it holds no PEM certificate");
    Ok(())
}

pub(super) struct Routes {
    pub(super) listed: Vec<HostOrigin>,
    pub(super) proxies: Matcher,
}

impl Routes {
    async fn dial(&self, url: Uri) -> Result<Tcp, BoxError> {
        let origin = HostOrigin::of(&url).ok_or("only HTTPS is spoken")?;
        let is_listed = self.listed.contains(&origin);
        let refusal = if is_listed {
            format!("{origin} has an address that no registry can have")
        } else {
            format!("{origin} has a private address, and is not listed in --registries")
        };
        // A literal address never gets to the resolver.
        let literal = url.host().unwrap_or_default().trim_matches(['[', ']']);
        if (literal.parse()).is_ok_and(|address| !may_reach(address, is_listed)) {
            return Err(refusal.into());
        }
        if let Some(proxy) = self.proxies.intercept(&url) {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
            if let Some(credential) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credential.clone());
            }
            return Ok(tunnel.oneshot(url).await?);
        }
        let resolver = service_fn(move |name| resolve(name, is_listed, refusal.clone()));
        let mut direct = HttpConnector::new_with_resolver(resolver);
        direct.enforce_http(false);
        direct.set_nodelay(true);
        Ok(direct.oneshot(url).await?)
    }
}

/// The check is on the very addresses that are dialled, so a name cannot change its mind afterwards.
async fn resolve(
    name: Name,
    is_listed: bool,
    refusal: String,
) -> io::Result<std::vec::IntoIter<SocketAddr>> {
    let addresses = GaiResolver::new().oneshot(name).await?;
    let allowed: Vec<_> = addresses
        .filter(|address| may_reach(address.ip(), is_listed))
        .collect();
    if allowed.is_empty() {
        return Err(io::Error::other(refusal));
    }
    Ok(allowed.into_iter())
}

/// A listed registry may redirect to its public storage, but not into the network that we run in.
fn may_reach(address: IpAddr, is_listed: bool) -> bool {
    let (is_no_server, is_private) = match address.to_canonical() {
        IpAddr::V4(v4) => {
            let [first, second, ..] = v4.octets();
            let is_carriers = first == 100 && (64..128).contains(&second);
            let is_reserved = first >= 240 || (first == 198 && second & 0xfe == 18);
            (
                first == 0 || v4.is_link_local() || v4.is_multicast(),
                v4.is_loopback() || v4.is_private() || is_carriers || is_reserved,
            )
        }
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 leads to the IPv4 address in the last four bytes.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                let [.., a, b, c, d] = v6.octets();
                return may_reach([a, b, c, d].into(), is_listed);
            }
            [first, ..] => (
                v6.is_unspecified() || v6.is_unicast_link_local() || v6.is_multicast(),
                !(0x2000..0x4000).contains(&first),
            ),
        },
    };
    !is_no_server && (is_listed || !is_private)
}

#[derive(Clone)]
pub(super) struct Connector {
    routes: Arc<Routes>,
    tls: Arc<ClientConfig>,
}

impl Service<Uri> for Connector {
    type Response = MaybeHttpsStream<Tcp>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let routes = self.routes.clone();
        let tcp = service_fn(move |url| {
            let routes = routes.clone();
            async move { routes.dial(url).await }
        });
        let connecting = HttpsConnector::from((tcp, self.tls.clone())).call(url);
        Box::pin(async move {
            let connected = tokio::time::timeout(CONNECTING, connecting).await;
            connected.map_err(|_| "no connection was made in time")?
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_classed_without_being_dialled() {
        let reach =
            |text: &str| [true, false].map(|listed| may_reach(text.parse().unwrap(), listed));
        for public in ["203.0.113.7", "2001:db8::1", "64:ff9b::203.0.113.7"] {
            assert_eq!(reach(public), [true, true], "{public}");
        }
        for private in [
            "127.0.0.1",
            "10.0.0.1",
            "100.64.0.1",
            "240.0.0.1",
            "::1",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::10.0.0.1",
        ] {
            assert_eq!(reach(private), [true, false], "{private}");
        }
        for never in [
            "0.0.0.0",
            "169.254.0.1",
            "::",
            "fe80::1",
            "::ffff:169.254.0.1",
        ] {
            assert_eq!(reach(never), [false, false], "{never}");
        }
    }
}
