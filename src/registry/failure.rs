//! Why a look-up has no answer.

use std::borrow::Cow;
use std::error::Error;
use std::time::Duration;

use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, StatusCode};

use crate::model::NoAnswer;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Failure {
    /// All that a workload's author is told.
    pub kind: NoAnswer,
    /// The text is for the operator, and never holds a body, a URL or a credential.
    pub cause: Cow<'static, str>,
    /// How long the registry wants to be left alone.
    pub(super) pause: Duration,
}

impl Failure {
    pub fn new(kind: NoAnswer, cause: impl Into<Cow<'static, str>>) -> Failure {
        Failure {
            kind,
            cause: cause.into(),
            pause: Duration::ZERO,
        }
    }

    pub(super) fn malformed(cause: impl Into<Cow<'static, str>>) -> Failure {
        Failure::new(NoAnswer::Malformed, cause)
    }

    pub(super) fn of_network(error: &(dyn Error + 'static)) -> Failure {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let root = causes.last().unwrap_or(error);
        Failure::new(NoAnswer::Unavailable, root.to_string())
    }

    pub(super) fn of_status(status: StatusCode, headers: &HeaderMap) -> Failure {
        let kind = match status.as_u16() {
            401 | 403 => NoAnswer::Denied,
            404 => NoAnswer::NotFound,
            408 | 429 | 500.. => NoAnswer::Unavailable,
            _ => NoAnswer::Malformed,
        };
        let asked = headers
            .get(RETRY_AFTER)
            .and_then(|seconds| seconds.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let usual = (status == StatusCode::TOO_MANY_REQUESTS).then_some(LONGEST_PAUSE / 2);
        Failure {
            pause: asked.or(usual).unwrap_or_default().min(LONGEST_PAUSE),
            ..Failure::new(kind, format!("the answer was {status}"))
        }
    }
}

/// Turns "not found" into `None`.
pub(super) fn optional<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.kind == NoAnswer::NotFound => Ok(None),
        other => other.map(Some),
    }
}
