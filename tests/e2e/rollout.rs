//! Day two with real pods: a sidecar upgrade is planned, rolled out and halted by a bad image; then fitout leaves.

use serde_json::{Value, json};
use support::Output;

use crate::cluster::{Cluster, Namespace, busybox};

const WORKLOADS: [(&str, &str); 3] = [
    ("Deployment", "api"),
    ("Deployment", "web"),
    ("StatefulSet", "db"),
];

fn sleeper(name: &str, image: &str) -> Value {
    json!({"name": name, "image": image, "imagePullPolicy": "Never", "command": ["sleep", "3600"]})
}

fn policy(image: &str, version: &str) -> Value {
    let mut sidecar = sleeper("shipper", image);
    sidecar["env"] = json!([{"name": "VERSION", "value": version}]);
    json!({
        "apiVersion": "fitout.dev/v1alpha1",
        "kind": "ClusterWorkloadPolicy",
        "metadata": {"name": "platform"},
        "spec": {"defaults": {"security": {}, "sidecars": [sidecar]}},
    })
}

struct Shop {
    cluster: &'static Cluster,
    namespace: Namespace,
}

impl Shop {
    fn kubectl(&self, args: &[&str], input: impl ToString) -> Output {
        self.cluster
            .kubectl_with(&[&["-n", &*self.namespace], args].concat(), input)
            .ok()
    }

    fn fitout(&self, args: &[&str]) -> Output {
        self.cluster
            .fitout(&[args, &["-n", &self.namespace]].concat())
    }

    /// Applies the policy, and waits until every replica is likely to have it.
    fn enforce(&self, policy: &Value) {
        self.kubectl(&["apply", "-f", "-"], policy);
        let wanted = &policy["spec"]["defaults"]["sidecars"][0]["env"];
        let is_in_force = || {
            let probe = self.kubectl(
                &["create", "--dry-run=server", "-o=json", "-f", "-"],
                support::deployment("probe"),
            );
            probe.json()["spec"]["template"]["spec"]["containers"][1]["env"] == *wanted
        };
        support::wait_until("the policy to be in force", || {
            (0..4).all(|_| is_in_force())
        });
    }

    fn settle(&self) {
        for (kind, name) in WORKLOADS {
            self.kubectl(
                &[
                    "rollout",
                    "status",
                    &format!("{kind}/{name}"),
                    "--timeout=2m",
                ],
                "",
            );
        }
    }

    /// The pods that are not on their way out, by name.
    fn pods(&self) -> Vec<Value> {
        let mut pods = self.kubectl(&["get", "pods", "-o=json"], "").json()["items"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        pods
    }

    fn uids(&self) -> Vec<Value> {
        self.pods()
            .iter()
            .map(|pod| pod["metadata"]["uid"].clone())
            .collect()
    }

    /// What the sidecar of each running pod says its version is.
    fn running_versions(&self) -> String {
        let version = |pod: &Value| {
            let name = pod["metadata"]["name"].as_str().unwrap_or_default();
            self.kubectl(
                &[
                    "exec",
                    name,
                    "-c",
                    "shipper",
                    "--",
                    "sh",
                    "-c",
                    "printf $VERSION",
                ],
                "",
            )
            .stdout
        };
        self.pods()
            .iter()
            .filter(|pod| pod["status"]["phase"] == "Running")
            .map(version)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn a_sidecar_upgrade_is_planned_rolled_out_and_halted_by_a_bad_image_and_ejecting_keeps_the_pods() {
    let cluster = Cluster::get();
    let release = cluster.install(json!({}));
    let shop = Shop {
        cluster,
        namespace: cluster.namespace("rollout"),
    };
    shop.enforce(&policy(&busybox(), "1"));
    for (kind, name) in WORKLOADS {
        let mut workload = support::deployment(name);
        workload["kind"] = json!(kind);
        workload["spec"]["template"]["spec"] =
            json!({"containers": [sleeper("app", &busybox())], "terminationGracePeriodSeconds": 1});
        shop.kubectl(&["apply", "-f", "-"], workload);
    }
    shop.settle();
    let first_pods = shop.uids();

    let upgrade = policy(&busybox(), "2");
    let file = cluster.home.write("upgrade.json", upgrade.to_string());
    let plan = shop
        .fitout(&["plan", "--policy", file.to_str().unwrap()])
        .ok()
        .stdout;
    assert_eq!(
        plan.matches("+          value: \"2\"\n").count(),
        3,
        "{plan}"
    );
    shop.enforce(&upgrade);
    let everywhere = cluster.fitout(&["plan", "-A", "-o", "json"]).json();
    let planned = everywhere["workloads"].as_array().unwrap();
    assert_eq!(
        planned
            .iter()
            .filter(|entry| entry["namespace"] == *shop.namespace)
            .count(),
        3
    );
    assert!(
        planned
            .iter()
            .all(|entry| entry["namespace"] != crate::cluster::RELEASE),
        "{everywhere:#}"
    );
    assert_eq!(shop.uids(), first_pods);

    let rolled = shop
        .fitout(&["rollout", "--policy", "platform", "--yes"])
        .ok()
        .stdout;
    assert!(rolled.ends_with("3 workloads rolled out\n"), "{rolled}");
    assert_eq!(shop.running_versions(), "2 2 2");
    assert!(
        shop.fitout(&["plan"])
            .ok()
            .stdout
            .starts_with("3 workloads: 0 would change")
    );

    let good_pods = shop.uids();
    shop.enforce(&policy("localhost/no-such-image:3", "3"));
    for timeout in ["--timeout=10s", "--timeout=1s"] {
        let halted = shop
            .fitout(&["rollout", "--yes", timeout])
            .fails_with("stopped with 2 workloads untouched");
        assert!(
            halted.stdout.contains("/api: not healthy after"),
            "{halted:#?}"
        );
    }
    let now = shop.uids();
    assert!(
        now.len() == 4 && good_pods.iter().all(|uid| now.contains(uid)),
        "{:#?}",
        shop.pods()
    );

    shop.enforce(&upgrade);
    assert!(
        shop.fitout(&["rollout", "--yes"])
            .ok()
            .stdout
            .ends_with("1 workload rolled out\n")
    );
    assert_eq!(shop.running_versions(), "2 2 2");

    let (last_pods, ejected) = (shop.uids(), shop.fitout(&["eject"]).ok().stdout);
    drop(release);
    shop.kubectl(&["apply", "-f", "-"], ejected);
    shop.settle();
    assert_eq!(shop.uids(), last_pods);
}
