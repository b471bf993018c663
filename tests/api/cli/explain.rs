//! `fitout explain`, on a cluster.

use serde_json::json;
use support::commands::{PLATFORM, with_others};
use support::deployment;

use super::live::{Site, plane};

#[test]
fn a_live_workload_is_explained() {
    let site = Site::new(PLATFORM);
    site.create(&deployment("web"));
    let newer = with_others(&PLATFORM.replace("shipper:1", "shipper:2"));
    let explained = &site
        .fitout_with(
            &["explain", "deploy/web", "--policy", "-", "-o", "json"],
            &newer,
        )
        .json()[0];
    let has = |list: &str, item| explained[list].as_array().unwrap().contains(&item);
    assert!(has(
        "set",
        json!({"field": "spec.template.spec.securityContext.runAsUser", "policy": "platform", "value": 1000})
    ));
    assert!(has(
        "waiting",
        json!({"action": "change", "field": "spec.template.spec.containers[shipper]", "policy": "platform"})
    ));
    assert_eq!(
        (
            &explained["notMatched"][0]["policy"],
            &explained["warnings"]
        ),
        (&json!("databases"), &json!([]))
    );
}

#[test]
fn an_author_who_may_not_read_policies_still_gets_the_record() {
    let plane = plane();
    let site = Site::new(PLATFORM);
    site.create(&deployment("web"));
    site.kubectl(&["create", "serviceaccount", "author"], "")
        .ok();
    site.kubectl(
        &[
            "create",
            "role",
            "author",
            "--verb=get",
            "--resource=deployments",
        ],
        "",
    )
    .ok();
    let account = format!("--serviceaccount={}:author", site.namespace);
    site.kubectl(
        &["create", "rolebinding", "author", "--role=author", &account],
        "",
    )
    .ok();
    let kubeconfig = plane.kubeconfig_of(&site.namespace, "author");
    let output = support::eventually("the binding to hold", || {
        let output = site.fitout(&[
            "explain",
            "deploy/web",
            "--kubeconfig",
            kubeconfig.to_str().unwrap(),
        ]);
        if output.code == Some(0) {
            Ok(output)
        } else {
            Err(output.stderr)
        }
    });
    assert!(
        output.stderr.contains("cannot list the cluster's policies"),
        "{output:#?}"
    );
    assert!(
        output.stdout.contains("only the record is shown")
            && output.stdout.contains("containers[shipper]"),
        "{output:#?}"
    );
}
