//! Writing the answer to a review.

use std::collections::BTreeSet;
use std::fmt::Write;

use base64::Engine;
use serde::Serialize;

use super::API_VERSION;
use crate::admission::{Request, Verdict};
use crate::engine::patch;
use crate::json::printable;
use crate::model::Warning;

/// The API server cuts warnings to this once a request's total passes 4096, which both of our webhooks share.
const WARNING_CHARS: usize = 256;
const WARNINGS_CHARS: usize = 1900;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReviewOutcome {
    Allowed,
    Patched,
    Denied,
}

impl ReviewOutcome {
    pub fn of(verdict: &Verdict) -> ReviewOutcome {
        match verdict.admitted {
            _ if !verdict.is_allowed() => ReviewOutcome::Denied,
            Some(_) => ReviewOutcome::Patched,
            None => ReviewOutcome::Allowed,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            ReviewOutcome::Allowed => "allowed",
            ReviewOutcome::Patched => "patched",
            ReviewOutcome::Denied => "denied",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: ReviewResponse<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewResponse<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<DenialStatus<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<Audit>,
}

/// A denial's code is always 403: `kubectl apply --force` answers a 409 or 422 by deleting the object.
#[derive(Serialize)]
struct DenialStatus<'a> {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: &'a str,
}

#[derive(Serialize)]
struct Audit {
    outcome: &'static str,
    policies: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    violations: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<&'static str>,
}

impl<'a> ReviewResponse<'a> {
    fn denying(self, message: &'a str) -> Self {
        ReviewResponse {
            allowed: false,
            status: Some(DenialStatus {
                status: "Failure",
                code: 403,
                reason: "Forbidden",
                message,
            }),
            ..self
        }
    }

    fn encode(self) -> Vec<u8> {
        let mut body = Vec::with_capacity(2048);
        let envelope = Envelope {
            api_version: API_VERSION,
            kind: "AdmissionReview",
            response: self,
        };
        let _infallible = serde_json::to_writer(&mut body, &envelope);
        body
    }
}

/// A denial that no verdict lies behind: of a malformed review, a bad policy or a failure of ours.
pub fn deny(uid: &str, message: &str) -> Vec<u8> {
    ReviewResponse {
        uid,
        ..ReviewResponse::default()
    }
    .denying(message)
    .encode()
}

/// The body for a verdict. Without a request there is no patch.
pub fn answer(uid: &str, request: Option<&Request>, verdict: &Verdict) -> Vec<u8> {
    let response = ReviewResponse {
        uid,
        allowed: true,
        warnings: fit(&verdict.warnings),
        audit_annotations: audit(verdict),
        ..ReviewResponse::default()
    };
    if !verdict.is_allowed() {
        let lines: Vec<_> = verdict
            .violations
            .iter()
            .map(|violation| printable(&violation.to_string()).into_owned())
            .collect();
        return response.denying(&lines.join("\n")).encode();
    }
    if let Some((request, admitted)) = request.zip(verdict.admitted.as_ref()) {
        let mut operations = Vec::with_capacity(2048);
        let _infallible = serde_json::to_writer(
            &mut operations,
            &patch::between(request.object.kind, &request.object.editable(), admitted),
        );
        return with_patch(response.encode(), &operations);
    }
    response.encode()
}

/// Adds the patch as the response's last member. Base64 needs no escaping, and serde would scan it all.
fn with_patch(mut body: Vec<u8>, patch: &[u8]) -> Vec<u8> {
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    use base64::engine::general_purpose::STANDARD as BASE64;
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    static BASE64: std::sync::LazyLock<base64::engine::Simd> =
        std::sync::LazyLock::new(|| base64::engine::Simd::standard(Default::default()));
    body.truncate(body.len() - "}}".len());
    body.extend_from_slice(br#","patchType":"JSONPatch","patch":""#);
    body.extend_from_slice(BASE64.encode(patch).as_bytes());
    body.extend_from_slice(br#""}}"#);
    body
}

fn audit(verdict: &Verdict) -> Option<Audit> {
    let outcome = ReviewOutcome::of(verdict);
    let broken = verdict.violations.iter().chain(verdict.tolerated());
    let broken: BTreeSet<_> = broken
        .map(|violation| format!("{}/{}", violation.policy, violation.rule))
        .collect();
    (outcome != ReviewOutcome::Allowed || !verdict.policies.is_empty()).then(|| Audit {
        outcome: outcome.name(),
        policies: verdict
            .policies
            .iter()
            .map(|id| id.name().as_str())
            .collect::<Vec<_>>()
            .join(","),
        violations: Vec::from_iter(broken).join(","),
        waiting: verdict.waiting.as_ref().map(|_| "true"),
    })
}

/// As many warnings as the API server passes on whole, and a count of the rest.
fn fit(warnings: &[Warning]) -> Vec<String> {
    let word = |warning: &Warning| {
        let mut text = String::with_capacity(WARNING_CHARS);
        let _infallible = write!(text, "{warning}");
        text
    };
    let warnings: Vec<_> = warnings.iter().map(word).collect();
    let (mut fitted, mut seen, mut room, mut left_out) =
        (Vec::new(), BTreeSet::new(), WARNINGS_CHARS, 0);
    for warning in warnings
        .iter()
        .filter(|warning| seen.insert(warning.as_str()))
    {
        let mut warning = printable(warning).into_owned();
        if warning.len() > WARNING_CHARS {
            warning.truncate(warning.floor_char_boundary(WARNING_CHARS - 3));
            warning.push_str("...");
        }
        match room.checked_sub(warning.len()) {
            Some(left) => {
                room = left;
                fitted.push(warning);
            }
            None => left_out += 1,
        }
    }
    fitted.extend(
        (left_out > 0)
            .then(|| format!("and {left_out} more warnings; fitout check lists them all")),
    );
    fitted
}
