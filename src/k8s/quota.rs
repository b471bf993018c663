//! ResourceQuotas: which pods one counts, and what it charges them.

use super::resources::{Bound, SizedPod, nanos};
use crate::json::Json;

/// One line of a quota that limits pods.
pub struct Allowance<'a> {
    /// The line's key, such as `requests.cpu`.
    pub key: &'a str,
    /// What is charged; `None` for the number of pods.
    pub charged: Option<(Bound, &'a str)>,
    pub hard: i128,
    pub used: i128,
}

pub fn allowances(quota: &Json) -> impl Iterator<Item = Allowance<'_>> {
    quota
        .at(&["spec", "hard"])
        .members()
        .iter()
        .filter_map(|(key, hard)| {
            let charged = match (key.as_str(), key.split_once('.')) {
                ("pods" | "count/pods", _) => None,
                (_, Some(("requests", name))) => Some((Bound::Request, name)),
                (_, Some(("limits", name))) => Some((Bound::Limit, name)),
                (name @ ("cpu" | "memory" | "ephemeral-storage"), _) => {
                    Some((Bound::Request, name))
                }
                (name, _) if name.starts_with("hugepages-") => Some((Bound::Request, name)),
                _ => return None,
            };
            let used = nanos(quota.at(&["status", "used", key])).unwrap_or_default();
            Some(Allowance {
                key,
                charged,
                hard: nanos(hard)?,
                used,
            })
        })
}

impl Allowance<'_> {
    /// The amount that every container of this pod must have, if the line demands one.
    pub fn demand(&self, pod: SizedPod) -> Option<(Bound, &str)> {
        self.charged.filter(|(_, name)| {
            matches!(*name, "cpu" | "memory") && pod.spec.get("resources").is_empty()
        })
    }

    pub fn cost(&self, pod: SizedPod) -> i128 {
        const ONE_POD: i128 = 1_000_000_000;
        self.charged.map_or(ONE_POD, |(bound, name)| {
            pod.total(bound, name).unwrap_or_default()
        })
    }
}

/// Whether the quota's scopes take in this pod.
pub fn counts(quota: &Json, pod: SizedPod) -> bool {
    let class = pod.spec.get("priorityClassName");
    let holds = |scope: &str, operator: &str, values: &[Json]| match (scope, operator) {
        ("Terminating", _) => pod.spec.get("activeDeadlineSeconds").is_set(),
        ("NotTerminating", _) => pod.spec.get("activeDeadlineSeconds").is_null(),
        ("BestEffort", _) => pod.is_best_effort(),
        ("NotBestEffort", _) => !pod.is_best_effort(),
        ("PriorityClass", "In") => values.contains(class),
        ("PriorityClass", "NotIn") => !values.contains(class),
        ("PriorityClass", "DoesNotExist") => class.is_zero(),
        ("PriorityClass", _) => !class.is_zero(),
        _ => false,
    };
    let spec = quota.get("spec");
    let mut terms = spec
        .at(&["scopeSelector", "matchExpressions"])
        .items()
        .iter();
    spec.get("scopes")
        .items()
        .iter()
        .all(|scope| holds(scope.text(), "Exists", &[]))
        && terms.all(|term| {
            holds(
                term.get("scopeName").text(),
                term.get("operator").text(),
                term.get("values").items(),
            )
        })
}
