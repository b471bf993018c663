//! Which workloads the API server sends to the webhook at all.

use crate::json::Json;
use crate::k8s::fragment;
use crate::k8s::selector::Selector;
use crate::model::facts::{Facts, NAMESPACE_NAME_LABEL};
use crate::model::{Kind, Workload};
use crate::object;

const WEBHOOK: &str = "mutate.fitout.dev";

/// The registered webhooks. There are none if fitout is not installed yet, or we may not look.
pub struct Reach(Vec<Webhook>);

struct Webhook {
    kinds: Vec<Kind>,
    namespaces: Selector,
    objects: Selector,
}

impl Webhook {
    /// A selector on the name alone, as the chart's is, takes no read of the namespace.
    fn selects_namespace(&self, facts: &Facts) -> bool {
        if self
            .namespaces
            .keys()
            .all(|key| key == NAMESPACE_NAME_LABEL)
        {
            self.namespaces
                .matches(&object! {NAMESPACE_NAME_LABEL => facts.namespace})
        } else {
            self.namespaces.matches(&facts.namespace_labels())
        }
    }
    fn new(webhook: &Json) -> Webhook {
        let resources = || {
            webhook
                .get("rules")
                .items()
                .iter()
                .flat_map(|rule| rule.get("resources").items())
        };
        let is_listed = |kind: &Kind| {
            resources().any(|resource| [kind.plural(), "*", "*/*"].contains(&resource.text()))
        };
        Webhook {
            kinds: Kind::ALL.into_iter().filter(is_listed).collect(),
            namespaces: fragment::decode(webhook.get("namespaceSelector")).unwrap_or_default(),
            objects: fragment::decode(webhook.get("objectSelector")).unwrap_or_default(),
        }
    }
}

impl Reach {
    pub const CONFIGURATIONS: &str =
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

    pub fn of<'a>(configurations: impl IntoIterator<Item = &'a Json>) -> Reach {
        let webhooks = configurations
            .into_iter()
            .flat_map(|configuration| configuration.get("webhooks").items());
        Reach(
            webhooks
                .filter(|webhook| webhook.name() == WEBHOOK)
                .map(Webhook::new)
                .collect(),
        )
    }

    pub fn includes(&self, workload: &Workload, facts: &Facts) -> bool {
        if self.0.is_empty() {
            return facts.namespace != "kube-system";
        }
        self.0.iter().any(|webhook| {
            webhook.kinds.contains(&workload.kind)
                && webhook.objects.matches(workload.labels())
                && webhook.selects_namespace(facts)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_registered_kinds_in_selected_namespaces_are_in_reach() {
        let configuration = r#"{"webhooks": [{"name": "mutate.fitout.dev", "rules": [{"resources": ["deployments"]}],
            "namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["ops"]}]}}]}"#;
        let reach = Reach::of([&configuration.parse().unwrap()]);
        let includes = |kind, namespace| {
            let workload = Workload::stored(kind, &Json::Null);
            Facts::decide(
                &crate::model::facts::NoCluster(Default::default()),
                namespace,
                |facts| reach.includes(&workload, facts),
            )
            .unwrap()
        };
        assert!(includes(Kind::DEPLOYMENT, "shop"));
        assert!(!includes(Kind::DEPLOYMENT, "ops") && !includes(Kind::JOB, "shop"));
    }
}
