//! A manifest with our defaults is what the API server makes of it.

use fitout::json::Json;
use fitout::k8s::workload_defaults;
use serde_json::{Value, json};
use support::expressions::subject;

use super::plane;

/// What only a server can make up, or what its admission plugins add to a Pod.
const SERVER_MADE: [&[&str]; 8] = [
    &["status"],
    &["metadata", "uid"],
    &["metadata", "generation"],
    &["metadata", "creationTimestamp"],
    &["metadata", "managedFields"],
    &["spec", "priority"],
    &["spec", "preemptionPolicy"],
    &["spec", "tolerations"],
];

fn adds_only_null_times(change: &json_patch::PatchOperation) -> bool {
    let json_patch::PatchOperation::Add(added) = change else {
        return false;
    };
    added.path.as_str().ends_with("/creationTimestamp") && added.value.is_null()
        || added.value == json!({"creationTimestamp": null})
}

fn assert_completed_as_stored(namespace: &str, template_keys: &[&str], mut manifest: Value) {
    manifest["metadata"]["namespace"] = namespace.into();
    let mut stored = Json::from(plane().dry_run(namespace, &manifest).json());
    for path in SERVER_MADE {
        let (last, parents) = path.split_last().expect("a path");
        stored.entry_at(parents).remove(last);
    }
    let kind = manifest["kind"].as_str().expect("a kind");
    if kind == "DaemonSet" {
        stored.entry("metadata").remove("annotations");
    }
    for mut object in [manifest.clone().into(), stored.clone()] {
        workload_defaults::complete(kind, template_keys, &mut object);
        let mut difference = json_patch::diff(&object.to_value(), &stored.to_value());
        // Before 1.34 a server writes an unset `creationTimestamp` as null, which is no default.
        difference.0.retain(|change| !adds_only_null_times(change));
        assert!(difference.is_empty(), "{kind}: {difference}");
    }
}

#[test]
fn every_kind_gets_the_api_servers_defaults() {
    let namespace = plane().namespace();
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "shop"}});
    plane().create(&namespace, &account).json();
    let selector = subject()["spec"]["selector"].take();
    let mut template = subject()["spec"]["template"].take();
    template["metadata"]["creationTimestamp"] = Value::Null;
    template["spec"]["hostPID"] = false.into();
    template["spec"]["hostNetwork"] = true.into();
    template["spec"]["serviceAccount"] = "shop".into();
    template["spec"]["automountServiceAccountToken"] = false.into();
    template["spec"]["volumes"] =
        json!([{"name": "a"}, {"name": "b", "secret": {"secretName": "b"}}]);
    template["spec"]["containers"][1]["resources"] = json!({"requests": {"cpu": 0.1}});
    let mut once = template.clone();
    once["spec"]["restartPolicy"] = "Never".into();
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}});

    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "shop", "annotations": {}}, "spec": spec});
    for (version, kind, mut spec) in [
        ("apps/v1", "Deployment", json!({"paused": false})),
        (
            "apps/v1",
            "Deployment",
            json!({"strategy": {"type": "Recreate"}, "replicas": 0}),
        ),
        (
            "apps/v1",
            "StatefulSet",
            json!({"volumeClaimTemplates": [claim]}),
        ),
        (
            "apps/v1",
            "StatefulSet",
            json!({"updateStrategy": {"type": "RollingUpdate"}}),
        ),
        ("apps/v1", "DaemonSet", json!({"minReadySeconds": 0})),
        ("apps/v1", "ReplicaSet", json!({})),
        ("v1", "ReplicationController", json!({})),
        ("batch/v1", "Job", json!({"manualSelector": true})),
    ] {
        spec["template"] = if kind == "Job" { &once } else { &template }.clone();
        if kind != "ReplicationController" {
            spec["selector"] = selector.clone();
        }
        let manifest = object(version, kind, spec);
        assert_completed_as_stored(&namespace, &["spec", "template"], manifest);
    }
    let schedule = json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": once}}});
    let keys = ["spec", "jobTemplate", "spec", "template"];
    assert_completed_as_stored(&namespace, &keys, object("batch/v1", "CronJob", schedule));
    let pod = object("v1", "Pod", template["spec"].take());
    assert_completed_as_stored(&namespace, &[], pod);
}
