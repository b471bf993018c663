//! Values that leave a pod without a node, or that its priority class contradicts.

use std::collections::{HashMap, HashSet};

use super::Search;
use crate::json::Json;
use crate::model::KeyPath;

const REQUIRED: [&str; 4] = [
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

impl Search<'_> {
    pub(super) fn scheduling(&mut self) {
        let pod = self.pod;
        // The API server takes these from the class, and refuses a pod that says otherwise.
        for field in ["priority", "preemptionPolicy"] {
            let is_authors = self.merged.author.at(&["spec", field]).is_set();
            if pod.get(field).is_set()
                && !pod.get("priorityClassName").is_zero()
                && (field == "priority" || is_authors)
            {
                let places = [
                    KeyPath::in_pod(&[field]),
                    KeyPath::in_pod(&["priorityClassName"]),
                ];
                self.report(
                    places,
                    format!("{field} and priorityClassName do not go together"),
                );
            }
        }
        if !self.filled(&["nodeSelector", "affinity", "nodeName"]) {
            return;
        }
        let terms = pod.at(&REQUIRED).items();
        let (has_node, has_terms) = (!pod.get("nodeName").is_zero(), !terms.is_empty());
        if has_node && has_terms {
            let places = [
                KeyPath::in_pod(&REQUIRED[..2]),
                KeyPath::in_pod(&["nodeName"]),
            ];
            self.report(
                places,
                "the pod names its node, whose kubelet might then refuse it",
            );
        }
        let mut by_key: HashMap<&str, Vec<(usize, &Json)>> = HashMap::new();
        for (index, term) in terms.iter().enumerate() {
            for requirement in term.get("matchExpressions").items() {
                by_key
                    .entry(requirement.get("key").text())
                    .or_default()
                    .push((index, requirement));
            }
        }
        let mut ruled_out = HashSet::new();
        for (key, value) in pod.get("nodeSelector").members() {
            let label = KeyPath::in_pod(&["nodeSelector", key]);
            if has_node {
                self.report(
                    [label, KeyPath::in_pod(&["nodeName"])],
                    "the pod names its node, whose kubelet might then refuse it",
                );
                continue;
            }
            // One node must meet the whole selector and one of the terms.
            let on_key = by_key.get(key.as_str()).into_iter().flatten();
            let failing = on_key.filter(|(term, requirement)| {
                !ruled_out.contains(term) && !allows(requirement, value)
            });
            let failing: HashSet<usize> = failing.map(|(term, _)| *term).collect();
            if has_terms && ruled_out.len() + failing.len() == terms.len() {
                self.report(
                    [label, KeyPath::in_pod(&REQUIRED[..2])],
                    "no node could meet both the node selector and the required affinity",
                );
            } else {
                ruled_out.extend(failing);
            }
        }
    }
}

/// Whether a node whose label has this value meets a requirement on that label.
fn allows(requirement: &Json, value: &Json) -> bool {
    let number = |text: &Json| text.text().parse::<i64>().ok();
    let values = requirement.get("values").items();
    let numbers = || number(value).zip(values.first().and_then(number));
    match requirement.get("operator").text() {
        "In" => values.contains(value),
        "NotIn" => !values.contains(value),
        "DoesNotExist" => false,
        "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
        "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
        _ => true,
    }
}
