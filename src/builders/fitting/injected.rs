//! Fits each injected container to the pod that it joins.

use crate::builders::security::{WANTS, context, image_user};
use crate::engine::draft::Draft;
use crate::json::{Json, NULL};
use crate::k8s::pod::{self, Container};
use crate::k8s::quota;
use crate::k8s::resources::{Bound, stated};
use crate::model::ImageUser;
use crate::model::neighbours::Constraints;
use crate::model::path::SECURITY_CONTEXT;
use crate::object;

/// Requests that satisfy a quota or an autoscaler, and hardly move the pod's total.
const SMALL_REQUESTS: [(&str, &str); 2] = [("cpu", "10m"), ("memory", "16Mi")];

pub fn fit(draft: &mut Draft, constraints: &Constraints) {
    let mut needs = None;
    draft.for_each_injected(|draft, container| {
        if let Some(reason) = harm_to_node(draft.pod(), container) {
            return draft.withhold(container, reason);
        }
        if constraints.pod_security().0 == "restricted" {
            harden(draft, container);
        } else {
            let_start(draft, container);
        }
        needs
            .get_or_insert_with(|| SizeNeeds::of(draft, constraints))
            .meet(draft, container, constraints);
    });
}

/// In a pod on the node's network, what a container does to "the pod's" network it does to the node's.
fn harm_to_node(pod: &Json, container: Container) -> Option<&'static str> {
    let context = container.get(SECURITY_CONTEXT);
    let mut added = context.at(&["capabilities", "add"]).items().iter();
    let administers =
        |name: &Json| matches!(name.text().trim_start_matches("CAP_"), "NET_ADMIN" | "ALL");
    if !pod.get("hostNetwork").is_true() {
        None
    } else if context.get("privileged").is_true() || added.any(administers) {
        Some("the pod uses the node's network, which this container could change")
    } else if !container.get("ports").is_empty() {
        Some("the pod uses the node's network, where this container's ports may be taken")
    } else {
        None
    }
}

/// Whether the kubelet is certain to start the container under `runAsNonRoot`.
fn passes_as_non_root(draft: &Draft, container: Container) -> bool {
    draft.platform_assigns_ids
        || container.effective(draft.pod(), "runAsUser").is_set()
        || container
            .json
            .at(&[SECURITY_CONTEXT, "runAsNonRoot"])
            .is_true()
        || matches!(image_user(draft, container), ImageUser::Number(_))
}

/// Gives the container what the level `restricted` demands.
fn harden(draft: &mut Draft, container: Container) {
    if !passes_as_non_root(draft, container) {
        let reason = "the namespace allows no root, and this container's user is not known; give it runAsUser, or runAsNonRoot if its image has a numeric user";
        return draft.withhold(container, reason);
    }
    draft.want_container(container, &WANTS.no_escalation);
    draft.want_container(container, WANTS.capabilities(container));
    for (field, want) in [
        ("seccompProfile", &WANTS.seccomp),
        ("runAsNonRoot", &WANTS.non_root),
    ] {
        if container.effective(draft.pod(), field).is_null() {
            draft.want_container(container, want);
        }
    }
}

/// The author's `runAsNonRoot` on the pod would keep the kubelet from starting an image of ours that runs as root.
fn let_start(draft: &mut Draft, container: Container) {
    if draft
        .authors_pod()
        .at(&[SECURITY_CONTEXT, "runAsNonRoot"])
        .is_true()
        && !passes_as_non_root(draft, container)
    {
        draft.want_container(container, &context("runAsNonRoot", false));
    }
}

/// What the pod needs of the resources of a container that joins it.
struct SizeNeeds {
    /// For each of [`SMALL_REQUESTS`], whether an autoscaler could be measuring it. One container without
    /// the request stops that. Nothing shows whether there is one, and it may come later.
    scales_by: [bool; 2],
    /// For each of [`SMALL_REQUESTS`], whether a quota demands it.
    is_demanded: [bool; 2],
}

impl SizeNeeds {
    fn of(draft: &Draft, constraints: &Constraints) -> SizeNeeds {
        let pod = constraints.sized(draft.pod());
        let authors =
            || pod::containers(pod.spec).filter(|container| !draft.is_injected(container.name()));
        let is_requested = |name| {
            authors()
                .filter(|container| container.keeps_running())
                .all(|container| {
                    pod.of_container(container.json, Bound::Request, name)
                        .is_some()
                })
        };
        let is_demanded = |name| {
            let counting = constraints
                .quotas
                .iter()
                .filter(|quota| quota::counts(quota, pod));
            counting
                .flat_map(quota::allowances)
                .any(|allowance| allowance.demand(pod) == Some((Bound::Request, name)))
        };
        SizeNeeds {
            scales_by: SMALL_REQUESTS.map(|(name, _)| {
                stated(pod.spec, Bound::Request, name).is_none() && is_requested(name)
            }),
            is_demanded: SMALL_REQUESTS.map(|(name, _)| is_demanded(name)),
        }
    }

    fn meet(&self, draft: &mut Draft, container: Container, constraints: &Constraints) {
        let pod = constraints.sized(&NULL);
        for (index, (name, small)) in SMALL_REQUESTS.into_iter().enumerate() {
            let is_needed =
                self.is_demanded[index] || self.scales_by[index] && container.keeps_running();
            if is_needed
                && pod
                    .of_container(container.json, Bound::Request, name)
                    .is_none()
            {
                draft.want_container(
                    container,
                    &object! {"resources" => object! {"requests" => object! {name => small}}},
                );
            }
        }
    }
}
