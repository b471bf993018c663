//! The counts in each policy's status and in the metrics.

use super::*;

#[test]
fn each_policy_counts_the_workloads_that_wait_for_it_or_break_it() {
    // One of its own: every fitout on a control plane would write these statuses.
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let namespace = &plane.namespace();
    let apply = |name: &str, spec: Value| {
        let metadata = json!({"name": name});
        let policy = json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": metadata, "spec": spec});
        plane.kubectl_with(&["apply", "-f", "-"], policy).ok();
    };
    let expect = |name: &str, counts: [u32; 2]| {
        support::eventually(&format!("{name} to count {counts:?}"), || {
            let status = &plane
                .api
                .get(&format!(
                    "/apis/fitout.dev/v1alpha1/clusterworkloadpolicies/{name}"
                ))
                .json()["status"];
            if status["waiting"] == counts[0] && status["violating"] == counts[1] {
                Ok(())
            } else {
                Err(status.clone())
            }
        });
    };
    let region = |value: &str| json!({"defaults": {"template": {"metadata": {"labels": {"region": value}}}}});
    apply(
        "security",
        json!({"defaults": {"security": {"runAsUser": 1000}}}),
    );
    apply("region", region("eu"));
    let fitout = Fitout::in_cluster(&plane.kubeconfig, &["--restart-on-change"]);
    let _webhooks = plane.register(&fitout, &[namespace]);
    plane
        .create("kube-system", &support::deployment("out-of-reach"))
        .json();
    // More than one page.
    for index in 0..105 {
        let mut object = support::deployment(&format!("web-{index}"));
        object["metadata"]["labels"] = if index < 5 {
            json!({"tier": "old"})
        } else {
            json!({"team": "shop"})
        };
        plane.create(namespace, &object).json();
    }

    apply("region", region("us"));
    // A namespaced policy that is broken must not count against its namesake.
    let namesake = json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "WorkloadPolicy", "metadata": {"name": "lenient"},
        "spec": {"mode": "Warn", "rules": {"require": {"labels": ["absent"]}}}});
    plane.create(namespace, &namesake).json();
    apply(
        "lenient",
        json!({"rules": {"reservedContainerNames": ["unused"]}}),
    );
    apply(
        "teams",
        json!({"mode": "Warn", "rules": {"require": {"labels": ["team", "team-lead"]}}}),
    );
    apply(
        "owners",
        json!({"rules": {"require": {"labels": ["team"]}}}),
    );
    apply(
        "reload",
        json!({"match": {"selector": {"matchLabels": {"tier": "old"}}}, "defaults": {"restartOnChange": {}}}),
    );
    for (name, counts) in [
        ("region", [105, 0]),
        ("teams", [0, 105]),
        ("owners", [0, 5]),
        ("reload", [5, 0]),
        ("security", [0, 0]),
        ("lenient", [0, 0]),
    ] {
        expect(name, counts);
    }
    let metrics = fitout.admin.get("/metrics").body;
    assert!(
        metrics.lines().any(|line| line.contains("waiting")
            && line.contains("region")
            && line.ends_with(" 105")),
        "{metrics}"
    );

    plane
        .kubectl(&["-n", namespace, "rollout", "restart", "deployment/web-0"])
        .ok();
    expect("region", [104, 0]);
    expect("reload", [4, 0]);
}
