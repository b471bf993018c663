//! Rules, and the kinds that run to completion, behind the real API server.

use serde_json::json;
use support::rules::*;
use support::{Fitout, collection};

use super::plane;

#[test]
fn nothing_is_trapped_when_an_exception_expires() {
    let plane = plane();
    let namespace = &plane.namespace();
    let until = |expires: &str| {
        let exception = json!({"namespace": namespace, "name": "web", "rules": ["podSecurity"], "reason": "old", "expires": expires});
        policy(
            "platform",
            json!({"rules": {"podSecurity": {}}, "exceptions": [exception]}),
        )
        .to_string()
    };
    let fitout = Fitout::with_policies(&until("2999-01-01T00:00:00Z"));
    let _webhooks = plane.register(&fitout, &[namespace]);
    let mut object = with_pod(json!({"hostPID": true}));
    object["metadata"]["finalizers"] = json!(["example.com/hold"]);
    plane.create(namespace, &object).json();
    fitout.set_policies(&until("2001-01-01T00:00:00Z"));

    let path = format!("{}/web", collection(namespace, &object));
    let kubectl = |args: &[&str]| plane.kubectl(&[&["-n", namespace], args].concat());
    let scaled = plane.api.patch(&path, &json!({"spec": {"replicas": 2}}));
    assert_eq!(scaled.json()["spec"]["replicas"], 2);
    assert!(
        scaled.warnings()[0]
            .ends_with("expired at 2001-01-01T00:00:00Z; remove the field (existing)"),
        "{scaled:?}"
    );
    kubectl(&["scale", "deploy/web", "--replicas=3"]).ok();
    kubectl(&["set", "image", "deploy/web", "app=example.com/app:2"]).ok();
    kubectl(&[
        "patch",
        "deploy/web",
        "-p",
        r#"{"spec":{"template":{"spec":{"hostIPC":true}}}}"#,
    ])
    .fails_with("spec.template.spec.hostIPC: true is forbidden by policy platform");
    plane.api.delete(&path).json();
    plane
        .api
        .patch(&path, &json!({"metadata": {"finalizers": null}}))
        .json();
    assert_eq!(plane.api.get(&path).status, 404);
    assert_eq!(plane.create(namespace, &object).status, 403);
}

#[test]
fn a_crowd_of_warnings_reaches_the_user_whole() {
    let plane = plane();
    let namespace = &plane.namespace();
    let spec = json!({"mode": "Warn", "rules": {"podSecurity": {"level": "restricted"}}});
    let fitout = Fitout::with_policies(&policy("trial", spec).to_string());
    let _webhooks = plane.register(&fitout, &[namespace]);
    let containers: Vec<_> = (0..20)
        .map(|index| container(&format!("c{index}"), json!({})))
        .collect();
    let mut warnings = plane
        .create(namespace, &with_pod(json!({"containers": containers})))
        .warnings();
    assert_eq!(
        warnings.pop().unwrap(),
        format!(
            "and {} more warnings; fitout check lists them all",
            80 - warnings.len()
        )
    );
    assert!(
        warnings
            .iter()
            .all(|warning| warning.ends_with("(Warn mode)")),
        "{warnings:?}"
    );
}

#[test]
fn daemon_sets_cron_jobs_and_jobs_get_defaults_and_rules() {
    let plane = plane();
    let namespace = &plane.namespace();
    let with_sidecar = |image: &str| {
        let spec = json!({
            "match": {"kinds": ["DaemonSet", "CronJob", "Job"]},
            "defaults": {"security": {"profile": "Restricted", "runAsUser": 1000}, "sidecars": [{"name": "shipper", "image": image}]},
            "rules": {"podSecurity": {"level": "restricted"}, "images": {"forbidLatest": true}, "reservedContainerNames": ["shipper"]},
        });
        policy("platform", spec).to_string()
    };
    let fitout = Fitout::with_policies(&with_sidecar("shipper:1"));
    let _webhooks = plane.register(&fitout, &[namespace]);
    let kubectl = |line: &str| {
        plane.kubectl(
            &["-n", namespace, "-ojson"]
                .into_iter()
                .chain(line.split(' '))
                .collect::<Vec<_>>(),
        )
    };

    let mut daemon_set = with_pod(json!({}));
    daemon_set["kind"] = "DaemonSet".into();
    assert_eq!(
        plane.create(namespace, &daemon_set).json()["spec"]["template"]["spec"]["containers"][1]["name"],
        "shipper"
    );

    kubectl("create cronjob bad --image=app --schedule=@daily").fails_with(
        r#"spec.jobTemplate.spec.template.spec.containers[0].image: "app" is forbidden"#,
    );
    let cron_job = kubectl("create cronjob nightly --image=app:1 --schedule=@daily").json();
    let job = kubectl("create job once --image=app:1").json();
    let scheduled = &cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    for pod in [scheduled, &job["spec"]["template"]["spec"]] {
        assert_eq!(
            pod["initContainers"][0]["restartPolicy"], "Always",
            "a plain sidecar would never let it finish"
        );
        assert_eq!(pod["containers"].as_array().unwrap().len(), 1);
    }

    assert_eq!(
        &kubectl("create job manual --from=cronjob/nightly").json()["spec"]["template"]["spec"],
        scheduled
    );
    fitout.set_policies(&with_sidecar("shipper:2"));
    // Nothing tells a copy of yesterday's sidecar from an author's own, so it gets today's.
    let mut with_todays = scheduled.clone();
    with_todays["initContainers"][0]["image"] = "shipper:2".into();
    assert_eq!(
        kubectl("create job later --from=cronjob/nightly").json()["spec"]["template"]["spec"],
        with_todays
    );
    let suspended = kubectl(r#"patch job once -p {"spec":{"suspend":true}}"#).json();
    assert_eq!(suspended["spec"]["template"], job["spec"]["template"]);

    kubectl("create role author --verb=create --resource=jobs").ok();
    kubectl("create rolebinding author --role=author --user=author").ok();
    let mut forged = kubectl("create job forged --from=cronjob/nightly --dry-run=client").json();
    forged["spec"]["template"]["spec"]["hostPID"] = true.into();
    let author = plane.api.with_header("impersonate-user", "author");
    support::eventually("the author's role", || {
        let refusal = author
            .post(&collection(namespace, &forged), &forged)
            .refusal();
        if refusal.contains("hostPID: true is forbidden") {
            Ok(())
        } else {
            Err(refusal)
        }
    });
}
