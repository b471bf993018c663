//! Accepting connections, and closing those that are idle or in the way.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use http_body_util::{BodyExt, Full};
use hyper::Response;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::Service;
use tracing::{debug, warn};

use super::limits;
use super::read_ahead::ReadAhead;
use super::tls::Tls;
use super::unsent::{Total, Unsent};

const SWEEP: Duration = Duration::from_secs(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(10);
/// What a client may send on an HTTP/2 stream that nobody is reading yet.
const STREAM_WINDOW: u32 = 64 << 10;

/// When a connection was opened or last began a request, and what it has yet to take.
struct Activity {
    opened: Instant,
    micros_later: AtomicU64,
    unsent: Arc<Unsent>,
}

impl Activity {
    fn touch(&self) {
        self.micros_later
            .store(self.opened.elapsed().as_micros() as u64, Ordering::Relaxed);
    }

    fn last(&self) -> Instant {
        self.opened + Duration::from_micros(self.micros_later.load(Ordering::Relaxed))
    }
}

#[derive(Default)]
struct Open(Vec<(Arc<Activity>, JoinHandle<()>)>);

impl Open {
    fn close_idle(&mut self) {
        self.0
            .iter()
            .filter(|(used, _)| used.last().elapsed() > limits::IDLE)
            .for_each(|(_, task)| task.abort());
        self.forget_closed();
    }

    fn forget_closed(&mut self) {
        self.0.retain(|(_, task)| !task.is_finished());
    }

    /// Closes those with the most unsent until the rest fit.
    fn close_fullest(&mut self) {
        self.0.sort_by_cached_key(|(used, _)| used.unsent.bytes());
        let mut kept = 0;
        self.0.retain(|(used, task)| {
            kept += used.unsent.bytes();
            if kept > limits::ANSWER_ROOM {
                task.abort();
            }
            kept <= limits::ANSWER_ROOM
        });
    }

    /// Refusing the newcomer instead would let idle connections lock the API server out.
    fn close_quietest(&mut self) {
        if let Some(quietest) = (0..self.0.len()).min_by_key(|&index| self.0[index].0.last()) {
            self.0.swap_remove(quietest).1.abort();
        }
    }
}

/// Serves until `stop`, then until the requests in flight are answered. Without TLS it is the admin port.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    routes: Router,
    stop: CancellationToken,
) {
    let limit = if tls.is_some() {
        limits::CONNECTIONS
    } else {
        limits::ADMIN_CONNECTIONS
    };
    let (mut open, shutdown, mut sweep) = (
        Open::default(),
        GracefulShutdown::new(),
        tokio::time::interval(SWEEP),
    );
    let (mut failure, unsent) = (None, Arc::<Total>::default());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = sweep.tick() => {
                open.close_idle();
                if let Some(error) = failure.take() {
                    warn!(%error, "cannot accept every connection");
                }
                continue;
            }
            () = unsent.is_over.notified() => {
                open.close_fullest();
                continue;
            }
            () = stop.cancelled() => break,
        };
        open.forget_closed();
        if open.0.len() >= limit || accepted.is_err() {
            open.close_quietest();
        }
        let stream = match accepted {
            Ok((stream, _)) => stream,
            // Most likely out of file descriptors, one of which was just freed.
            Err(error) => {
                failure = Some(error);
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let _best_effort = stream.set_nodelay(true);
        let activity = Arc::new(Activity {
            opened: Instant::now(),
            micros_later: AtomicU64::new(0),
            unsent: Unsent::new(&unsent),
        });
        let connection = TrackedConnection {
            routes: routes.clone(),
            activity: activity.clone(),
            shutdown: shutdown.watcher(),
        };
        let task = match tls.as_ref().map(Tls::acceptor) {
            None => tokio::spawn(connection.speak(stream, false)),
            Some(Some(acceptor)) => tokio::spawn(connection.speak_tls(stream, acceptor)),
            Some(None) => continue,
        };
        open.0.push((activity, task));
    }
    drop(listener);
    shutdown.shutdown().await;
}

struct TrackedConnection {
    routes: Router,
    activity: Arc<Activity>,
    shutdown: Watcher,
}

impl TrackedConnection {
    async fn speak_tls(self, stream: TcpStream, acceptor: TlsAcceptor) {
        let (reading, writing) = stream.into_split();
        let stream = tokio::io::join(ReadAhead::new(reading), writing);
        let handshake = Box::pin(
            acceptor.accept_with(stream, |tls| tls.set_buffer_limit(Some(limits::TLS_QUEUE))),
        );
        match tokio::time::timeout(limits::HANDSHAKE, handshake).await {
            Ok(Ok(stream)) => {
                let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                self.speak(Box::new(stream), is_http2).await;
            }
            Ok(Err(error)) => debug!(%error, "a TLS handshake failed"),
            Err(_) => debug!("a TLS handshake timed out"),
        }
    }

    async fn speak(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        is_http2: bool,
    ) {
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().max_buf_size(limits::HEADER_BYTES);
        builder
            .http2()
            .max_concurrent_streams(limits::HTTP2_STREAMS)
            .max_header_list_size(limits::HEADER_BYTES as u32)
            .initial_stream_window_size(STREAM_WINDOW)
            // Large bodies that wait for room must not use up the window of their ordinary neighbours.
            .initial_connection_window_size(STREAM_WINDOW * limits::HTTP2_STREAMS);
        let builder = if is_http2 {
            builder.http2_only()
        } else {
            builder.http1_only()
        };
        let TrackedConnection {
            routes,
            activity,
            shutdown,
        } = self;
        let service = service_fn(move |request| {
            activity.touch();
            let (responding, unsent) = (routes.clone().call(request), activity.unsent.clone());
            async move {
                let Ok(response) = responding.await;
                let (head, body) = response.into_parts();
                let answer = unsent.count(body.collect().await?.to_bytes());
                Ok::<_, axum::Error>(Response::from_parts(head, Full::new(answer)))
            }
        });
        if let Err(error) = shutdown
            .watch(builder.serve_connection(TokioIo::new(stream), service))
            .await
        {
            debug!(%error, "a connection failed");
        }
    }
}
