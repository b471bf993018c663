//! The autoscaler divides a pod's use by its requests, and gives up if one container has none.

use serde_json::{Value, json};
use support::{eventually, wait_until};

use super::{PodSite, name_of};

const METRICS: &str = "/apis/metrics.k8s.io/v1beta1";

impl PodSite {
    /// A custom resource stands in for metrics-server, at the path that the autoscaler reads.
    fn serve_metrics(&self) {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "pods.metrics.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved, a test"}},
            "spec": {
                "group": "metrics.k8s.io",
                "scope": "Namespaced",
                "names": {"kind": "PodMetrics", "plural": "pods"},
                "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
            },
        });
        self.create("", &definition).json();
        wait_until("the metrics API", || {
            self.api.get(&format!("{METRICS}/pods")).is_success()
        });
    }

    /// Runs one busy pod under an autoscaler, and returns the names of its containers.
    fn autoscale(&self, name: &str, sidecars: &[Value]) -> Vec<Value> {
        let app = json!({"name": "app", "image": "example.com/app:1", "resources": {"requests": {"cpu": "250m"}}});
        let mut workload = support::deployment(name);
        workload["spec"]["template"]["spec"] =
            json!({"nodeName": "node", "containers": ([&[app], sidecars].concat())});
        self.create(&self.namespace, &workload).json();
        let pod = self.roll_out(name).remove(0);

        let containers = ["initContainers", "containers"].map(|list| pod["spec"][list].as_array());
        let names = Vec::from_iter(
            containers
                .into_iter()
                .flatten()
                .flatten()
                .map(|container| container["name"].clone()),
        );
        let usage = |name| json!({"name": name, "usage": {"cpu": "1"}});
        let metrics = json!({
            "apiVersion": "metrics.k8s.io/v1beta1",
            "kind": "PodMetrics",
            "metadata": {"name": name_of(&pod), "labels": {"app": name}},
            "timestamp": jiff::Timestamp::now().to_string(),
            "window": "30s",
            "containers": Vec::from_iter(names.iter().map(usage)),
        });
        self.api
            .post(
                &format!("{METRICS}/namespaces/{}/pods", self.namespace),
                &metrics,
            )
            .json();
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
        let autoscaler = json!({
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name},
            "spec": {"scaleTargetRef": target, "maxReplicas": 3},
        });
        self.create(&self.namespace, &autoscaler).json();
        names
    }

    fn replicas(&self, name: &str) -> Value {
        self.api.get(&self.deployment_path(name)).json()["spec"]["replicas"].take()
    }
}

#[test]
fn the_autoscaler_scales_a_workload_whose_sidecars_name_no_request() {
    let flags = [
        "--controllers=deployment,replicaset,horizontalpodautoscaling",
        "--horizontal-pod-autoscaler-sync-period=1s",
    ];
    let site = PodSite::start(&[("kube-controller-manager", &flags)]);
    site.serve_metrics();

    site.autoscale(
        "control",
        &[json!({"name": "own", "image": "example.com/shipper:1"})],
    );
    let path = format!(
        "/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers/control",
        site.namespace
    );
    eventually(
        "the autoscaler to give up on an author's own sidecar",
        || {
            let status = site.api.get(&path).json()["status"].to_string();
            status
                .contains("missing request for cpu in container own")
                .then_some(())
                .ok_or(status)
        },
    );
    assert_eq!(site.replicas("control"), 1);

    let sidecars = "[{name: shipper, image: 'example.com/shipper:1'}, {name: mesh, image: 'example.com/mesh:1', restartPolicy: Always}]";
    site.set_policy(
        "platform",
        &format!("{{defaults: {{sidecars: {sidecars}}}}}"),
    );
    assert_eq!(site.autoscale("web", &[]), ["mesh", "app", "shipper"]);
    wait_until("the autoscaler to add pods", || site.replicas("web") == 3);
}
