//! `POST /mutate` and `/validate`.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode, Version};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::FutureExt;
use jiff::Timestamp;
use tracing::{debug, info};

use super::body::{self, Received, Refusal};
use super::outline::Outline;
use super::{Server, limits, policy_review};
use crate::admission::wire::{self, Review, ReviewOutcome, Subject};
use crate::admission::{Phase, Verdict};
use crate::cluster::{WithImages, resolve};
use crate::json::{Text, printable};
use crate::k8s::{Invalid, pod};
use crate::model::Workload;
use crate::model::facts::{Facts, NoCluster};
use crate::policy::PolicySet;

const GREETING: &str = concat!(
    "fitout ",
    env!("CARGO_PKG_VERSION"),
    ": POST an admission.k8s.io/v1 AdmissionReview to /mutate or /validate\n"
);
/// The length of a name or uid in the log: the longest that Kubernetes allows.
const LOGGED_BYTES: usize = 253;

pub fn routes(server: Arc<Server>) -> Router {
    let endpoint = |phase| {
        let server = server.clone();
        post(move |request: Request| handle(server, phase, request))
    };
    Router::new()
        .route("/", get(GREETING))
        .route("/mutate", endpoint(Phase::Mutate))
        .route("/validate", endpoint(Phase::Validate))
        .with_state(())
}

