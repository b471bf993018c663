//! The Rust peers: a floor that parses nothing, a textbook kube-rs handler, and a recorder of reviews.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::Bytes;
use axum::routing::post;
use axum::{Json, Router};
use fitout::cluster::issuing::crypto;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{Container, EmptyDirVolumeSource, PodSpec, Volume};
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use kube::core::{DynamicObject, Resource};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Serialize;

pub const LAST_REVIEW: &str = "last-review.json";

fn standard_job(pod: &mut PodSpec) {
    let context = pod.security_context.get_or_insert_default();
    context.run_as_non_root.get_or_insert(true);
    context.run_as_user.get_or_insert(1000);
    context.run_as_group.get_or_insert(1000);
    context.fs_group.get_or_insert(1000);
    context
        .fs_group_change_policy
        .get_or_insert_with(|| "OnRootMismatch".into());
    for container in &mut pod.containers {
        container
            .security_context
            .get_or_insert_default()
            .allow_privilege_escalation
            .get_or_insert(false);
    }
    if pod
        .containers
        .iter()
        .all(|container| container.name != "log-shipper")
    {
        let image = Some("example.com/shipper:1".into());
        pod.containers.push(Container {
            name: "log-shipper".into(),
            image,
            ..Container::default()
        });
        let empty_dir = Some(EmptyDirVolumeSource::default());
        pod.volumes.get_or_insert_default().push(Volume {
            name: "shipper-buffer".into(),
            empty_dir,
            ..Volume::default()
        });
    }
}

/// Decodes into the typed object, changes a copy, and diffs the two.
fn textbook<K: Resource + Clone + Serialize>(
    review: AdmissionReview<K>,
    pod: impl Fn(&mut K) -> Option<&mut PodSpec>,
) -> Json<AdmissionReview<DynamicObject>> {
    let request: AdmissionRequest<K> = review.try_into().expect("the review has a request");
    let original = request.object.as_ref().expect("the request has an object");
    let mut changed = original.clone();
    standard_job(pod(&mut changed).expect("the object has a pod spec"));
    let [before, after] =
        [original, &changed].map(|object| serde_json::to_value(object).expect("JSON"));
    let response = AdmissionResponse::from(&request).with_patch(json_patch::diff(&before, &after));
    Json(response.expect("the patch is JSON").into_review())
}

fn record(folder: &Path, body: &[u8]) -> Json<AdmissionReview<DynamicObject>> {
    std::fs::write(folder.join(LAST_REVIEW), body).expect("the folder is writable");
    let review: AdmissionReview<DynamicObject> = serde_json::from_slice(body).expect("a review");
    let request: AdmissionRequest<DynamicObject> =
        review.try_into().expect("the review has a request");
    Json(AdmissionResponse::from(&request).into_review())
}

/// Serves with the certificate in the `certs` of `folder`.
#[tokio::main(flavor = "current_thread")]
pub async fn serve(folder: &Path) {
    let recordings = PathBuf::from(folder);
    let routes = Router::new()
        .route(
            "/floor",
            post(async |_: Bytes| r#"{"response":{"allowed":true}}"#),
        )
        .route(
            "/record",
            post(async move |body: Bytes| record(&recordings, &body)),
        )
        .route(
            "/textbook/Deployment",
            post(async |Json(review)| {
                textbook(review, |it: &mut Deployment| it.spec.template.spec.as_mut())
            }),
        )
        .route(
            "/textbook/StatefulSet",
            post(async |Json(review)| {
                textbook(review, |it: &mut StatefulSet| {
                    it.spec.template.spec.as_mut()
                })
            }),
        )
        .with_state(());
    let certificate =
        CertificateDer::from_pem_file(folder.join("certs/tls.crt")).expect("a certificate");
    let key = PrivateKeyDer::from_pem_file(folder.join("certs/tls.key")).expect("a key");
    let config = rustls::ServerConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .expect("ring has them")
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key);
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config.expect("the key fits")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0")
        .await
        .expect("a free port");
    println!("{}", listener.local_addr().expect("a bound address"));
    while let Ok((stream, _)) = listener.accept().await {
        let (tls, service) = (tls.clone(), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                .await
        });
    }
}
