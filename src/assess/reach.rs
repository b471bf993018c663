//! Which workloads the API server sends to the webhook at all. Their kind plays no part, since the leader registers
//! every kind that a policy names.

use crate::admission::Phase;
use crate::json::Json;
use crate::k8s::fragment;
use crate::k8s::selector::Selector;
use crate::model::Workload;
use crate::model::facts::{Facts, NAMESPACE_NAME_LABEL};
use crate::object;

/// The chart's own entries. There are none if fitout is not installed yet, or we may not look.
pub struct Reach(Vec<Webhook>);

struct Webhook {
    namespaces: Selector,
    objects: Selector,
}

impl Webhook {
    fn new(entry: &Json) -> Webhook {
        Webhook {
            namespaces: fragment::decode(entry.get("namespaceSelector")).unwrap_or_default(),
            objects: fragment::decode(entry.get("objectSelector")).unwrap_or_default(),
        }
    }

    /// `None` unless the selector is on the name alone, as the chart's is.
    fn selects_by_name(&self, namespace: &str) -> Option<bool> {
        let mut keys = self.namespaces.keys();
        keys.all(|key| key == NAMESPACE_NAME_LABEL).then(|| {
            self.namespaces
                .matches(&object! {NAMESPACE_NAME_LABEL => namespace})
        })
    }

    fn selects_namespace(&self, facts: &Facts) -> bool {
        self.selects_by_name(facts.namespace)
            .unwrap_or_else(|| self.namespaces.matches(&facts.namespace_labels()))
    }
}

impl Reach {
    pub const CONFIGURATIONS: &str =
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

    pub fn of<'a>(configurations: impl IntoIterator<Item = &'a Json>) -> Reach {
        let name = Phase::Mutate.webhook_name();
        let entries = configurations
            .into_iter()
            .map(|configuration| configuration.get("webhooks").named(&name));
        Reach(
            entries
                .filter(|entry| entry.is_set())
                .map(Webhook::new)
                .collect(),
        )
    }

    pub fn of_entry(entry: &Json) -> Reach {
        Reach(vec![Webhook::new(entry)])
    }

    pub fn includes(&self, workload: &Workload, facts: &Facts) -> bool {
        if self.0.is_empty() {
            return facts.namespace != "kube-system";
        }
        self.0.iter().any(|webhook| {
            webhook.objects.matches(workload.labels()) && webhook.selects_namespace(facts)
        })
    }

    /// Whether a namespace is out of reach whatever its other labels are.
    pub fn excludes_by_name(&self, namespace: &str) -> bool {
        let excludes = |webhook: &Webhook| webhook.selects_by_name(namespace) == Some(false);
        !self.0.is_empty() && self.0.iter().all(excludes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    #[test]
    fn only_selected_namespaces_are_in_reach() {
        let configuration = r#"{"webhooks": [{"name": "mutate.fitout.dev",
            "namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["ops"]}]}}]}"#;
        let reach = Reach::of([&configuration.parse().unwrap()]);
        let includes = |namespace| {
            let workload = Workload::stored(Kind::JOB, &Json::Null);
            Facts::decide(
                &crate::model::facts::NoCluster(Default::default()),
                namespace,
                |facts| reach.includes(&workload, facts),
            )
            .unwrap()
        };
        assert!(includes("shop") && !reach.excludes_by_name("shop"));
        assert!(!includes("ops") && reach.excludes_by_name("ops"));
    }
}
