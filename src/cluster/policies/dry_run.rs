//! Asks the API server whether a policy is sound, by dry runs of a PodTemplate. That kind runs nothing.

use std::sync::Arc;

use kube::Client;
use kube::api::PostParams;

use crate::cluster::Query;
use crate::cluster::tasks::describe;
use crate::json::{Json, printable};
use crate::k8s::complaint::Complaint;
use crate::k8s::{Invalid, api_path};
use crate::object;
use crate::policy::{DryRun, Policy, Trial};

/// They are all listed in the policy's status.
const MOST_DROPPED: usize = 100;

/// Why the API server gave no verdict.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unanswered {
    #[error("fitout may not create a PodTemplate in the namespace {0}, even as a dry run")]
    Forbidden(String),
    /// The message is left out, since another webhook's may quote the policy's values.
    #[error("the API server answered the dry run of a PodTemplate with status {0}")]
    Failed(u16),
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the dry run did not finish in time")]
    Late,
}

/// The PodTemplates are tried in `namespace`.
pub async fn dry_run(
    client: &Client,
    namespace: &str,
    policy: &Arc<Policy>,
) -> Result<DryRun, Unanswered> {
    let trials = match policy.trials() {
        Ok(trials) => trials,
        Err(fault) => return Ok(DryRun::refusing(fault)),
    };
    let mut dropped = Vec::new();
    for trial in &trials {
        match send(client, namespace, trial).await? {
            Ok(stored) => dropped.extend(trial.dropped(&stored)),
            Err(fault) => return Ok(DryRun::refusing(fault)),
        }
        dropped.sort();
        dropped.dedup();
        if dropped.len() > MOST_DROPPED {
            let message = format!("this cluster drops it, and {MOST_DROPPED} or more other fields");
            return Ok(DryRun::refusing(Invalid::new(dropped.remove(0), message)));
        }
    }
    Ok(DryRun {
        dropped_fields: dropped
            .iter()
            .map(|field| printable(&field.to_string()).into())
            .collect(),
        ..DryRun::default()
    })
}

/// The template as it would be stored, or the policy's fault.
async fn send(
    client: &Client,
    namespace: &str,
    trial: &Trial,
) -> Result<Result<Json, Invalid>, Unanswered> {
    let object = object! {
        "apiVersion" => "v1",
        "kind" => "PodTemplate",
        "metadata" => object! {"generateName" => "fitout-dry-run-"},
        "template" => &trial.template,
    };
    let params = PostParams {
        dry_run: true,
        field_manager: None,
    };
    let query = Query::of(api_path::collection("v1", Some(namespace), "podtemplates"));
    let query = query.keep(&["template"]);
    let request = query
        .requests()
        .create(&params, object.to_string().into_bytes());
    match query.send(client, request).await {
        // What was not read must not be taken for dropped.
        Ok(stored) => match stored.complete() {
            Ok(stored) => Ok(Ok(stored.get("template").clone())),
            Err(unread) => Err(Unanswered::Unreachable(unread.to_string())),
        },
        Err(kube::Error::Api(status)) if status.code == 422 && status.details.is_none() => {
            let message = "the API server refuses it, for more faults than fitout reads; split it to see them";
            Ok(Err(Invalid::new("spec", message)))
        }
        Err(kube::Error::Api(status)) if status.code == 403 => {
            Err(Unanswered::Forbidden(namespace.into()))
        }
        Err(kube::Error::Api(status)) => {
            let causes = status.details.iter().flat_map(|details| &details.causes);
            let faults = causes.filter_map(|cause| {
                trial.fault(&Complaint {
                    reason: &cause.reason,
                    field: &cause.field,
                    message: &cause.message,
                })
            });
            // The API server walks maps in any order, and replicas must name the same fault.
            let first = faults.min_by_key(ToString::to_string);
            first.map(Err).ok_or(Unanswered::Failed(status.code))
        }
        Err(error) => Err(Unanswered::Unreachable(describe(&error.into()))),
    }
}
