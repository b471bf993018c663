//! The TLS configuration, which changes while the server runs.

use std::fs;
use std::io::Write;
use std::net::IpAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::{RootCertStore, ServerConfig};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tracing::info;

use super::files::Files;
use crate::cluster::issuing::{Certificate, Pair, crypto};

/// The longest that macOS accepts.
const LOCAL_LIFETIME: Duration = Duration::from_hours(24 * 824);

#[derive(Default)]
struct State {
    pair: Option<Pair>,
    clients: Option<Arc<dyn ClientCertVerifier>>,
    acceptor: Option<TlsAcceptor>,
}

#[derive(Clone, Default)]
pub struct Tls(watch::Sender<State>);

impl Tls {
    /// `None` until there is a certificate.
    pub fn acceptor(&self) -> Option<TlsAcceptor> {
        self.0.borrow().acceptor.clone()
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        self.0
            .borrow()
            .pair
            .as_ref()
            .map(|pair| pair.certificate.not_after)
    }

    pub fn present(&self, pair: Pair) -> Result<()> {
        let expires = pair.certificate.not_after;
        ensure!(
            !pair.certificate.is_expired(Timestamp::now()),
            "the certificate expired at {expires}"
        );
        self.change(|state| state.pair = Some(pair))?;
        info!(%expires, "certificate loaded");
        Ok(())
    }

    /// Presents the directory's certificate, after making one if it has none.
    pub fn follow_directory(
        &self,
        directory: PathBuf,
        own_address: IpAddr,
        files: &mut Files,
    ) -> Result<()> {
        let [chain, key] = ["tls.crt", "tls.key"].map(|name| directory.join(name));
        if !chain.exists() && !key.exists() {
            make_local_certificates(&directory, own_address).with_context(|| {
                format!(
                    "--tls-dir: cannot make certificates in {}",
                    directory.display()
                )
            })?;
        }
        let tls = self.clone();
        files.follow("certificate", vec![chain.clone(), key.clone()], move || {
            Pair::parse(&read(&chain)?, &read(&key)?)
                .and_then(|pair| tls.present(pair))
                .with_context(|| {
                    format!(
                        "cannot use {} and {}; replace or delete both",
                        chain.display(),
                        key.display()
                    )
                })
        })
    }

    /// Requires of every client a certificate from one of the file's authorities.
    pub fn follow_client_authorities(&self, path: PathBuf, files: &mut Files) -> Result<()> {
        let tls = self.clone();
        files.follow("client-ca", vec![path.clone()], move || {
            let mut roots = RootCertStore::empty();
            let authorities = Certificate::parse_all(&read(&path)?);
            for authority in
                authorities.with_context(|| format!("--client-ca {}", path.display()))?
            {
                roots.add(authority.der().clone())?;
            }
            let clients =
                WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build()?;
            tls.change(|state| state.clients = Some(clients))
        })
    }

    /// A new configuration also forgets the sessions that the old one would have resumed.
    fn change(&self, edit: impl FnOnce(&mut State)) -> Result<()> {
        let mut outcome = Ok(());
        self.0.send_modify(|state| {
            edit(state);
            outcome = state.configure();
        });
        outcome
    }
}

impl State {
    fn configure(&mut self) -> Result<()> {
        let Some(pair) = &self.pair else {
            return Ok(());
        };
        let mut config = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(
                self.clients
                    .clone()
                    .unwrap_or_else(WebPkiClientVerifier::no_client_auth),
            )
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(pair.for_rustls()?)));
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        self.acceptor = Some(Arc::new(config).into());
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The authority's key is not kept, so trusting `ca.crt` trusts this one certificate alone.
fn make_local_certificates(directory: &Path, own_address: IpAddr) -> Result<()> {
    let mut names = ["localhost", "127.0.0.1", "::1"].map(String::from).to_vec();
    if !own_address.is_unspecified() && !names.contains(&own_address.to_string()) {
        names.push(own_address.to_string());
    }
    let now = Timestamp::now();
    let authority = Pair::new_authority("fitout", LOCAL_LIFETIME, now)?;
    let pair = authority.issue(&names, LOCAL_LIFETIME, now)?;
    fs::create_dir_all(directory)?;
    let mut key = fs::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(directory.join("tls.key"))?;
    key.write_all(pair.key_pem.as_bytes())?;
    fs::write(directory.join("ca.crt"), authority.chain_pem)?;
    fs::write(directory.join("tls.crt"), pair.chain_pem)?;
    info!(
        directory = &*directory.to_string_lossy(),
        "made a certificate"
    );
    Ok(())
}
