//! Keeps a pod in the class Guaranteed, on which its place in evictions and any exclusive cores depend.

use super::blame_total;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::limit_range;
use crate::k8s::pod::{self, Container};
use crate::k8s::quantity::Quantity;
use crate::k8s::resources::Bound;
use crate::model::neighbours::Constraints;
use crate::model::{Effect, KeyPath};
use crate::object;

const RESOURCES: [&str; 2] = ["cpu", "memory"];
const REASON: &str = "the pod would lose the class Guaranteed";
const ADVICE: &str = "give this container a memory limit, and a cpu request or limit";

/// Whether the pod has the class without our defaults. A blueprint's containers stand for the author's.
pub fn is_due(draft: &Draft, constraints: &Constraints) -> bool {
    let (authors, merged) = (
        constraints.sized(draft.authors_pod()),
        constraints.sized(draft.pod()),
    );
    RESOURCES.into_iter().all(|name| {
        if !draft.has_blueprint() || authors.has_own_size() {
            return authors.is_guaranteed(name);
        }
        pod::containers(merged.spec).all(|container| {
            draft.is_injected(container.name()) || merged.guarantees(container.json, name)
        })
    })
}

/// `is_required` tells whether a rule demands the container of this name.
pub fn keep(draft: &mut Draft, constraints: &Constraints, is_required: &dyn Fn(&str) -> bool) {
    if constraints.sized(draft.authors_pod()).has_own_size() {
        return keep_by_own_size(draft, constraints);
    }
    let pod = draft.pod().clone();
    let merged = constraints.sized(&pod);
    if merged.has_own_size() {
        if !RESOURCES.into_iter().all(|name| merged.is_guaranteed(name)) {
            draft.clash([KeyPath::in_pod(&["resources"])], REASON);
        }
        return;
    }
    if yields_to_a_rule(draft, constraints, is_required) {
        return;
    }
    for container in pod::containers(&pod) {
        for name in RESOURCES {
            if !draft.is_injected(container.name()) && !merged.guarantees(container.json, name) {
                let places = ["requests", "limits"]
                    .map(|side| KeyPath::in_container(container, &["resources", side, name]));
                draft.clash(places, REASON);
            }
        }
    }
    draft.for_each_injected(|draft, container| size(draft, container, constraints));
}

/// Whether a required container costs the class. To stand back would get the workload denied or, where that
/// violation is an old one, let its author shed the container.
fn yields_to_a_rule(
    draft: &mut Draft,
    constraints: &Constraints,
    is_required: &dyn Fn(&str) -> bool,
) -> bool {
    let mut yields = false;
    draft.for_each_injected(|draft, container| {
        let lacks = |name| amount(container.json, constraints, name).is_none();
        if RESOURCES.into_iter().any(lacks) && is_required(container.name()) {
            let caveat =
                format!("a rule requires it, so the pod loses the class Guaranteed; {ADVICE}");
            draft.note(
                KeyPath::in_container(container, &[]),
                Effect::Filled,
                caveat,
            );
            yields = true;
        }
    });
    yields
}

/// Gives an injected container requests that equal its limits.
fn size(draft: &mut Draft, container: Container, constraints: &Constraints) {
    let mut resources = container.get("resources").clone();
    for name in RESOURCES {
        let Some(amount) = amount(container.json, constraints, name) else {
            return draft.withhold(container, format!("{REASON}; {ADVICE}"));
        };
        if !constraints
            .sized(draft.pod())
            .guarantees(container.json, name)
        {
            for side in ["requests", "limits"] {
                resources.entry(side).set(name, amount.to_string());
            }
        }
    }
    draft.resize_injected(container, resources);
}

/// The one amount to give as request and as limit. A cpu request can be a limit too, which only slows the
/// container. A memory limit that nobody has chosen could get it killed.
fn amount(container: &Json, constraints: &Constraints, name: &str) -> Option<Quantity> {
    let stated = |side| Quantity::of(container.at(&["resources", side, name])).ok();
    let limit =
        stated("limits").or_else(|| limit_range::default(&constraints.ranges, Bound::Limit, name));
    let request = stated("requests").filter(|_| name == "cpu" || limit.is_some());
    let larger = limit
        .into_iter()
        .chain(request)
        .max_by_key(|amount| amount.nanos());
    larger
        .filter(|amount| amount.nanos() > 0)
        .map(Quantity::rounded_to_milli)
}

/// A pod that states only limits gets its containers' requests as its own, if they have any. So where ours are the
/// first, the pod's are spelt out.
fn keep_by_own_size(draft: &mut Draft, constraints: &Constraints) {
    for name in RESOURCES {
        let is_kept = |draft: &Draft| constraints.sized(draft.pod()).is_guaranteed(name);
        if is_kept(draft) {
            continue;
        }
        if draft.resume_filler_of("containers") || draft.resume_filler_of("initContainers") {
            let limit = draft.authors_pod().at(&["resources", "limits", name]);
            draft.want_pod(
                &object! {"resources" => object! {"requests" => object! {name => limit}}},
            );
        }
        if !is_kept(draft) {
            blame_total(draft, name, REASON);
        }
    }
}
