//! One TLS connection, driven byte by byte.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use fitout::cluster::issuing::{Certificate, crypto};
use rustls::client::WantsClientCert;
use rustls::{ClientConfig, ClientConnection, ConfigBuilder, RootCertStore, StreamOwned};
use support::{Fitout, PATIENCE};

pub struct Socket(pub StreamOwned<ClientConnection, TcpStream>);

pub fn trusting(authority: &str) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let mut roots = RootCertStore::empty();
    let authorities = Certificate::parse_all(authority.as_bytes()).expect("the authority is PEM");
    roots.add_parsable_certificates(authorities.iter().map(|authority| authority.der().clone()));
    let builder =
        ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    builder
        .expect("ring supports them")
        .with_root_certificates(roots)
}

pub fn head(length: usize) -> String {
    format!("POST /mutate?timeout=5s HTTP/1.1\r\nhost: fitout\r\ncontent-length: {length}\r\n\r\n")
}

impl Socket {
    pub fn open(server: &Fitout) -> Socket {
        Socket::connect(
            server.webhook.address,
            trusting(&server.authority).with_no_client_auth(),
        )
        .expect("a handshake")
    }

    pub fn connect(address: SocketAddr, config: ClientConfig) -> io::Result<Socket> {
        let mut stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut tls = ClientConnection::new(Arc::new(config), address.ip().into())
            .map_err(io::Error::other)?;
        tls.complete_io(&mut stream)?;
        Ok(Socket(StreamOwned::new(tls, stream)))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<&mut Socket> {
        self.0.write_all(bytes.as_ref())?;
        self.0.flush()?;
        Ok(self)
    }

    /// One HTTP/1.1 response, head and body.
    pub fn response(&mut self) -> io::Result<String> {
        let mut text = String::new();
        while !text.ends_with("\r\n\r\n") {
            text.push(self.bytes(1)?[0].into());
        }
        let length = text
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        Ok(text + &String::from_utf8_lossy(&self.bytes(length.unwrap_or(0))?))
    }

    pub fn bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }

    pub fn post(&mut self, body: &str) -> io::Result<String> {
        self.send(head(body.len()))?.send(body)?.response()
    }

    #[track_caller]
    pub fn assert_answers(&mut self) -> String {
        let response = self
            .post(&super::ordinary_review().to_string())
            .expect("a response");
        assert!(
            response.starts_with("HTTP/1.1 200") && response.contains(r#""allowed":true"#),
            "{response}"
        );
        response
    }
}
