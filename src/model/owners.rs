//! What a workload's owner references say. Anyone who writes the workload can write them.

use super::{Kind, Origin};
use crate::json::Json;

/// Whether an owner reference, or any other object with an `apiVersion`, is of fitout's API group.
pub fn is_policy(owner: &Json) -> bool {
    owner.get("apiVersion").text().split('/').next() == Some(Origin::GROUP)
}

/// The owner reference of the workload's controller, unless that is a policy.
pub fn foreign_controller(owners: &Json) -> Option<&Json> {
    owners
        .items()
        .iter()
        .find(|owner| owner.get("controller").is_true() && !is_policy(owner))
}

/// Whether the owner references claim that Kubernetes made this object from another workload.
pub fn claim_a_maker(kind: Kind, owners: &Json) -> bool {
    foreign_controller(owners)
        .and_then(Kind::of)
        .is_some_and(|owner| kind.is_made_by(owner))
}
