//! A stored policy with expressions, in a cluster.

use serde_json::{Value, json};
use support::{LiveSite, collection, deployment, eventually};

const POLICY: &str = r#"
variables: [{name: team, expression: "namespaceObject.metadata.labels.?team"}]
defaults:
  emptyDirSizeLimit: 1Gi
  template:
    metadata:
      labels: {team: {$cel: variables.team}}
      annotations: {contact: {$cel: "namespaceObject.metadata.?annotations.contact"}}
rules:
  expressions:
  - {name: few, expression: object.spec.replicas <= 2, message: at most 2, field: spec.replicas}
  - {name: known, expression: "request.userInfo.username != ''"}
  - {name: typed, expression: "object.apiVersion + '/' + object.kind == 'apps/v1/Deployment'"}
exceptions: [{namespace: "*", values: [7, text], rules: [expressions.few], reason: a test}]
"#;

#[test]
fn rules_and_computed_defaults_act_alike_in_reviews_the_status_and_plan() {
    let site = LiveSite::start(&[]);
    let kubectl = |line: &str| {
        site.kubectl(
            &[
                &["-n", &site.namespace],
                &Vec::from_iter(line.split(' '))[..],
            ]
            .concat(),
        )
    };
    let namespace = |change: &str| {
        kubectl(&change.replacen(
            ' ',
            &format!(" namespace {} --overwrite ", site.namespace),
            1,
        ))
        .ok()
    };
    namespace("label team=till");
    namespace("annotate contact=ada");
    let status = site.set_policy("platform", POLICY);
    assert_eq!(status["conditions"][0]["reason"], "InForce", "{status}");

    let mut web = deployment("web");
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "own", "emptyDir": {}}]);
    let path = format!("{}/web", collection(&site.namespace, &web));
    let template = || site.api.get(&path).json()["spec"]["template"].take();
    let await_team = |team: &str| {
        eventually("the namespace's label", || {
            let created = site.dry_run(&site.namespace, &deployment("other")).json();
            (created["spec"]["template"]["metadata"]["labels"]["team"] == team)
                .then_some(())
                .ok_or(created)
        })
    };
    await_team("till");
    site.send(&["apply", "--server-side"], &web).ok();
    let first = template();
    assert_eq!(first["metadata"]["annotations"]["contact"], "ada");
    assert_eq!(
        first["spec"]["volumes"][0]["emptyDir"],
        json!({"sizeLimit": "1Gi"})
    );

    kubectl(r#"patch deploy/web -p {"spec":{"replicas":3}}"#)
        .fails_with("spec.replicas: at most 2; refused by policy platform (expressions.few)");
    kubectl("scale deploy/web --replicas=3").ok();
    namespace("label team=bank");
    await_team("bank");
    let warnings = site.send(&["apply", "--server-side"], &web).ok().stderr;
    assert!(
        warnings.contains("newer defaults are waiting")
            && warnings.contains("(expressions.few) (existing)"),
        "{warnings}"
    );
    assert_eq!(template(), first);

    // A change of the policy has the leader count at once.
    site.set_policy("platform", &POLICY.replace("at most 2", "two at most"));
    site.expect_counts("platform", 1, 1);
    let plan = site.command(&["plan"]).stdout;
    assert!(
        plan.contains("team: bank")
            && plan.contains("two at most")
            && plan.matches("(expressions.").count() == 1,
        "{plan}"
    );

    // Our size limit must not hold on to a source that the author has replaced.
    web["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "own", "configMap": {"name": "own"}}]);
    site.send(&["apply", "--server-side"], &web).ok();
    let rolled = template();
    assert_eq!(rolled["metadata"]["labels"]["team"], "bank");
    assert_eq!(rolled["spec"]["volumes"][0]["emptyDir"], Value::Null);
}
