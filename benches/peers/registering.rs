//! Registering a server as a webhook for one namespace.

use std::net::SocketAddr;

use base64::prelude::*;
use serde_json::{Value, json};
use support::ControlPlane;

/// The name that a server behind [`by_service`] must have in its certificate.
pub const SERVICE_HOST: &str = "webhook.default.svc";

/// The API server calls a loopback URL over HTTP/2.
pub fn by_url(address: SocketAddr, path: &str, authority: &str) -> Value {
    json!({"url": format!("https://{address}{path}"), "caBundle": BASE64_STANDARD.encode(authority)})
}

/// As the chart registers fitout. The API server calls a Service over HTTP/1.1. It needs [`create_service`].
pub fn by_service(address: SocketAddr, path: &str, authority: &str) -> Value {
    let service =
        json!({"namespace": "default", "name": "webhook", "port": address.port(), "path": path});
    json!({"service": service, "caBundle": BASE64_STANDARD.encode(authority)})
}

pub fn create_service(plane: &ControlPlane) {
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "webhook"}, "spec": spec});
    plane.create("default", &service).json();
}

/// `phase` is `Mutating` or `Validating`.
pub fn register(plane: &ControlPlane, phase: &str, namespace: &str, client: Value) {
    let webhook = json!({
        "name": "bench.fitout.dev",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": client,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments", "statefulsets"]}],
    });
    let kind = format!("{phase}WebhookConfiguration");
    let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": format!("a-{namespace}")}, "webhooks": [webhook]});
    plane.create("", &configuration).json();
}
