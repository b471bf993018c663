//! Which workloads the API server sends to the webhook at all.

use crate::json::Json;
use crate::k8s::fragment;
use crate::k8s::selector::Selector;
use crate::model::Kind;

const WEBHOOK: &str = "mutate.fitout.dev";

/// Empty if fitout is not installed yet, or we may not look.
pub struct Reach(Vec<Webhook>);

struct Webhook {
    kinds: Vec<Kind>,
    namespaces: Selector,
    objects: Selector,
}

impl Webhook {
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

    pub fn includes(
        &self,
        kind: Kind,
        labels: &Json,
        namespace: &str,
        namespace_labels: &Json,
    ) -> bool {
        if self.0.is_empty() {
            return namespace != "kube-system";
        }
        self.0.iter().any(|webhook| {
            webhook.kinds.contains(&kind)
                && webhook.namespaces.matches(namespace_labels)
                && webhook.objects.matches(labels)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::NULL;
    use crate::object;

    #[test]
    fn only_registered_kinds_in_selected_namespaces_are_in_reach() {
        let configuration = r#"{"webhooks": [{"name": "mutate.fitout.dev", "rules": [{"resources": ["deployments"]}],
            "namespaceSelector": {"matchExpressions": [{"key": "name", "operator": "NotIn", "values": ["ops"]}]}}]}"#;
        let reach = Reach::of([&configuration.parse().unwrap()]);
        let includes = |kind, namespace| {
            reach.includes(kind, &NULL, namespace, &object! {"name" => namespace})
        };
        assert!(includes(Kind::Deployment, "shop"));
        assert!(!includes(Kind::Deployment, "ops") && !includes(Kind::Job, "shop"));
    }
}
