//! The workload's `managed-by` label, and an owner reference to the policy.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;
use crate::json::Json;
use crate::k8s::{Invalid, names};
use crate::model::Origin;
use crate::{array, object};

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// Marks the workload itself, not its pods, as managed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ownership {
    /// The value for the label app.kubernetes.io/managed-by.
    pub managed_by: Option<String>,
    /// Makes the policy the workload's owner, so that deleting the policy deletes the workload.
    pub delete_with_policy: bool,
}

impl Origin {
    pub fn owner_reference(&self) -> Option<Json> {
        Some(object! {
            "apiVersion" => Self::API_VERSION,
            "kind" => self.kind(),
            "name" => &self.name,
            "uid" => self.uid.as_ref()?,
            "controller" => true,

        })
    }
}

impl Ownership {
    pub fn compile(&self, origin: &Origin) -> Result<Step, Invalid> {
        names::require_label_value(self.managed_by.as_deref().unwrap_or_default(), "managedBy")?;
        let label = object! {"labels" => object! {MANAGED_BY => &self.managed_by}};
        // A policy from a file has no uid, and nothing could delete with it.
        let owner = origin.owner_reference().filter(|_| self.delete_with_policy);
        let owner = owner.map(|owner| object! {"ownerReferences" => array![owner]});
        Ok(Box::new(move |draft| {
            if draft.workload().kind.is_pod() {
                draft.want_template(&object! {"metadata" => &label});
            } else {
                draft.want_metadata(&label);
            }
            let controlled = draft
                .owner_references()
                .items()
                .iter()
                .any(|owner| owner.get("controller").is_true());
            if let Some(owner) = owner.as_ref().filter(|_| !controlled) {
                draft.want_metadata(owner);
            }
        }))
    }
}
