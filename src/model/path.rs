//! Places in the part of a workload that we may change.
//!
//! That part is one tree, the *editable*: `{template, metadata: {labels, ownerReferences}}`. A path into it names
//! list items by key, never by index, so it stays true when lists change.

use super::Kind;
use crate::json::{Json, NULL, Text};
use crate::k8s::shape::List;

pub type Path = Vec<Text>;

pub const TEMPLATE: &str = "template";
pub const METADATA: &str = "metadata";

/// A path below the pod spec.
pub fn in_pod(steps: &[&str]) -> Path {
    [TEMPLATE, "spec"]
        .iter()
        .chain(steps)
        .map(|step| Text::from(*step))
        .collect()
}

/// The node at `path`, or null.
pub fn find<'a>(editable: &'a Json, path: &[Text]) -> &'a Json {
    let mut field = "";
    path.iter().fold(editable, |node, step| {
        let child = match List::of(field).filter(|_| node.is_array()) {
            Some(list) => list
                .position(node.items(), step, 0)
                .map_or(&NULL, |index| &node.items()[index]),
            None => node.get(step),
        };
        field = step;
        child
    })
}

/// Whether the last step is the key of a list item. A container may well be called `env`.
pub fn ends_in_item(path: &[Text]) -> bool {
    matches!(path, [parents @ .., _] if parents.last().is_some_and(|field| List::of(field).is_some()) && !ends_in_item(parents))
}

/// As users read it: `spec.template.spec.containers[app].env[REGION]`.
pub fn display(kind: Kind, path: &[Text]) -> String {
    let Some((root, steps)) = path.split_first() else {
        return String::new();
    };
    let mut text = String::from(branch_field(kind, root));
    let mut in_list = false;
    for step in steps {
        let bracketed = in_list || step.contains(['.', '/']);
        text.extend(if bracketed {
            ["[", step, "]"]
        } else {
            [".", step, ""]
        });
        in_list = !in_list && List::of(step).is_some();
    }
    text
}

/// A branch of the editable as users read it: `spec.template`.
pub fn branch_field(kind: Kind, branch: &str) -> &str {
    if branch == TEMPLATE {
        kind.template_field()
    } else {
        branch
    }
}

/// The keys that lead from the object's root to a branch of the editable.
pub fn object_keys(kind: Kind, branch: &str) -> &'static [&'static str] {
    if branch == TEMPLATE {
        kind.template_keys()
    } else {
        &[METADATA]
    }
}
