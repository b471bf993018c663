//! Which policies apply, and which of them wins.

use fitout::json::Json;
use fitout::model::Kind;
use fitout::policy::PolicySet;

use super::review::*;

fn matches(matching: &str, object: &Json) -> bool {
    create(
        &policies(&[(
            "platform",
            &format!("{{match: {matching}, defaults: {{security: {{}}}}}}"),
        )]),
        object,
    )
    .patch
    .is_set()
}

#[test]
fn each_term_of_match_selects_and_excludes() {
    let labelled = with(&plain(), "metadata labels", "{tier: web}");
    let annotated = with(
        &plain(),
        "spec template metadata annotations",
        "{ship: 'true'}",
    );
    let asking = with(
        &plain(),
        "metadata annotations",
        "{fitout.dev/use: ' platform ,'}",
    );
    let skipping = with(
        &plain(),
        "metadata annotations",
        "{fitout.dev/skip: 'other,platform'}",
    );
    let owned = with(
        &plain(),
        "metadata ownerReferences",
        "[{apiVersion: x/v1, controller: true}]",
    );
    for (matching, selected, excluded) in [
        (
            "{}",
            &plain(),
            &workload(Kind::DAEMON_SET, yaml("{containers: [{name: a}]}")),
        ),
        (
            "{kinds: [StatefulSet]}",
            &workload(Kind::STATEFUL_SET, yaml("{containers: [{name: a}]}")),
            &plain(),
        ),
        (
            "{selector: {matchLabels: {tier: web}}}",
            &labelled,
            &plain(),
        ),
        (
            "{selector: {matchExpressions: [{key: tier, operator: In, values: [db, web]}]}}",
            &labelled,
            &plain(),
        ),
        (
            "{selector: {matchExpressions: [{key: tier, operator: NotIn, values: [web]}]}}",
            &plain(),
            &labelled,
        ),
        (
            "{selector: {matchExpressions: [{key: tier, operator: Exists}]}}",
            &labelled,
            &plain(),
        ),
        ("{podAnnotations: {ship: 'true'}}", &annotated, &plain()),
        ("{onRequest: true}", &asking, &plain()),
        ("{skippable: true}", &plain(), &skipping),
        ("{}", &skipping, &owned),
    ] {
        assert!(
            matches(matching, selected) && !matches(matching, excluded),
            "{matching}"
        );
    }
    assert!(matches("{includeOperatorOwned: true}", &owned));
    assert!(matches(
        "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}",
        &plain()
    ));
    assert!(!matches(
        "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: bank}}}",
        &plain()
    ));
    create(&defaults("{security: {runAsUser: 1000}}"), &skipping)
        .assert_warns("policy platform is not skippable");
}

#[test]
fn with_no_policy_there_is_no_patch() {
    assert_eq!(
        create(&PolicySet::default(), &plain()).response,
        yaml("{uid: the-uid, allowed: true}")
    );
}

#[test]
fn cluster_policies_win_over_namespaced_ones_and_each_group_goes_by_name() {
    let env = |value: &str| {
        format!(
            "{{defaults: {{containers: [{{fill: {{env: [{{name: WHO, value: {value}}}, {{name: {value}}}]}}}}]}}}}"
        )
    };
    let set = policies(&[
        ("shop/a", &env("local")),
        ("c", &env("c")),
        ("b", &env("b")),
        ("bank/a", &env("elsewhere")),
    ]);
    let expected = "[{name: WHO, value: b}, {name: b}, {name: c}, {name: local}]";
    assert_eq!(
        *create(&set, &plain()).container("app").get("env"),
        yaml(expected)
    );
}

#[test]
fn a_namespaced_policy_cannot_displace_or_shadow_a_cluster_policy() {
    let cluster = "{defaults: {security: {runAsUser: 1000}, sidecars: [{name: side, image: 'ours:1', ports: [{containerPort: 1}]}]}}";
    let local = "{defaults: {template: {spec: {securityContext: {runAsUser: 5}}},
        sidecars: [{name: side, image: 'theirs:1'}, {name: rival, image: 'r:1', ports: [{containerPort: 1}]}, {name: extra, image: 'e:1'}],
        containers: [{fill: {securityContext: {runAsUser: 0, privileged: true}}}]}}";
    let answer = create(
        &policies(&[("platform", cluster), ("shop/platform", local)]),
        &plain(),
    );
    assert_eq!(
        names(answer.pod().get("containers")),
        ["app", "side", "extra"]
    );
    assert_eq!(answer.container("side").get("image").text(), "ours:1");
    assert_eq!(
        answer.pod().at(&["securityContext", "runAsUser"]).as_i64(),
        Some(1000)
    );
    for name in ["app", "extra"] {
        assert_eq!(
            *answer.container(name).get("securityContext"),
            yaml("{allowPrivilegeEscalation: false}")
        );
    }
}

#[test]
fn our_own_labels_and_annotations_select_no_policy() {
    let adding = "{defaults: {ownership: {managedBy: us}, template: {metadata: {annotations: {ship: 'true'}}}}}";
    let by_label = "{match: {selector: {matchLabels: {app.kubernetes.io/managed-by: us}}}, defaults: {security: {runAsUser: 1000}}}";
    let set = policies(&[
        ("a", adding),
        ("b", by_label),
        (
            "c",
            "{match: {podAnnotations: {ship: 'true'}}, defaults: {security: {runAsUser: 1000}}}",
        ),
    ]);
    assert!(create(&set, &create(&set, &plain()).object).patch.is_null());
}

#[test]
fn asking_for_a_policy_that_does_not_exist_is_rejected_once() {
    let asking = with(&plain(), "metadata annotations", "{fitout.dev/use: typo}");
    let message = "metadata.annotations[fitout.dev/use]: policy \"typo\" does not exist; create it, or remove it from fitout.dev/use";
    let none = PolicySet::default();
    assert_eq!(create(&none, &asking).denial(), message);
    assert_eq!(update(&none, &asking, &plain()).denial(), message);
    update(&none, &new_image(&asking), &asking).assert_warns("does not exist");
}

#[test]
fn warn_mode_adds_withdraws_and_denies_nothing_and_says_what_would_happen() {
    let spec = |mode: &str, image: &str, more: &str| {
        policies(&[(
            "platform",
            &format!(
                "{{mode: {mode}, defaults: {{sidecars: [{{name: side, image: '{image}'}}], {more}}}}}"
            ),
        )])
    };
    let warning = spec("Warn", "s:2", "");
    let answer = create(&warning, &plain());
    assert!(answer.patch.is_null());
    answer.assert_warns("spec.template.spec.containers[side]: policy platform (Warn) would set it");
    let clashing = create(&warning, &deployment("{containers: [{name: side}]}"));
    assert!(clashing.response.get("allowed").is_true());
    clashing.assert_warns("is reserved by policy platform; rename the container (Warn mode)");

    let stored = create(
        &spec("Enforce", "s:1", "security: {runAsUser: 1000}"),
        &plain(),
    )
    .object;
    let answer = update(&warning, &new_image(&stored), &stored);
    assert!(answer.patch.is_null(), "{}", answer.patch);
    answer.assert_warns("securityContext.runAsUser: policy platform (Warn) would withdraw it");
}
