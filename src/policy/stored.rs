//! A policy as a cluster stores it. One that turns bad keeps its last good version in force.

use std::sync::Arc;

use super::{Invalid, Origin, Policy};
use crate::json::Json;
use crate::object;

/// The field of a policy's status that carries the last good spec to those who read the policy later.
pub const LAST_GOOD_SPEC: &str = "lastGoodSpec";

#[derive(Clone)]
pub struct StoredPolicy {
    /// The version in force, and its spec as JSON text.
    pub good: Option<(Arc<Policy>, Arc<str>)>,
    /// What is wrong with the stored spec.
    pub fault: Option<Invalid>,
}

impl StoredPolicy {
    /// `spec` and `last_good` are JSON text.
    pub fn compile(metadata: &Json, spec: &str, last_good: Option<&str>) -> StoredPolicy {
        let compiled =
            |spec: &str| compile(metadata, spec).map(|policy| (Arc::new(policy), spec.into()));
        match compiled(spec) {
            Ok(good) => StoredPolicy {
                good: Some(good),
                fault: None,
            },
            Err(fault) => StoredPolicy {
                good: last_good.and_then(|spec| compiled(spec).ok()),
                fault: Some(fault),
            },
        }
    }

    pub fn in_force(&self) -> Option<Arc<Policy>> {
        self.good.as_ref().map(|(policy, _)| policy.clone())
    }

    /// The fault, if it leaves no version in force.
    pub fn fatal_fault(&self) -> Option<Invalid> {
        self.fault.clone().filter(|_| self.good.is_none())
    }
}

fn compile(metadata: &Json, spec: &str) -> Result<Policy, Invalid> {
    let document = object! {
        "apiVersion" => Origin::API_VERSION,
        "kind" => if metadata.get("namespace").is_set() { Origin::NAMESPACED_KIND } else { Origin::CLUSTER_KIND },
        "metadata" => metadata,
        "spec" => spec.parse::<Json>().map_err(|_| Invalid::new("spec", "is nested deeper than 128 levels"))?,
    };
    Policy::compile(&document, "")
}
