//! The real chart on a control plane without nodes. Replicas are local processes with its arguments and its rights.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use support::chart::chart;
use support::{Client, ControlPlane, Process, eventually, fitout, wait_until};

pub const NAMESPACE: &str = "fitout";
pub const POLICIES: &str = "/apis/fitout.dev/v1alpha1/clusterworkloadpolicies";
pub const SECRET: &str = "/api/v1/namespaces/fitout/secrets/fitout-tls";
pub const CONFIGURATIONS: [&str; 2] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/zzz-fitout",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/zzz-fitout",
];

pub struct Install {
    pub plane: ControlPlane,
    pub kubeconfig: PathBuf,
}

pub struct Replica {
    pub process: Process,
    pub address: SocketAddr,
    pub admin: Client,
}

impl Install {
    pub fn new(helm_flags: &[&str]) -> Install {
        // A call to the chart's Service then fails for want of endpoints, and never dials its made-up address.
        let plane = ControlPlane::start(&["--enable-aggregator-routing"]);
        plane
            .helm(
                &[
                    &[
                        "install",
                        "fitout",
                        &chart(),
                        "-n",
                        NAMESPACE,
                        "--create-namespace",
                    ],
                    helm_flags,
                ]
                .concat(),
            )
            .ok();
        let kubeconfig = plane.kubeconfig_of(NAMESPACE, "fitout");
        let path = kubeconfig.to_string_lossy();
        plane
            .kubectl(&[
                "config",
                "--kubeconfig",
                &path,
                "set-context",
                "--current",
                "--namespace",
                NAMESPACE,
            ])
            .ok();
        Install { plane, kubeconfig }
    }

    /// Starts the processes together, and does not wait for them to be ready.
    pub fn spawn<const N: usize>(&self) -> [Replica; N] {
        let deployment = self
            .plane
            .api
            .get("/apis/apps/v1/namespaces/fitout/deployments/fitout")
            .json();
        let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
            .as_array()
            .expect("arguments");
        let args = args
            .iter()
            .filter_map(Value::as_str)
            .filter(|arg| !arg.contains("listen=") && !arg.contains("-delay="));
        let mut command = fitout();
        command.env("KUBECONFIG", &self.kubeconfig).args(args);
        command.args([
            "--listen=127.0.0.1:0",
            "--admin-listen=127.0.0.1:0",
            "--tls-name=127.0.0.1",
            "--shutdown-delay=0s",
        ]);
        [(); N]
            .map(|()| Process::spawn(&mut command))
            .map(|process| {
                let [address, admin] = ["https://", "http://"].map(|scheme| {
                    eventually("fitout to listen", || {
                        let log = process.log();
                        let lines = log
                            .lines()
                            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
                        let found = lines
                            .filter_map(|line| {
                                line["url"].as_str()?.strip_prefix(scheme)?.parse().ok()
                            })
                            .next();
                        found.ok_or(log)
                    })
                });
                Replica {
                    process,
                    address,
                    admin: Client::http(admin),
                }
            })
    }

    pub fn start<const N: usize>(&self) -> [Replica; N] {
        let replicas = self.spawn();
        replicas.iter().for_each(Replica::wait_until_ready);
        replicas
    }

    /// Points the chart's webhooks at a replica, since no Service works here.
    pub fn route_to(&self, replica: &Replica) {
        for path in CONFIGURATIONS {
            wait_until("the webhooks to be repointed", || {
                let mut configuration = self.plane.api.get(path).json();
                for webhook in configuration["webhooks"].as_array_mut().expect("webhooks") {
                    let endpoint = if path.contains("mutating") {
                        "mutate"
                    } else {
                        "validate"
                    };
                    webhook["clientConfig"]["service"] = Value::Null;
                    webhook["clientConfig"]["url"] =
                        json!(format!("https://{}/{endpoint}", replica.address));
                    webhook["timeoutSeconds"] = json!(30);
                }
                self.plane.api.put(path, &configuration).is_success()
            });
        }
    }

    /// Removes the webhook that checks policies.
    pub fn let_any_policy_in(&self) {
        let patch = json!({"webhooks": [{"name": "policies.fitout.dev", "$patch": "delete"}]});
        let strategic = "application/strategic-merge-patch+json";
        self.plane
            .api
            .send("PATCH", CONFIGURATIONS[1], strategic, patch.to_string())
            .json();
    }

    pub fn status(&self, policy: &str) -> Value {
        self.plane.api.get(&format!("{POLICIES}/{policy}")).json()["status"].take()
    }

    /// Waits until a cluster policy's condition has this reason, and this in its message.
    #[track_caller]
    pub fn wait_for_reason(&self, policy: &str, reason: &str, message: &str) {
        eventually(&format!("{policy} to be {reason}"), || {
            let stored = self.plane.api.get(&format!("{POLICIES}/{policy}")).json();
            let ready = &stored["status"]["conditions"][0];
            let is_said = ready["message"]
                .as_str()
                .is_some_and(|text| text.contains(message));
            let is_current = ready["observedGeneration"] == stored["metadata"]["generation"];
            (is_current && is_said && ready["reason"] == reason)
                .then_some(())
                .ok_or(ready.clone())
        });
    }

    /// Applies a cluster policy, and waits until it is in force.
    #[track_caller]
    pub fn enforce(&self, name: &str, spec: Value) {
        let policy = support::rules::policy(name, spec);
        self.plane.kubectl_with(&["apply", "-f", "-"], policy).ok();
        self.wait_for_reason(name, "InForce", "");
    }

    /// The different values of `caBundle` among our webhooks.
    pub fn bundles(&self) -> Vec<String> {
        let configurations = CONFIGURATIONS.map(|path| self.plane.api.get(path).json());
        let webhooks = configurations
            .iter()
            .flat_map(|found| found["webhooks"].as_array().expect("webhooks"));
        let bundles = webhooks.map(|webhook| decoded(&webhook["clientConfig"]["caBundle"]));
        Vec::from_iter(bundles.collect::<BTreeSet<_>>())
    }

    /// One key of the certificate Secret; empty if either is missing.
    pub fn secret(&self, key: &str) -> String {
        let secret: Value = serde_json::from_str(&self.plane.api.get(SECRET).body).expect("JSON");
        decoded(&secret["data"][key])
    }
}

fn decoded(value: &Value) -> String {
    String::from_utf8_lossy(
        &BASE64_STANDARD
            .decode(value.as_str().unwrap_or_default())
            .expect("base64"),
    )
    .into()
}

impl Replica {
    pub fn wait_until_ready(&self) {
        eventually("fitout to be ready", || {
            let response = self.admin.get("/readyz");
            response
                .is_success()
                .then_some(())
                .ok_or_else(|| response.body + &self.process.log())
        });
    }

    pub fn has_metric(&self, line: &str) -> bool {
        self.admin
            .get("/metrics")
            .body
            .lines()
            .any(|found| found == line)
    }

    pub fn leads(&self) -> bool {
        self.has_metric("fitout_leader 1")
    }

    /// Whether a new connection verifies against this bundle.
    pub fn verifies_against(&self, bundle: &str) -> bool {
        Client::https(self.address, bundle)
            .try_send("GET", "/", "text/plain", "")
            .is_ok()
    }
}
