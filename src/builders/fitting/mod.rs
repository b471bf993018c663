//! Fits what the policies have added to the pod and its namespace, so that a pod that worked still works
//! (promise 2). These steps have no settings, and run after every policy's. What cannot be made to fit stands back.

mod guaranteed;
mod injected;
mod limit_ranges;
mod quotas;
mod referents;

use std::collections::HashMap;

use super::spread;
use crate::engine::draft::Draft;
use crate::k8s::pod;
use crate::k8s::resources::{Bound, stated};
use crate::model::KeyPath;
use crate::model::neighbours::Constraints;

/// `is_required` tells whether a rule demands the container of this name.
pub fn fit(draft: &mut Draft, constraints: &Constraints, is_required: &dyn Fn(&str) -> bool) {
    referents::check(draft);
    referents::keep_pull_secrets(draft);
    spread::finish(draft);
    // This comes before the small requests, none of which may become a limit.
    if guaranteed::is_due(draft, constraints) {
        guaranteed::keep(draft, constraints, is_required);
    }
    injected::fit(draft, constraints);
    limit_ranges::check(draft, constraints);
    quotas::check(draft, constraints);
}

/// Blames a pod's total of one resource on what we added to it. The amounts that we filled into the author's
/// containers give way first, and all at once, since a round for each would take quadratic time.
fn blame_total(draft: &mut Draft, name: &str, reason: &str) {
    let (pod, mut injected, mut filled) = (draft.pod().clone(), Vec::new(), Vec::new());
    let authors: HashMap<_, _> = pod::containers(draft.authors_pod())
        .map(|container| (container.name(), container.json))
        .collect();
    for container in pod::containers(&pod) {
        if draft.is_injected(container.name()) {
            injected.push(KeyPath::in_container(container, &["name"]));
        } else if let Some(original) = authors.get(container.name()) {
            let is_ours = |bound: &Bound| {
                stated(container.json, *bound, name).is_some()
                    && stated(original, *bound, name).is_none()
            };
            let ours = [Bound::Request, Bound::Limit].into_iter().filter(is_ours);
            filled.extend(ours.map(|bound| {
                KeyPath::in_container(container, &["resources", bound.field(), name])
            }));
        }
    }
    if filled.is_empty() {
        injected.push(KeyPath::in_pod(&["resources"]));
        draft.clash(injected, reason);
    }
    for place in filled {
        draft.clash([place], reason);
    }
}
