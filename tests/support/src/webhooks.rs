//! Registering a local fitout with the API server.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::control_plane::unique;
use super::{ControlPlane, Fitout, collection, wait_until};

const CONFIGURATIONS: [(&str, &str); 2] = [
    ("MutatingWebhookConfiguration", "mutate"),
    ("ValidatingWebhookConfiguration", "validate"),
];

/// Both webhooks. Dropping it removes them, and waits until the API server has noticed.
#[must_use = "dropping it removes the webhooks"]
pub struct Registration<'a> {
    plane: &'a ControlPlane,
    name: String,
}

impl ControlPlane {
    /// Sends every kind of workload in these namespaces to `fitout`, from the moment this returns.
    pub fn register(&self, fitout: &Fitout, namespaces: &[&str]) -> Registration<'_> {
        let registration = Registration {
            plane: self,
            name: unique("zz-fitout"),
        };
        let webhook = |name: String, path: &str, rules: Value, (selector, value): (&str, Value)| {
            json!({
                "name": name,
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {
                    "url": format!("https://{}/{path}", fitout.webhook.address),
                    "caBundle": BASE64_STANDARD.encode(&fitout.authority),
                },
                "rules": rules,
                selector: value,
            })
        };
        let chosen =
            json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces});
        for (kind, path) in CONFIGURATIONS {
            let workloads = json!([
                rule("apps", &["deployments", "statefulsets", "daemonsets"]),
                rule("batch", &["jobs", "cronjobs"]),
            ]);
            let canary = registration.canary(path);
            let in_namespaces = ("namespaceSelector", json!({"matchExpressions": [chosen]}));
            let labelled = ("objectSelector", json!({"matchLabels": {"canary": canary}}));
            let mut configuration = configuration(kind);
            configuration["metadata"] = json!({"name": registration.name});
            configuration["webhooks"] = json!([
                webhook(format!("{path}.fitout.dev"), path, workloads, in_namespaces),
                webhook(
                    canary,
                    "no-such-route",
                    json!([rule("", &["namespaces"])]),
                    labelled
                ),
            ]);
            self.create("", &configuration).json();
        }
        for (_, path) in CONFIGURATIONS {
            wait_until("the webhook to be called", || registration.is_called(path));
        }
        registration
    }
}

impl Registration<'_> {
    /// A second webhook in each configuration, which fails by name. It shows that the API server has
    /// loaded the configuration, whatever the policies are and without a review in fitout's log.
    fn canary(&self, path: &str) -> String {
        format!("{path}.{}.canary", self.name)
    }

    fn is_called(&self, path: &str) -> bool {
        let canary = self.canary(path);
        let metadata = json!({"name": "canary", "labels": {"canary": canary}});
        let response = self.plane.dry_run(
            "",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        );
        !response.is_success() && response.body.contains(&canary)
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for (kind, path) in CONFIGURATIONS {
            self.plane
                .api
                .delete(&format!(
                    "{}/{}",
                    collection("", &configuration(kind)),
                    self.name
                ))
                .json();
            wait_until("the webhook to be removed", || !self.is_called(path));
        }
    }
}

fn configuration(kind: &str) -> Value {
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind})
}

fn rule(group: &str, resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": resources})
}
