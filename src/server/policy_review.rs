//! The review of a policy.

use super::limits;
use crate::json::Json;
use crate::policy::Policy;

/// A bad policy that got in can still be labelled, and have its finalizers removed.
pub fn check(namespace: &str, policy: &Json, old: &Json, weight: usize) -> Result<(), String> {
    if old.is_set() && old.get("spec") == policy.get("spec") {
        return Ok(());
    }
    if weight > limits::POLICY_WEIGHT {
        return Err("spec: the request has over 100,000 JSON values; split the policy".into());
    }
    // The API server checks the metadata itself, and a newer one may have fields that this build lacks.
    let mut policy = policy.clone();
    policy.set(
        "metadata",
        crate::object! {"name" => policy.get("metadata").name()},
    );
    Policy::compile(&policy, namespace)
        .map(drop)
        .map_err(|invalid| invalid.to_string())
}
