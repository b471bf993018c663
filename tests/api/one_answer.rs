//! The webhook, the census, `plan`, `explain` and `rollout` give one account of a workload.

use serde_json::{Value, json};
use support::commands::{policy, under};
use support::{LiveSite, deployment};

fn explained(site: &LiveSite, name: &str) -> Value {
    site.command(&["explain", "deploy", name, "-o", "json"])
        .json()[0]
        .clone()
}

#[test]
fn a_violation_that_the_waiting_defaults_mend_is_told_from_its_sibling() {
    let site = LiveSite::start(&[]);
    site.send(&["create"], &deployment("web")).ok();
    site.set_policy("sizes", "{defaults: {containers: [{fill: {resources: {requests: {cpu: 100m}}}}]}, rules: {require: {requests: [cpu, memory]}}}");
    let violations = explained(&site, "web")["violations"].clone();
    let requests = "spec.template.spec.containers[0].resources.requests";
    let seen = [0, 1].map(|index| json!([violations[index]["field"], violations[index]["when"]]));
    assert_eq!(
        seen,
        [
            json!([format!("{requests}.cpu"), "untilRollout"]),
            json!([format!("{requests}.memory"), "today"])
        ]
    );
}

#[test]
fn what_one_policy_adds_neither_lifts_nor_hides_the_rules_of_another() {
    let site = LiveSite::start(&[]);
    site.set_policy("marks", "{defaults: {ownership: {managedBy: platform}, template: {metadata: {annotations: {scan: 'on'}}}}}");
    site.send(&["create"], &deployment("old")).ok();
    site.set_policy("unmanaged", "{match: {selector: {matchExpressions: [{key: app.kubernetes.io/managed-by, operator: DoesNotExist}]}}, rules: {require: {labels: [owner]}}}");
    site.send(&["create"], &deployment("web"))
        .fails_with("metadata.labels.owner: this label is required by policy unmanaged");

    site.set_policy("scanned", "{match: {podAnnotations: {scan: 'on'}}, defaults: {featureGates: {enabled: [Scan]}}, rules: {require: {labels: [team]}}}");
    site.set_policy(
        "audited",
        "{match: {podAnnotations: {scan: 'on'}}, rules: {require: {labels: [team]}}}",
    );
    let explanation = explained(&site, "old");
    let reason = "the pod template lacks match.podAnnotations; its rules apply all the same";
    assert_eq!(
        explanation["notMatched"],
        json!([{"policy": "scanned", "reason": reason}])
    );
    let broken = [0, 1, 2].map(|index| explanation["violations"][index]["policy"].clone());
    assert_eq!(broken, ["audited", "scanned", "unmanaged"]);
}

const HARDENING: &str = "defaults: {security: {profile: Restricted, runAsUser: 1000}, sidecars: [{name: shipper, image: 'a.b/c:1'}]}, \
                         rules: {podSecurity: {level: restricted}, reservedContainerNames: [shipper]}";

#[test]
fn warn_mode_warns_of_and_counts_just_what_enforcing_would_reject() {
    let site = LiveSite::start(&[]);
    let (mut host, mut clash) = (deployment("host"), deployment("clash"));
    host["spec"]["template"]["spec"]["hostPID"] = true.into();
    clash["spec"]["template"]["spec"]["containers"][0]["name"] = "shipper".into();
    site.set_policy("hardening", &format!("{{mode: Warn, {HARDENING}}}"));
    let workloads = [deployment("fine"), host, clash];
    let warned = workloads.each_ref().map(|workload| {
        site.send(&["create"], workload)
            .ok()
            .stderr
            .contains("(Warn mode)")
    });
    assert_eq!(warned, [false, true, true]);
    site.set_policy("recount", "{}");
    site.expect_counts("hardening", 0, 2);
    assert_eq!(
        site.command(&["plan", "-o", "json"]).json()["summary"]["violating"],
        2
    );

    site.set_policy("hardening", &format!("{{{HARDENING}}}"));
    site.kubectl(&["-n", &site.namespace, "delete", "deployments", "--all"])
        .ok();
    site.send(&["create"], &workloads[0]).ok();
    site.send(&["create"], &workloads[1])
        .fails_with("hostPID: true is forbidden");
    site.send(&["create"], &workloads[2])
        .fails_with(r#""shipper" is reserved"#);
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_warn_mode_predicts_enforce_mode() {
    let folder = support::corpus("workloads");
    let flagged = |mode: &str, is_flagged: &dyn Fn(&Value) -> bool| {
        let policy = policy("hardening", &format!("{{mode: {mode}, {HARDENING}}}"));
        let output = under(
            &policy,
            &["check", "-o", "json", &folder.to_string_lossy()],
            "",
        );
        let entries: Vec<Value> = serde_json::from_str(&output.stdout).expect("a report");
        Vec::from_iter(entries.iter().map(is_flagged))
    };
    let rejected = flagged("Enforce", &|entry| entry["allowed"] == false);
    assert!(rejected.contains(&true) && rejected.contains(&false));
    assert_eq!(
        flagged("Warn", &|entry| entry["warnings"]
            .to_string()
            .contains("(Warn mode)")),
        rejected
    );
}

#[test]
fn the_census_and_plan_leave_out_the_same_workloads() {
    let site = LiveSite::start(&[]);
    let mut leaving = deployment("leaving");
    leaving["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let pod =
        json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "a.b/c:1"}]});
    let owner = json!({"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "1", "controller": true});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "nightly-1", "ownerReferences": [owner]}, "spec": {"template": {"spec": pod}}});
    for workload in [&deployment("web"), &leaving, &job] {
        site.send(&["create"], workload).ok();
    }
    site.send(&["delete", "--wait=false"], &leaving).ok();
    site.set_policy(
        "teams",
        "{match: {kinds: [Deployment, Job]}, rules: {require: {labels: [team]}}}",
    );
    site.expect_counts("teams", 0, 1);
    let summary = site.command(&["plan", "-o", "json"]).json()["summary"].clone();
    assert_eq!([&summary["workloads"], &summary["violating"]], [1, 1]);
    assert_eq!(explained(&site, "leaving")["violations"], json!([]));
}

#[test]
fn a_workload_that_waits_only_for_its_config_digest_waits_everywhere() {
    let site = LiveSite::start(&["--restart-on-change"]);
    site.send(&["create"], &deployment("web")).ok();
    site.set_policy("reload", "{defaults: {restartOnChange: {}}}");
    site.expect_counts("reload", 1, 0);
    let field = "spec.template.metadata.annotations[fitout.dev/config-digest]";
    assert_eq!(
        explained(&site, "web")["waiting"],
        json!([{"action": "add", "field": field, "policy": "reload"}])
    );
    let plan = site.command(&["plan"]).ok().stdout;
    assert!(
        plan.contains(field) && plan.contains("1 would change"),
        "{plan}"
    );
    let rollout = site
        .command(&["rollout", "--policy", "reload", "--dry-run"])
        .ok()
        .stdout;
    assert!(
        rollout.contains("web: policy reload") && rollout.contains("1 workload to restart"),
        "{rollout}"
    );
}

#[test]
fn asking_for_an_invalid_policy_says_what_is_wrong_with_it() {
    let site = LiveSite::start(&[]);
    site.set_policy(
        "broken",
        "{match: {onRequest: true}, defaults: {sidecars: [{name: side}]}}",
    );
    let mut workload = deployment("web");
    workload["metadata"]["annotations"] = json!({"fitout.dev/use": "broken"});
    site.send(&["create"], &workload).fails_with(
        r#"policy "broken" is invalid: spec.defaults.sidecars[0].image: is required; mend it"#,
    );
}
