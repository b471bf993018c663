//! What Kubernetes' own controllers and scheduler make of filled workloads. The tests stand in for the kubelets.

mod autoscaling;
mod spreading;

use serde_json::{Value, json};
use support::{Clients, LiveSite, Process, eventually};

/// A site whose Deployments get pods.
struct PodSite {
    _components: Vec<Process>,
    site: LiveSite,
}

impl PodSite {
    /// Starts these programs of the control plane, each with its flags.
    fn start(components: &[(&str, &[&str])]) -> PodSite {
        let site = LiveSite::start(&[]);
        let start = |(name, flags): &(&str, &[&str])| {
            let mut command = Clients::command(&site, name);
            command.args([
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=1000",
            ]);
            Process::spawn(
                command
                    .args(*flags)
                    .arg("--kubeconfig")
                    .arg(&site.kubeconfig),
            )
        };
        PodSite {
            _components: components.iter().map(start).collect(),
            site,
        }
    }

    fn pods_path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods", self.namespace)
    }

    fn deployment_path(&self, name: &str) -> String {
        format!(
            "/apis/apps/v1/namespaces/{}/deployments/{name}",
            self.namespace
        )
    }

    /// Starts and ends pods, as kubelets would, until a Deployment has rolled out. Returns its pods.
    fn roll_out(&self, name: &str) -> Vec<Value> {
        eventually(&format!("{name} to roll out"), || {
            let deployment = self.api.get(&self.deployment_path(name)).json();
            let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
            let mut pods = self.api.get(&self.pods_path()).json()["items"]
                .as_array()
                .expect("a list")
                .clone();
            pods.retain(|pod| name_of(pod).starts_with(&format!("{name}-")));
            pods.iter()
                .filter(|pod| pod["spec"]["nodeName"].is_string())
                .for_each(|pod| self.tend(pod));
            let is_done = status["observedGeneration"] == deployment["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "readyReplicas"]
                    .iter()
                    .all(|count| status[count] == *wanted)
                && *wanted == pods.len();
            is_done.then_some(pods).ok_or(status.clone())
        })
    }

    fn tend(&self, pod: &Value) {
        let path = format!("{}/{}", self.pods_path(), name_of(pod));
        if pod["metadata"]["deletionTimestamp"].is_string() {
            self.api.delete(&format!("{path}?gracePeriodSeconds=0"));
        } else if pod["status"]["phase"] == "Pending" {
            // The autoscaler disregards a pod that has only just started.
            let (start, ready) = ("2020-01-01T00:00:00Z", "2020-01-01T00:01:00Z");
            let conditions =
                json!([{"type": "Ready", "status": "True", "lastTransitionTime": ready}]);
            let status = json!({"phase": "Running", "startTime": start, "conditions": conditions});
            self.api
                .patch(&format!("{path}/status"), &json!({"status": status}));
        }
    }
}

impl std::ops::Deref for PodSite {
    type Target = LiveSite;

    fn deref(&self) -> &LiveSite {
        &self.site
    }
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().expect("a name")
}
