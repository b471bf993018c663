//! A policy as a cluster stores it. One that turns bad keeps its last good version in force.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Invalid, Origin, Policy, Size};
use crate::json::{Json, Text, printable};
use crate::object;

/// The reason of the condition of a policy for which its namespace has no room.
pub const OVER_LIMIT: &str = "OverLimit";
const COMPLAINT_CHARS: usize = 512;

/// What the API server said to a dry run of the policy's defaults.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DryRun {
    /// The generation that was tried.
    pub generation: Option<i64>,
    /// The setting that the API server refuses, if any.
    pub refused_field: Option<String>,
    /// Why it refuses that setting.
    pub complaint: Option<String>,
    /// The settings that this cluster drops from a pod. The policy acts as if it did not have them.
    pub dropped_fields: Vec<String>,
}

impl DryRun {
    pub fn refusing(fault: Invalid) -> DryRun {
        DryRun {
            refused_field: Some(printable(&fault.field.to_string()).into()),
            complaint: Some(
                printable(&fault.message)
                    .chars()
                    .take(COMPLAINT_CHARS)
                    .collect(),
            ),
            ..DryRun::default()
        }
    }

    /// The policy as it can act in this cluster.
    pub fn apply(&self, policy: &Arc<Policy>) -> Result<Arc<Policy>, Invalid> {
        if let Some(field) = &self.refused_field {
            let complaint = self.complaint.clone().unwrap_or_default();
            return Err(Invalid::new(&Text::from(field), complaint));
        }
        if self.dropped_fields.is_empty() {
            return Ok(policy.clone());
        }
        policy.without(&self.dropped_fields).map(Arc::new)
    }
}

#[derive(Clone, Default)]
pub struct StoredPolicy {
    /// The version in force.
    pub good: Option<Arc<Policy>>,
    /// What is wrong with the stored spec.
    pub fault: Option<Invalid>,
}

impl StoredPolicy {
    pub fn new(
        stored: Result<Arc<Policy>, Invalid>,
        last_good: impl FnOnce() -> Option<Arc<Policy>>,
    ) -> StoredPolicy {
        StoredPolicy {
            fault: stored.as_ref().err().cloned(),
            good: stored.ok().or_else(last_good),
        }
    }

    /// A policy object as the server has it in force, going by its status.
    pub fn of_object(object: &Json) -> StoredPolicy {
        let (metadata, status) = (object.get("metadata"), object.get("status"));
        let generation = metadata.get("generation").as_i64();
        let is_current = status.get("observedGeneration").as_i64() == generation;
        let mut conditions = status.get("conditions").items().iter();
        if is_current && conditions.any(|ready| ready.get("reason").text() == OVER_LIMIT) {
            let fault = Invalid::new("spec", "takes the namespace over its limit for policies");
            return StoredPolicy::new(Err(fault), || None);
        }
        let dry_run = DryRun::deserialize(status.get("dryRun").to_value())
            .ok()
            .filter(|dry_run| dry_run.generation == generation)
            .unwrap_or_default();
        let written = Policy::compile_stored(metadata, &object.get("spec").to_string());
        StoredPolicy::new(written.and_then(|policy| dry_run.apply(&policy)), || {
            Policy::compile_stored(metadata, status.get("lastGoodSpec").as_str()?).ok()
        })
    }

    pub fn in_force(&self) -> Option<Arc<Policy>> {
        self.good.clone()
    }

    /// The fault, if it leaves no version in force.
    pub fn fatal_fault(&self) -> Option<Invalid> {
        self.fault.clone().filter(|_| self.good.is_none())
    }
}

impl Policy {
    /// Compiles a spec that is still JSON text. One that is too large is never parsed.
    pub fn compile_stored(metadata: &Json, spec: &str) -> Result<Arc<Policy>, Invalid> {
        Size::of_json(spec).check_spec()?;
        let document = object! {
            "apiVersion" => Origin::API_VERSION,
            "kind" => if metadata.get("namespace").is_set() { Origin::NAMESPACED_KIND } else { Origin::CLUSTER_KIND },
            "metadata" => metadata,
            "spec" => spec.parse::<Json>().map_err(|_| Invalid::new("spec", "is nested deeper than 128 levels"))?,
        };
        Policy::compile(&document, "").map(Arc::new)
    }
}
