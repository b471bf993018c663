//! `fitout explain`, on files.

use serde_json::json;
use support::commands::{PLATFORM, WEB, assert_bad_input, offline, policy, under, with_others};

#[test]
fn a_file_is_explained_as_it_would_be_created() {
    let web = WEB.replace(
        "app:1",
        "app:1\n        env: [{name: NO_PROXY, value: mine}]\n      securityContext: {runAsUser: 7}",
    );
    let text = under(&with_others(PLATFORM), &["explain", "-"], &web)
        .ok()
        .stdout;
    for expected in [
        "Deployment default/web\n  Set by fitout\n",
        "\n    spec.template.spec.containers[shipper] (policy platform)\n",
        "\n    spec.template.spec.securityContext.fsGroup = 1000 (policy platform)\n",
        "\n    spec.template.spec.containers[app].env[HTTP_PROXY] (policy proxied)\n",
        "\n    spec.template.spec.containers[app].securityContext.runAsUser (policy platform): ",
        "\n    spec.template.spec.containers[app].env[NO_PROXY] (policy proxied): the container sets this variable",
        "\n  Policies that do not match\n    databases: match.kinds does not list this kind\n",
    ] {
        assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
    }
    assert!(
        !text.contains("canary") && !text.contains("Warnings"),
        "{text}"
    );
}

#[test]
fn a_rendered_file_needs_no_policy_and_shows_what_waits_given_one() {
    let rendered = under(PLATFORM, &["render"], WEB).ok().stdout;
    let alone = offline(&[("deploy/web", &rendered)], &["explain", "deploy/web"], "")
        .ok()
        .stdout;
    assert!(
        alone.contains("containers[shipper] (policy platform)") && !alone.contains("Waiting"),
        "{alone}"
    );
    let later = under(
        &policy(
            "platform",
            "{defaults: {security: {runAsUser: 1000, fsGroup: 5}}}",
        ),
        &["explain", "-f", "-"],
        &rendered,
    );
    let waiting = "  Waiting for the next rollout\n    change spec.template.spec.securityContext.fsGroup (policy platform)\n    withdraw spec.template.spec.containers[shipper] (policy platform)\n";
    assert!(later.stdout.ends_with(waiting), "{later:#?}");
}

#[test]
fn a_rejection_and_an_operators_workload_are_explained() {
    let rejected = under(
        PLATFORM,
        &["explain", "-", "-o", "json"],
        &WEB.replace("name: app", "name: shipper"),
    )
    .json();
    assert_eq!(
        (&rejected[0]["set"], &rejected[0]["violations"][0]["when"]),
        (&json!([]), &json!("rejected"))
    );
    let owned = WEB.replace(
        "name: web",
        "name: web\n  ownerReferences: [{apiVersion: a/v1, kind: A, name: a, uid: a, controller: true}]",
    );
    let text = under(PLATFORM, &["explain", "-"], &owned).ok().stdout;
    assert!(
        text.contains("platform: the workload has a controller"),
        "{text}"
    );
    assert_bad_input(
        offline(&[], &["explain", "deploy/web.yaml"], ""),
        "cannot read deploy/web.yaml",
    );
}
