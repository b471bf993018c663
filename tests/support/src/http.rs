//! A blocking keep-alive HTTP/1.1 client, for the API server and for fitout.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{HeaderMap, Request};
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsConnector;

type Connection = SendRequest<Full<Bytes>>;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .expect("a runtime")
});

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Asserts success, and parses the body.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.is_success(), "status {}: {}", self.status, self.body);
        serde_json::from_str(&self.body).expect("the body is JSON")
    }

    /// Asserts that the API server refused the request, and gives its message.
    #[track_caller]
    pub fn refusal(&self) -> String {
        assert!(!self.is_success(), "expected a refusal: {}", self.body);
        let status: Value = serde_json::from_str(&self.body).expect("the body is JSON");
        status["message"]
            .as_str()
            .expect("a Status has a message")
            .into()
    }

    /// The API server's warnings, as kubectl would print them.
    pub fn warnings(&self) -> Vec<String> {
        let text = |header: &[u8]| serde_json::from_slice(header.strip_prefix(b"299 - ")?).ok();
        let headers = self.headers.get_all("warning").into_iter();
        headers
            .map(|header| text(header.as_bytes()).expect("a warning is quoted text"))
            .collect()
    }
}

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    tls: Option<TlsConnector>,
    headers: Vec<(&'static str, String)>,
    idle: Arc<Mutex<Vec<Connection>>>,
}

impl Client {
    pub fn http(address: SocketAddr) -> Self {
        Self {
            address,
            tls: None,
            headers: Vec::new(),
            idle: Arc::default(),
        }
    }

    pub fn https(address: SocketAddr, authorities_pem: &str) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(authorities_pem.as_bytes()).flatten(),
        );
        #[expect(
            deprecated,
            reason = "ring has no post-quantum algorithms, and is our only provider"
        )]
        let config = rustls::ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        Self {
            tls: Some(Arc::new(config).into()),
            ..Self::http(address)
        }
    }

    /// This client with one more header, such as `Impersonate-User`.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.into()));
        client
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "application/json", "")
    }

    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", path, "application/json", "")
    }

    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.send("POST", path, "application/json", body.to_string())
    }

    pub fn put(&self, path: &str, body: &Value) -> Response {
        self.send("PUT", path, "application/json", body.to_string())
    }

    /// A JSON merge patch.
    pub fn patch(&self, path: &str, body: &Value) -> Response {
        self.send(
            "PATCH",
            path,
            "application/merge-patch+json",
            body.to_string(),
        )
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: impl Into<Bytes>,
    ) -> Response {
        self.try_send(method, path, content_type, body)
            .unwrap_or_else(|error| panic!("{method} {path}: {error:#}"))
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: impl Into<Bytes>,
    ) -> Result<Response> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", content_type);
        let request = request
            .header("host", self.address.to_string())
            .header("user-agent", "fitout-test");
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        });
        let request = request.body(Full::new(body.into()))?;
        // A channel, unlike `block_on`, also works in an async test.
        let (client, (sender, receiver)) = (self.clone(), mpsc::channel());
        RUNTIME.spawn(async move {
            let _ = sender.send(client.exchange(request).await);
        });
        receiver.recv_timeout(super::PATIENCE)?
    }

    async fn exchange(&self, request: Request<Full<Bytes>>) -> Result<Response> {
        let mut connection = self.connection().await?;
        let (head, body) = connection.send_request(request).await?.into_parts();
        let body = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into();
        self.idle
            .lock()
            .expect("no panic under the lock")
            .push(connection);
        Ok(Response {
            status: head.status.as_u16(),
            headers: head.headers,
            body,
        })
    }

    async fn connection(&self) -> Result<Connection> {
        let idle = || self.idle.lock().expect("no panic under the lock").pop();
        while let Some(mut connection) = idle() {
            if connection.ready().await.is_ok() {
                return Ok(connection);
            }
        }
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => open(tls.connect(self.address.ip().into(), stream).await?).await,
            None => open(stream).await,
        }
    }
}

async fn open(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Connection> {
    let (connection, driver) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(connection)
}
