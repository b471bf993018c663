//! The real chart on a control plane without nodes. Replicas are local processes with its arguments and its rights.

use std::net::SocketAddr;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use support::chart::chart;
use support::{Client, ControlPlane, Process, eventually, fitout, wait_until};

pub const NAMESPACE: &str = "fitout";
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
        let plane = ControlPlane::start(&[]);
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

    /// The `caBundle` of each of our webhooks.
    pub fn bundles(&self) -> Vec<String> {
        let configurations = CONFIGURATIONS.map(|path| self.plane.api.get(path).json());
        let webhooks = configurations
            .iter()
            .flat_map(|found| found["webhooks"].as_array().expect("webhooks"));
        webhooks
            .map(|webhook| decoded(&webhook["clientConfig"]["caBundle"]))
            .collect()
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
