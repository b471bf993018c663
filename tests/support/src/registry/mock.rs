//! A registry that records its requests, and misbehaves on demand.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http_body_util::StreamBody;
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::{Store, TLS, sha256};
use crate::http::RUNTIME;

#[derive(Clone, Debug)]
pub struct Seen {
    pub host: SocketAddr,
    pub method: String,
    /// With the query.
    pub path: String,
    pub authorization: Option<String>,
}

#[derive(Clone, Default)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    is_endless: bool,
    is_held: bool,
}

impl Reply {
    pub fn status(status: u16) -> Reply {
        Reply {
            status,
            ..Reply::default()
        }
    }

    pub fn ok(body: impl ToString) -> Reply {
        Reply::status(200).body(body)
    }

    pub fn redirect(location: impl ToString) -> Reply {
        Reply::status(307).header("location", location)
    }

    pub fn challenge(realm: &str) -> Reply {
        let challenge = format!(r#"Bearer realm="{realm}",service="mock""#);
        Reply::status(401).header("www-authenticate", challenge)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Reply {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn body(mut self, body: impl ToString) -> Reply {
        self.body = body.to_string().into();
        self
    }

    /// The body is repeated for ever.
    pub fn endless(mut self) -> Reply {
        self.is_endless = true;
        self
    }

    /// It is sent only after [`Mock::release`].
    pub fn held(mut self) -> Reply {
        self.is_held = true;
        self
    }
}

type Twist = Box<dyn Fn(&Seen, Reply) -> Reply + Send>;
type Body = StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>;

#[derive(Default)]
struct State {
    replies: HashMap<String, Reply>,
    seen: Vec<Seen>,
    twist: Option<Twist>,
}

#[derive(Clone)]
pub struct Mock {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    released: watch::Sender<bool>,
}

impl Mock {
    pub fn start() -> Mock {
        Mock::listen().expect("the mock starts")
    }

    fn listen() -> Result<Mock> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum algorithms, and is our only provider"
        )]
        let config = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(
                vec![CertificateDer::from_pem_file(&TLS.certificate)?],
                PrivateKeyDer::from_pem_file(&TLS.key)?,
            )?;
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let mock = Mock {
            address: listener.local_addr()?,
            state: Arc::default(),
            released: watch::Sender::new(false),
        };
        RUNTIME.spawn(mock.clone().serve(listener, Arc::new(config).into()));
        Ok(mock)
    }

    async fn serve(self, listener: std::net::TcpListener, tls: TlsAcceptor) -> Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            let (mock, handshake) = (self.clone(), tls.accept(stream));
            tokio::spawn(async move {
                let service = service_fn(|request| mock.clone().answer(request));
                let stream = TokioIo::new(handshake.await?);
                anyhow::Ok(
                    http1::Builder::new()
                        .serve_connection(stream, service)
                        .await?,
                )
            });
        }
    }

    async fn answer(self, request: Request<Incoming>) -> Result<Response<Body>> {
        let reply = self.choose(&request);
        if reply.is_held {
            self.released.subscribe().wait_for(|is| *is).await?;
        }
        let mut response = Response::builder().status(reply.status);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        let times = if reply.is_endless { usize::MAX } else { 1 };
        let frames = stream::repeat(reply.body).take(times);
        Ok(response.body(StreamBody::new(frames.map(Frame::data).map(Ok).boxed()))?)
    }

    fn choose(&self, request: &Request<Incoming>) -> Reply {
        let authorization = request.headers().get("authorization");
        let seen = Seen {
            host: self.address,
            method: request.method().to_string(),
            path: request.uri().to_string(),
            authorization: authorization.and_then(|value| Some(value.to_str().ok()?.into())),
        };
        let mut state = self.state();
        state.seen.push(seen.clone());
        let stored = state.replies.get(request.uri().path()).cloned();
        let reply = stored.unwrap_or(Reply::status(404));
        match &state.twist {
            Some(twist) => twist(&seen, reply),
            None => reply,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic under the lock")
    }

    pub fn set(&self, path: &str, reply: Reply) {
        self.state().replies.insert(path.into(), reply);
    }

    /// From now on, `twist` is given each request and the honest reply, and gives the reply to send.
    pub fn twist(&self, twist: impl Fn(&Seen, Reply) -> Reply + Send + 'static) {
        self.state().twist = Some(Box::new(twist));
    }

    /// From now on, it wants [`super::LOGIN`].
    pub fn want_password(&self) {
        self.twist(|seen, reply| match &seen.authorization {
            Some(given) if *given == super::basic(super::LOGIN) => reply,
            _ => Reply::status(401).header("www-authenticate", r#"Basic realm="mock""#),
        });
    }

    pub fn release(&self) {
        self.released.send_replace(true);
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state().seen.clone()
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.address)
    }
}

impl Store for Mock {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn put_blob(&self, repository: &str, content: &str) {
        let path = format!("/v2/{repository}/blobs/{}", sha256(content));
        self.set(&path, Reply::ok(content));
    }

    fn put_manifest(&self, repository: &str, reference: &str, manifest: &Value) {
        let digest = sha256(manifest.to_string());
        let reply = Reply::ok(manifest).header("docker-content-digest", digest);
        self.set(&format!("/v2/{repository}/manifests/{reference}"), reply);
    }
}
