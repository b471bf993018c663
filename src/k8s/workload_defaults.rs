//! What the API server fills into a whole workload before any webhook sees it.

use super::api_defaults;
use super::pod::ContainerList;
use crate::json::Json;
use crate::object;

/// Gives a manifest of a built-in kind its defaults. It changes nothing in an object that has them.
/// `template_keys` lead to the pod template, and are empty for a Pod.
pub fn complete(kind: &str, template_keys: &[&str], workload: &mut Json) {
    complete_template(workload.entry_at(template_keys));
    let template_labels = workload.at(template_keys).at(&["metadata", "labels"]);
    let template_labels = template_labels.clone();
    let metadata = workload.entry("metadata");
    // What the API server would refuse is left as it was written, here and below.
    let _ = api_defaults::as_stored("metadata", metadata);
    if matches!(kind, "Job" | "ReplicationController") {
        fill(metadata, object! {"labels" => &template_labels});
    }
    let spec = workload.entry("spec");
    for omitted in ["minReadySeconds", "paused"] {
        if spec.get(omitted).is_zero() {
            spec.remove(omitted);
        }
    }
    match kind {
        "Deployment" => deployment(spec),
        "StatefulSet" => stateful_set(spec),
        "DaemonSet" => {
            fill(spec, object! {"revisionHistoryLimit" => 10});
            let pace = object! {"maxUnavailable" => 1, "maxSurge" => 0};
            rolling_update(spec.entry("updateStrategy"), pace);
        }
        "ReplicaSet" => fill(spec, object! {"replicas" => 1}),
        "ReplicationController" => fill(
            spec,
            object! {"replicas" => 1, "selector" => template_labels},
        ),
        "Job" => job(spec),
        "CronJob" => cron_job(spec),
        "Pod" => pod(spec),
        _ => {}
    }
}

/// Gives a pod template the defaults that it has in every built-in kind.
pub fn complete_template(template: &mut Json) {
    let spec = template.entry("spec");
    let account = spec.get("serviceAccount").clone();
    fill(spec, object! {"serviceAccountName" => account});
    let _ = api_defaults::as_stored("spec", spec);
    for field in [
        "dnsPolicy",
        "schedulerName",
        "terminationGracePeriodSeconds",
    ] {
        let default = api_defaults::of(field, &Json::Null);
        fill(spec, object! {field => default});
    }
    fill(
        spec,
        object! {"restartPolicy" => "Always", "securityContext" => object! {}},
    );
    each_container(spec, api_defaults::complete_container);
    let metadata = template.entry("metadata");
    metadata.members_mut();
    let _ = api_defaults::as_stored("metadata", metadata);
}

/// Sets each member of `defaults` that `target` lacks.
fn fill(target: &mut Json, defaults: Json) {
    for (key, default) in defaults.members() {
        if target.get(key).is_null() {
            target.set(key, default);
        }
    }
}

fn each_item(parent: &mut Json, list: &str, edit: impl FnMut(&mut Json)) {
    if parent.get(list).is_array() {
        parent.entry(list).items_mut().iter_mut().for_each(edit);
    }
}

fn each_container(spec: &mut Json, mut edit: impl FnMut(&mut Json)) {
    for list in ContainerList::ALL {
        each_item(spec, list.field(), &mut edit);
    }
}

fn rolling_update(strategy: &mut Json, pace: Json) {
    fill(strategy, object! {"type" => "RollingUpdate"});
    if strategy.get("type").text() == "RollingUpdate" {
        fill(strategy.entry("rollingUpdate"), pace);
    }
}

fn deployment(spec: &mut Json) {
    fill(
        spec,
        object! {"replicas" => 1, "revisionHistoryLimit" => 10, "progressDeadlineSeconds" => 600},
    );
    let pace = object! {"maxUnavailable" => "25%", "maxSurge" => "25%"};
    rolling_update(spec.entry("strategy"), pace);
}

fn stateful_set(spec: &mut Json) {
    let defaults = object! {
        "replicas" => 1,
        "revisionHistoryLimit" => 10,
        "podManagementPolicy" => "OrderedReady",
        "serviceName" => "",
    };
    fill(spec, defaults);
    fill(
        spec.entry("persistentVolumeClaimRetentionPolicy"),
        object! {"whenDeleted" => "Retain", "whenScaled" => "Retain"},
    );
    // An author who names the type and no more gets no partition.
    let strategy = spec.entry("updateStrategy");
    if strategy.get("type").is_null() || strategy.get("rollingUpdate").is_set() {
        rolling_update(strategy, object! {"partition" => 0});
    }
    each_item(spec, "volumeClaimTemplates", |claim| {
        let _ = api_defaults::as_stored("volumeClaimTemplate", claim);
        claim.set("apiVersion", "v1");
        claim.set("kind", "PersistentVolumeClaim");
        fill(claim.entry("status"), object! {"phase" => "Pending"});
    });
}

fn job(spec: &mut Json) {
    if spec.get("parallelism").is_null() {
        fill(spec, object! {"completions" => 1});
    }
    let has = |field| spec.get(field).is_set();
    let defaults = object! {
        "parallelism" => 1,
        "backoffLimit" => if has("backoffLimitPerIndex") { i32::MAX } else { 6 },
        "podReplacementPolicy" => if has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" },
        "completionMode" => "NonIndexed",
        "manualSelector" => false,
        "suspend" => false,
    };
    fill(spec, defaults);
}

fn cron_job(spec: &mut Json) {
    let defaults = object! {
        "concurrencyPolicy" => "Allow",
        "suspend" => false,
        "successfulJobsHistoryLimit" => 3,
        "failedJobsHistoryLimit" => 1,
    };
    fill(spec, defaults);
    fill(
        spec.entry("jobTemplate"),
        object! {"metadata" => object! {}},
    );
}

/// A Pod gets these, but a template does not.
fn pod(spec: &mut Json) {
    fill(spec, object! {"enableServiceLinks" => true});
    let uses_host_network = spec.get("hostNetwork").is_true();
    each_container(spec, |container| {
        let limits = container.at(&["resources", "limits"]).clone();
        if !limits.is_empty() {
            fill(container.entry_at(&["resources", "requests"]), limits);
        }
        if uses_host_network {
            each_item(container, "ports", |port| {
                let number = port.get("containerPort").clone();
                fill(port, object! {"hostPort" => number});
            });
        }
    });
}