async fn handle(server: Arc<Server>, phase: Phase, request: Request) -> Response {
    let is_http1 = request.version() < Version::HTTP_2;
    let mut body = request.into_body();
    let answered = match server.bodies.read(&mut body).await {
        Ok(Received::Ordinary(bytes)) => answer(&server, phase, &bytes, Ok(0)).await,
        Ok(Received::Large(bytes, permits)) => {
            let (server, runtime) = (server.clone(), tokio::runtime::Handle::current());
            let decide = move || {
                // The permits go last, and only when the work is over, even if the client has left.
                let (_permits, bytes) = (permits, bytes);
                runtime.block_on(answer_large(&server, phase, &bytes))
            };
            tokio::task::spawn_blocking(decide)
                .await
                .unwrap_or(Err(Refusal::Busy))
        }
        Err(refusal) => {
            if is_http1 && refusal != Refusal::TooSlow {
                body::discard(body);
            }
            Err(refusal)
        }
    };
    // Lets the other reviews that are ready be decided first. Answers that go out together wake the client once.
    tokio::task::yield_now().await;
    let mut response = answered.unwrap_or_else(|refusal| refuse(&server, refusal));
    // Moves the API server's pooled connections to other replicas before this one stops listening.
    if is_http1 && server.is_draining() {
        response
            .headers_mut()
            .insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

fn refuse(server: &Server, refusal: Refusal) -> Response {
    let (status, reason, message) = refusal.describe();
    server.metrics.count_refusal(reason);
    debug!(reason, "refused a request");
    let mut response = (status, format!("{message}\n")).into_response();
    // With this the API server tries again.
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response
            .headers_mut()
            .insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

/// What is known of a review, for its log line and its metrics. It holds no value from a pod template.
#[derive(Default)]
struct ReviewSummary {
    uid: Text,
    kind: Option<&'static str>,
    namespace: Text,
    name: Text,
    is_update: bool,
    dry_run: bool,
}

/// A review that is denied with no verdict behind it.
struct Undecided {
    outcome: &'static str,
    message: String,
}

type Decided = Result<(ReviewOutcome, Vec<u8>), Undecided>;

async fn answer_large(server: &Server, phase: Phase, body: &[u8]) -> Result<Response, Refusal> {
    let whole = crate::json::weight(body);
    let may_exceed = whole > limits::NEW_OBJECT.weight || body.len() > limits::NEW_OBJECT.bytes;
    let weight = match may_exceed.then(|| Outline::of(body)).flatten() {
        Some(outline) => outline
            .check(whole)
            .map_err(|message| (outline.uid, message)),
        None if whole > limits::REVIEW_WEIGHT => return Err(Refusal::TooHeavy),
        None => Ok(whole),
    };
    // A policy has limits of its own, which make for a better message.
    if weight.is_err()
        && let Some(policy) = policy_review::lighten(body)
    {
        let decided = policy_decision(&policy.uid, policy.check(server).await);
        return Ok(respond(&policy.uid, decided).1);
    }
    let share = *weight.as_ref().unwrap_or(&0) as u32;
    let _room = server.bodies.weight_room.acquire_many(share).await;
    answer(server, phase, body, weight).await
}

/// `weight` is 0 for an ordinary body. For one past the limits it is the uid, and why.
async fn answer(
    server: &Server,
    phase: Phase,
    body: &[u8],
    weight: Result<usize, (Text, String)>,
) -> Result<Response, Refusal> {
    if server
        .cluster
        .as_ref()
        .is_some_and(|cluster| !cluster.is_synced())
    {
        return Err(Refusal::NotReady);
    }
    let (start, mut summary) = (Instant::now(), ReviewSummary::default());
    let mut decided = match weight {
        Ok(weight) => without_panic(answer_review(server, phase, body, weight, &mut summary)).await,
        Err((uid, message)) => {
            summary.uid = uid;
            let outcome = ReviewOutcome::Denied.name();
            Err(Undecided { outcome, message })
        }
    };
    // However an object came to be stored, it can lose its finalizers and its owners (promise 7).
    if decided.is_err()
        && !summary.uid.is_empty()
        && Outline::of(body).is_some_and(|outline| outline.changes_no_content())
    {
        let allowed = wire::answer(&summary.uid, None, &Verdict::default());
        decided = Ok((ReviewOutcome::Allowed, allowed));
    }
    let (outcome, response) = respond(&summary.uid, decided);
    let (endpoint, kind) = (phase.name(), summary.kind.unwrap_or("other"));
    server
        .metrics
        .count_review(endpoint, kind, outcome, start.elapsed());
    info!(
        endpoint,
        operation = if summary.is_update {
            "update"
        } else {
            "create"
        },
        kind,
        namespace = clipped(&summary.namespace),
        name = clipped(&summary.name),
        outcome,
        dry_run = summary.dry_run.then_some(true),
        uid = clipped(&summary.uid),
        "decided"
    );
    Ok(response)
}

async fn without_panic(deciding: impl Future<Output = Decided>) -> Decided {
    AssertUnwindSafe(deciding)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| {
            Err(Undecided {
                outcome: "error",
                message: "fitout failed on this request; its log says where".into(),
            })
        })
}

fn respond(uid: &str, decided: Decided) -> (&'static str, Response) {
    let (outcome, body) = match decided {
        Ok((outcome, body)) => (outcome.name(), body),
        // The API server would take a denial without a uid for a failed call.
        Err(Undecided { outcome, message }) if uid.is_empty() => {
            return (
                outcome,
                (StatusCode::BAD_REQUEST, message + "\n").into_response(),
            );
        }
        Err(Undecided { outcome, message }) => (outcome, wire::deny(uid, &printable(&message))),
    };
    let mut response = Response::new(Body::from(body));
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    (outcome, response)
}

async fn answer_review(
    server: &Server,
    phase: Phase,
    body: &[u8],
    weight: usize,
    summary: &mut ReviewSummary,
) -> Decided {
    let policies = server.policies.current();
    let review = Review::parse_under(body, &policies).map_err(|malformed| {
        summary.uid = malformed.uid.unwrap_or_default();
        Undecided {
            outcome: "malformed",
            message: format!("malformed review: {}", malformed.reason),
        }
    })?;
    (summary.uid, summary.dry_run) = (review.uid.clone(), review.dry_run);
    match &review.subject {
        Subject::Workload(request) => {
            (summary.kind, summary.is_update) =
                (Some(request.object.kind.name()), request.old.is_some());
            (summary.namespace, summary.name) =
                (request.namespace.clone(), request.object.name().into());
            if let Some(excess) = request.old.iter().chain([&request.object]).find_map(excess) {
                let message = format!("{}: {excess}", request.object.kind.template_field());
                return Err(Undecided {
                    outcome: ReviewOutcome::Denied.name(),
                    message,
                });
            }
            let decision =
                |policies: &PolicySet, facts: &Facts| phase.verdict(request, policies, facts);
            let verdict = match &server.cluster {
                Some(cluster) => cluster.resolve(&request.namespace, decision).await,
                None => {
                    let source = NoCluster::at(Timestamp::now());
                    resolve(
                        &WithImages::new(&source, server.images.as_ref(), None),
                        &request.namespace,
                        |facts| decision(&policies, facts),
                    )
                    .await
                }
            };
            let verdict = verdict.map_err(|error| Undecided {
                outcome: "error",
                message: error.to_string(),
            })?;
            server.metrics.count_hits(
                phase.name(),
                &request.namespace,
                &verdict.policies,
                &policies,
            );
            return Ok((
                ReviewOutcome::of(&verdict),
                wire::answer(&review.uid, Some(request), &verdict),
            ));
        }
        Subject::Policy {
            namespace,
            object,
            old,
        } if phase == Phase::Validate => {
            (summary.kind, summary.is_update) = (Some("policy"), old.is_set());
            (summary.namespace, summary.name) =
                (namespace.clone(), object.get("metadata").name().into());
            let checked = policy_review::check(server, namespace, object, old, weight > 0).await;
            return policy_decision(&review.uid, checked);
        }
        Subject::Policy { .. } | Subject::Other => {}
    }
    Ok((
        ReviewOutcome::Allowed,
        wire::answer(&review.uid, None, &Verdict::default()),
    ))
}

fn policy_decision(uid: &str, checked: Result<Vec<String>, Invalid>) -> Decided {
    let warnings = checked.map_err(|fault| Undecided {
        outcome: ReviewOutcome::Denied.name(),
        message: fault.to_string(),
    })?;
    Ok((ReviewOutcome::Allowed, policy_review::allow(uid, &warnings)))
}

/// What puts a pod template past our limits.
fn excess(workload: &Workload) -> Option<&'static str> {
    pod::containers(workload.pod())
        .enumerate()
        .find_map(|(index, container)| match container.name().len() {
            _ if index == limits::CONTAINERS => Some("has over 5,000 containers"),
            length => (length > limits::NAME_BYTES)
                .then_some("has a container whose name is over 253 bytes"),
        })
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(LOGGED_BYTES)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Json;

    #[tokio::test]
    async fn a_panic_becomes_a_denial_with_the_uid() {
        let (outcome, response) = respond("u-1", without_panic(async { panic!("a secret") }).await);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX)
            .await
            .unwrap();
        let answer: Json = serde_json::from_slice(&body).unwrap();
        assert_eq!(
            (outcome, answer.at(&["response", "uid"]).text()),
            ("error", "u-1")
        );
        assert!(answer.at(&["response", "allowed"]).is_false());
        let message = answer.at(&["response", "status", "message"]).text();
        assert_eq!(message, "fitout failed on this request; its log says where");
    }
}
