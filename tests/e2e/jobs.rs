//! Real pods: a CronJob with a sidecar, and a restart on a change of configuration.

use serde_json::{Value, json};
use support::{eventually, wait_until};

use crate::cluster::{Cluster, Namespace, RELEASE, busybox};

/// Returns once the policy is registered. A workload that names it has it read live, whichever replica answers.
fn apply_policy(namespace: &Namespace, spec: Value) -> Value {
    let metadata = json!({"name": "platform"});
    namespace.apply(json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "WorkloadPolicy", "metadata": metadata, "spec": spec}),
    );
    namespace
        .kubectl("wait wp/platform --for=condition=Ready --timeout=2m")
        .ok();
    json!({"fitout.dev/use": "platform"})
}

fn shell(name: &str, script: &str, volume: &str) -> Value {
    let mounts = json!([{"name": volume, "mountPath": format!("/{volume}")}]);
    json!({"name": name, "image": busybox(), "command": ["sh", "-c", script], "volumeMounts": mounts})
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn a_cron_job_with_a_sidecar_completes() {
    let _release = Cluster::get().install(json!({}));
    let namespace = &Cluster::get().namespace("jobs");
    let spec = json!({
        "match": {"kinds": ["CronJob", "Job"]},
        "defaults": {
            "security": {"profile": "Restricted", "runAsUser": 1000},
            "sidecars": [shell("shipper", "echo shipping > /shared/state; exec sleep 3600", "shared")],
            "volumes": [{"name": "shared", "emptyDir": {}}],
        },
        "rules": {"podSecurity": {"level": "restricted"}},
    });
    let annotations = apply_policy(namespace, spec);
    let work = shell(
        "work",
        "until [ -s /shared/state ]; do sleep 1; done; echo $(cat /shared/state) as $(id -u)",
        "shared",
    );
    let pod =
        json!({"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [work]});
    namespace.apply(json!({
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "report", "annotations": annotations},
        "spec": {"schedule": "* * * * *", "jobTemplate": {"spec": {"template": {"spec": pod}}}},
    }));

    let job = eventually("a scheduled Job to complete", || {
        namespace
            .items("jobs")
            .into_iter()
            .find(|job| job["status"]["completionTime"].is_string())
            .ok_or("none has")
    });
    let name = job["metadata"]["name"].as_str().unwrap();
    assert_eq!(
        namespace
            .kubectl(&format!("logs job/{name} -c work"))
            .ok()
            .stdout,
        "shipping as 1000\n"
    );
    let cron_job = &namespace.items("cronjobs")[0];
    assert_eq!(
        job["spec"]["template"]["spec"],
        cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    );
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn editing_a_mounted_config_map_restarts_the_pod_exactly_once() {
    let release = Cluster::get().install(json!({"restartOnChange": {"enabled": true}}));
    let namespace = &Cluster::get().namespace("restarts");
    let annotations = apply_policy(
        namespace,
        json!({"defaults": {"restartOnChange": {"minInterval": "0s"}}}),
    );
    let configure = |name: &str, greeting: &str| {
        namespace.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"greeting": greeting}}),
        );
    };
    let wait_for_greeting = |name: &str, greeting: &str| {
        wait_until(
            &format!("one pod of {name}, started with {greeting}"),
            || namespace.kubectl(&format!("logs -l app={name}")).stdout == greeting,
        );
    };
    for name in ["web", "witness"] {
        configure(name, "hello");
        let mut deployment = support::deployment(name);
        deployment["metadata"]["annotations"] = annotations.clone();
        deployment["spec"]["template"]["spec"] = json!({
            "terminationGracePeriodSeconds": 1,
            "containers": [shell("app", "echo $(cat /config/greeting); exec sleep 3600", "config")],
            "volumes": [{"name": "config", "configMap": {"name": name}}],
        });
        namespace.apply(deployment);
    }
    wait_for_greeting("web", "hello\n");
    assert_eq!(namespace.items("replicasets -l app=web").len(), 1);

    configure("web", "goodbye");
    wait_for_greeting("web", "goodbye\n");
    let pod = || namespace.items("pods -l app=web")[0]["metadata"]["uid"].clone();
    let restarted = pod();

    // Neither new replicas of fitout nor a label restart it again. The witness shows that there was time to.
    Cluster::get()
        .kubectl(&["rollout", "restart", "-n", RELEASE, "deployment"])
        .ok();
    Cluster::get()
        .kubectl(&[
            "rollout",
            "status",
            "-n",
            RELEASE,
            "deployment",
            "--timeout=2m",
        ])
        .ok();
    namespace.kubectl("label configmap web edited=true").ok();
    configure("witness", "goodbye");
    wait_for_greeting("witness", "goodbye\n");
    assert_eq!(
        (namespace.items("replicasets -l app=web").len(), pod()),
        (2, restarted)
    );
    let logs = release.logs();
    assert!(
        !logs.contains("forbidden"),
        "the chart grants too little:\n{logs}"
    );
}
