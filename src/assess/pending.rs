//! What a rollout would bring.

use std::fmt;

use serde::Serialize;

use crate::builders::restart_on_change::{self, digest_in};
use crate::engine::record::{self, AdditionChange};
use crate::json::FieldPath;
use crate::model::{Action, KeyPath, PolicyId, Workload};

/// One of our additions that would come, change or go.
#[derive(Serialize)]
pub struct PendingChange {
    pub action: Action,
    pub field: FieldPath,
    #[serde(serialize_with = "PolicyId::serialize_name")]
    pub policy: PolicyId,
}

/// The changes from a stored workload to its next version. The config digest is not in the record, so the
/// caller names the policy that keeps one.
pub fn pending_changes(
    stored: &Workload,
    next: &Workload,
    restarting: Option<&PolicyId>,
) -> Vec<PendingChange> {
    let mut changes = record::changes(&stored.editable(), &next.editable());
    if let Some(policy) = restarting
        && digest_in(stored.template()).is_null()
    {
        let path = KeyPath::pod_annotation(restart_on_change::ANNOTATION);
        changes.push(AdditionChange {
            action: Action::Add,
            path,
            policy: policy.clone(),
        });
    }
    let pending = |AdditionChange {
                       action,
                       path,
                       policy,
                   }| PendingChange {
        action,
        field: path.field(stored.kind),
        policy,
    };
    changes.into_iter().map(pending).collect()
}

impl fmt::Display for PendingChange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} {} (policy {})",
            self.action.name(),
            self.field,
            self.policy
        )
    }
}
