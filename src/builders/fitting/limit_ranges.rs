//! Amounts of ours that a LimitRange would refuse.

use super::blame_total;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::resources::{Bound, SizedPod, stated};
use crate::k8s::{limit_range, pod};
use crate::model::KeyPath;
use crate::model::neighbours::Constraints;

pub fn check(draft: &mut Draft, constraints: &Constraints) {
    let pod = draft.pod().clone();
    let (merged, authors) = (
        constraints.sized(&pod),
        constraints.sized(draft.authors_pod()),
    );
    if !constraints.ranges.is_empty() && !pod.get("resources").is_empty() {
        for name in ["cpu", "memory"] {
            if outgrows_own_resources(merged, name) && !outgrows_own_resources(authors, name) {
                let reason = format!(
                    "with a LimitRange's defaults the containers would pass the pod's own {name}"
                );
                blame_total(draft, name, &reason);
            }
        }
    }
    for range in &constraints.ranges {
        for name in limit_range::resource_names(range) {
            match range.get("type").text() {
                "Container" => check_containers(draft, merged, range, name),
                "Pod" => {
                    let refusal = |pod: SizedPod| {
                        limit_range::refusal(
                            range,
                            name,
                            pod.total(Bound::Request, name),
                            pod.total(Bound::Limit, name),
                        )
                    };
                    if refusal(authors).is_none()
                        && let Some(refusal) = refusal(merged)
                    {
                        blame_total(
                            draft,
                            name,
                            &format!("the pod's {name} {refusal} of a LimitRange"),
                        );
                    }
                }
                _ => {}
            }
        }
    }
}

fn check_containers(draft: &mut Draft, merged: SizedPod, range: &Json, name: &str) {
    for container in pod::containers(merged.spec) {
        let [request, limit] = [Bound::Request, Bound::Limit]
            .map(|bound| merged.of_container(container.json, bound, name));
        if let Some(refusal) = limit_range::refusal(range, name, request, limit) {
            let places = ["requests", "limits"]
                .map(|side| KeyPath::in_container(container, &["resources", side, name]));
            draft.clash(
                places,
                format!("the container's {name} {refusal} of a LimitRange"),
            );
        }
    }
}

/// A pod's own `resources` are settled before a LimitRange gives its containers their defaults.
fn outgrows_own_resources(pod: SizedPod, name: &str) -> bool {
    let limit = stated(pod.spec, Bound::Limit, name);
    let request = pod.own_request(name);
    let mut limits = pod::containers(pod.spec)
        .map(|container| pod.of_container(container.json, Bound::Limit, name));
    request.is_some() && pod.of_containers(Bound::Request, name) > request
        || limit.is_some() && limits.any(|own| own > limit)
}
