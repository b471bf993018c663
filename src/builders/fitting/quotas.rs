//! Additions for which a ResourceQuota would refuse pods that it admits as the author wrote them.

use super::blame_total;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::pod::{self, Container};
use crate::k8s::quota::{self, Allowance};
use crate::k8s::resources::{Bound, SizedPod};
use crate::model::neighbours::Constraints;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Kind, Workload};

pub fn check(draft: &mut Draft, constraints: &Constraints) {
    let pod = draft.pod().clone();
    let (merged, authors) = (
        constraints.sized(&pod),
        constraints.sized(draft.authors_pod()),
    );
    for quota in constraints
        .quotas
        .iter()
        .filter(|quota| quota::counts(quota, merged))
    {
        let counts_authors = quota::counts(quota, authors);
        for allowance in quota::allowances(quota) {
            if counts_authors && lacking(&allowance, authors).next().is_some() {
                continue;
            }
            let unsized_containers: Vec<_> = lacking(&allowance, merged).collect();
            let reason = if !unsized_containers.is_empty() {
                format!(
                    "a ResourceQuota demands {} of every container",
                    allowance.key
                )
            } else if leaves_too_little_room(draft, quota, &allowance, merged) {
                format!(
                    "a ResourceQuota on {} would leave no room for the pods",
                    allowance.key
                )
            } else {
                continue;
            };
            let is_all_injected = unsized_containers
                .iter()
                .all(|container| draft.is_injected(container.name()));
            if !unsized_containers.is_empty() && is_all_injected {
                unsized_containers
                    .into_iter()
                    .for_each(|container| draft.withhold(container, &reason));
            } else if counts_authors && let Some((_, name)) = allowance.charged {
                blame_total(draft, name, &reason);
            } else if !counts_authors {
                blame_scope(draft, quota, constraints, &reason);
            }
        }
    }
}

/// The containers without the amount that this line demands of each.
fn lacking<'a>(allowance: &Allowance, pod: SizedPod<'a>) -> impl Iterator<Item = Container<'a>> {
    let demand = allowance.demand(pod);
    pod::containers(pod.spec).filter(move |container| {
        demand.is_some_and(|(bound, name)| pod.of_container(container.json, bound, name).is_none())
    })
}

/// Whether fewer pods would fit than the workload needs, and than would without our additions.
fn leaves_too_little_room(
    draft: &Draft,
    quota: &Json,
    allowance: &Allowance,
    merged: SizedPod,
) -> bool {
    let cost_of = |spec| {
        let pod = SizedPod { spec, ..merged };
        if quota::counts(quota, pod) {
            allowance.cost(pod)
        } else {
            0
        }
    };
    let workload = draft.workload();
    // Only a stored workload has a version, and its pods are among those that the quota has counted.
    let is_stored = workload.object.at(&[METADATA, "resourceVersion"]).is_set();
    let running = if is_stored {
        cost_of(draft.inputs().previous.at(&[TEMPLATE, "spec"]))
    } else {
        0
    };
    let cost = allowance.cost(merged);
    if cost <= running {
        return false;
    }
    let others = allowance
        .used
        .saturating_sub(running.saturating_mul(workload.replicas().into()))
        .max(0);
    let fitting = |cost: i128| {
        (allowance.hard - others)
            .max(0)
            .checked_div(cost)
            .unwrap_or(i128::MAX)
    };
    fitting(cost) < fitting(cost_of(draft.authors_pod())).min(pods_at_once(workload).into())
}

/// A rolling Deployment starts a new pod before it stops an old one.
fn pods_at_once(workload: &Workload) -> i64 {
    let strategy = workload.spec().get("strategy");
    let surges = workload.kind == Kind::DEPLOYMENT
        && strategy.get("type").text() != "Recreate"
        && strategy.at(&["rollingUpdate", "maxSurge"]).as_i64() != Some(0);
    workload.replicas().max(1).saturating_add(surges.into())
}

/// Blames the additions that have brought the pod into the quota's scope.
fn blame_scope(draft: &mut Draft, quota: &Json, constraints: &Constraints, reason: &str) {
    for field in ["priorityClassName", "activeDeadlineSeconds"] {
        let mut without = draft.pod().clone();
        without.set(field, draft.authors_pod().get(field));
        if !quota::counts(quota, constraints.sized(&without)) {
            return draft.clash([KeyPath::in_pod(&[field])], reason);
        }
    }
    // Otherwise the author's pod asked for nothing, and ours asks for something.
    for name in ["cpu", "memory"] {
        if constraints
            .sized(draft.pod())
            .total(Bound::Request, name)
            .is_some()
        {
            return blame_total(draft, name, reason);
        }
    }
}
