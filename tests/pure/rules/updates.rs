//! Only what an update introduces is denied, and an old violation shelters nothing new.

use fitout::admission::Phase;
use serde_json::{Value, json};
use support::rules::*;

fn baseline() -> Judge {
    Judge::rules(json!({"podSecurity": {}, "images": {"allowedRegistries": ["example.com"]}}))
}

fn privileged(name: &str) -> Value {
    container(name, json!({"securityContext": {"privileged": true}}))
}

#[test]
fn an_old_violation_stays_a_warning_when_its_container_moves_or_changes() {
    let old = with_pod(json!({"containers": [privileged("a")]}));
    let mut moved = privileged("a");
    moved["image"] = "example.com/app:2".into();
    let verdict = baseline().update(
        &old,
        &with_pod(json!({"containers": [container("b", json!({})), moved]})),
    );
    assert!(verdict.is_allowed());
    assert_eq!(
        Vec::from_iter(verdict.warnings.iter().map(ToString::to_string)),
        [
            r#"spec.template.spec.containers[1].securityContext.privileged: true is forbidden in container "a" by policy platform (podSecurity.privileged); remove the field (existing)"#,
        ]
    );
}

#[test]
fn an_old_violation_shelters_no_other_container_field_or_value() {
    let containers = |list: Value| with_pod(json!({"containers": list}));
    let adding =
        |names: Value| with_container(json!({"securityContext": {"capabilities": {"add": names}}}));
    let port =
        |host: u16| with_container(json!({"ports": [{"containerPort": 80, "hostPort": host}]}));
    let host_path =
        |path: &str| with_pod(json!({"volumes": [{"name": "v", "hostPath": {"path": path}}]}));
    let sysctl = |value: &str| {
        with_pod(
            json!({"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": value}]}}),
        )
    };
    let image = |image: &str| with_container(json!({"image": image}));
    for (old, new, field) in [
        (
            containers(json!([privileged("a")])),
            containers(json!([privileged("b"), privileged("a")])),
            "containers[0].securityContext.privileged",
        ),
        (
            containers(json!([privileged("a")])),
            containers(json!([privileged("b")])),
            "containers[0].securityContext.privileged",
        ),
        (
            adding(json!(["NET_RAW"])),
            adding(json!(["SYS_ADMIN", "NET_RAW"])),
            "containers[0].securityContext.capabilities.add[0]",
        ),
        (
            with_pod(json!({"hostIPC": true})),
            with_pod(json!({"hostIPC": true, "hostPID": true})),
            "hostPID",
        ),
        (port(8080), port(22), "containers[0].ports[0].hostPort"),
        (
            host_path("/var/log"),
            host_path("/"),
            "volumes[0].hostPath.path",
        ),
        (sysctl("1"), sysctl("2"), "securityContext.sysctls[0]"),
        (
            image("old.org/a:1"),
            image("evil.org/a:1"),
            "containers[0].image",
        ),
    ] {
        let fields: Vec<_> = baseline()
            .update(&old, &new)
            .violations
            .into_iter()
            .map(|violation| violation.field.to_string())
            .collect();
        assert_eq!(fields, [format!("spec.template.spec.{field}")]);
    }
}

#[test]
fn a_violation_on_the_pod_shelters_no_container_that_newly_inherits_it() {
    let unconfined = |containers: Value| {
        with_pod(
            json!({"securityContext": {"seccompProfile": {"type": "Unconfined"}}, "containers": containers}),
        )
    };
    let plain = |name| container(name, json!({}));
    let confined = container(
        "b",
        json!({"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}}),
    );
    let old = unconfined(json!([plain("a")]));
    assert!(
        baseline()
            .update(&old, &unconfined(json!([plain("a"), confined])))
            .is_allowed()
    );
    assert_eq!(
        broken(&baseline().update(&old, &unconfined(json!([plain("a"), plain("b")])))),
        ["podSecurity.seccompProfile_baseline"]
    );
}

#[test]
fn one_missing_thing_shelters_no_other() {
    let judge = Judge::rules(
        json!({"require": {"labels": ["team", "tier"], "containers": ["agent", "app"]}}),
    );
    let mut old = with_pod(json!({}));
    old["metadata"]["labels"] = json!({"tier": "web"});
    let verdict = judge.update(
        &old,
        &with_pod(json!({"containers": [container("other", json!({}))]})),
    );
    assert_eq!(
        messages(&verdict),
        [
            "metadata.labels.tier: this label is required by policy platform (require.labels); add it, with a value",
            r#"spec.template.spec.containers: a container named "app" is required by policy platform (require.containers); add it"#,
        ]
    );
    assert_eq!(verdict.tolerated().count(), 2);
}

#[test]
fn a_policy_that_did_not_match_the_old_object_shelters_nothing() {
    let matching = json!({"selector": {"matchLabels": {"tier": "web"}}, "skippable": true});
    let judge = Judge::of([policy(
        "platform",
        json!({"match": matching, "rules": {"podSecurity": {}}}),
    )]);
    let unselected = with_pod(json!({"hostPID": true}));
    let mut selected = unselected.clone();
    selected["metadata"]["labels"] = json!({"tier": "web"});
    let mut skipping = selected.clone();
    skipping["metadata"]["annotations"] = json!({"fitout.dev/skip": "platform"});
    for old in [unselected, skipping] {
        assert_eq!(
            broken(&judge.update(&old, &selected)),
            ["podSecurity.hostNamespaces"]
        );
    }
}

#[test]
fn a_workload_that_is_being_deleted_gains_no_violation() {
    let mut old = with_pod(json!({}));
    old["metadata"]["deletionTimestamp"] = NOW.into();
    let mut new = old.clone();
    new["spec"]["template"]["spec"]["hostPID"] = true.into();
    assert_eq!(
        broken(&baseline().update(&old, &new)),
        ["podSecurity.hostNamespaces"]
    );
}

#[test]
fn a_job_skips_the_rules_only_if_the_cron_job_controller_sent_it() {
    let judge = |kinds: Value| {
        Judge::of([policy(
            "platform",
            json!({"match": {"kinds": kinds}, "rules": {"podSecurity": {}}}),
        )])
    };
    let mut job = with_pod(json!({"hostPID": true}));
    json_patch::merge(&mut job, &json!({"apiVersion": "batch/v1", "kind": "Job"}));
    let unowned = job.clone();
    job["metadata"]["ownerReferences"] = json!([{"apiVersion": "batch/v1", "kind": "CronJob", "name": "a", "uid": "1", "controller": true}]);
    let passes = |judge: &Judge, job: &Value, user: &Value| {
        let mut review = support::review(NAMESPACE, job, None);
        review["request"]["userInfo"] = user.clone();
        judge.decide(Phase::Validate, &review).is_allowed()
    };
    let both = judge(json!(["CronJob", "Job"]));
    for user in [
        json!({"username": "system:serviceaccount:kube-system:cronjob-controller"}),
        json!({"username": "system:kube-controller-manager"}),
    ] {
        assert!(passes(&both, &job, &user), "{user}");
        assert!(passes(&both, &unowned, &user), "{user}");
        assert!(passes(&judge(json!(["Job"])), &job, &user), "{user}");
    }
    for user in [
        json!({"username": "system:serviceaccount:shop:cronjob-controller"}),
        json!({"username": "admin", "groups": ["system:masters"]}),
        Value::Null,
    ] {
        assert!(!passes(&both, &job, &user), "{user}");
    }
}
