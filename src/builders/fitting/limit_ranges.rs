//! Amounts of ours that a LimitRange would refuse.

use super::blame_total;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::resources::{Bound, SizedPod};
use crate::k8s::{limit_range, pod};
use crate::model::KeyPath;
use crate::model::neighbours::Constraints;

pub fn check(draft: &mut Draft, constraints: &Constraints) {
    let pod = draft.pod().clone();
    let (merged, authors) = (
        constraints.sized(&pod),
        constraints.sized(draft.authors_pod()),
    );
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
