//! What a workload's owner references say. Anyone who writes the workload can write them.

use super::Origin;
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

pub fn is_controlled_by_cron_job(owners: &Json) -> bool {
    foreign_controller(owners).is_some_and(|owner| owner.get("kind").text() == "CronJob")
}
