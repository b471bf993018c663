//! The plain HTTP port: probes and metrics.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::{Server, metrics};

pub fn routes(server: Arc<Server>) -> Router {
    Router::new()
        .route("/livez", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .with_state(server)
}

async fn readiness(State(server): State<Arc<Server>>) -> impl IntoResponse {
    let waiting = server
        .cluster
        .as_ref()
        .and_then(|cluster| cluster.waiting_for());
    match waiting.or(server.tls.expiry().is_none().then_some("a certificate")) {
        _ if server.is_draining() => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n".into()),
        Some(what) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("waiting for {what}\n"),
        ),
        None => (StatusCode::OK, "ok\n".into()),
    }
}

async fn scrape(State(server): State<Arc<Server>>) -> impl IntoResponse {
    (
        [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        metrics::encode(&server),
    )
}
