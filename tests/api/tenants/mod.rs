//! One tenant cannot hurt another (promise 10).

mod dead_watch;
mod stored;
mod turns;

use serde_json::{Value, json};
use support::{ControlPlane, Fitout};

const POLICY: &str = "/apis/fitout.dev/v1alpha1/clusterworkloadpolicies/platform";

/// A control plane with one cluster policy, and no fitout yet.
fn plane_with(spec: Value) -> ControlPlane {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let policy = json!({
        "apiVersion": "fitout.dev/v1alpha1",
        "kind": "ClusterWorkloadPolicy",
        "metadata": {"name": "platform"},
        "spec": spec,
    });
    plane.create("", &policy).json();
    plane
}

/// The value of a series; `None` if there is no such.
fn metric(fitout: &Fitout, series: &str) -> Option<u64> {
    let metrics = fitout.admin.get("/metrics").body;
    let mut values = metrics.lines().filter_map(|line| line.strip_prefix(series));
    values.next()?.trim().parse().ok()
}
