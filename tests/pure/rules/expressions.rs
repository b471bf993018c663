//! Expressions as rules and conditions.

use fitout::admission::{Phase, Verdict};
use serde_json::{Value, json};
use support::rules::*;

fn judge(rules: Value) -> Judge {
    Judge::rules(json!({"expressions": rules}))
}

fn scaled(replicas: u32) -> Value {
    let mut object = with_pod(json!({}));
    object["spec"]["replicas"] = replicas.into();
    object
}

fn warnings(verdict: &Verdict) -> Vec<String> {
    verdict.warnings.iter().map(ToString::to_string).collect()
}

fn max_replicas() -> Value {
    json!({"name": "few", "expression": "object.spec.replicas <= 5", "message": "at most 5", "field": "spec.replicas"})
}

#[test]
fn a_rejection_names_the_rule_the_item_and_the_field() {
    let judge = judge(json!([
        max_replicas(),
        {"name": "tty", "each": "container", "expression": "!has(container.tty)", "field": "tty",
         "messageExpression": "container.name + ' has\\na terminal'"},
        {"name": "scratch", "each": "volume", "expression": "has(volume.emptyDir)", "messageExpression": "volume.nothing"},
        {"name": "owner", "expression": "pod.metadata.labels.owner != ''", "field": "metadata.labels[example.com/owner]"},
    ]));
    let mut object = with_pod(json!({
        "initContainers": [container("init", json!({"tty": true}))],
        "volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "secret": {}}],
    }));
    object["spec"]["replicas"] = 6.into();
    assert_eq!(
        messages(&judge.create(&object)),
        [
            "spec.replicas: at most 5; refused by policy platform (expressions.few)",
            "spec.template.spec.initContainers[0].tty: init has a terminal; refused in container \"init\" by policy platform (expressions.tty)",
            "spec.template.spec.volumes[1]: failed expression: has(volume.emptyDir); refused in volume \"b\" by policy platform (expressions.scratch)",
            "metadata.labels[example.com/owner]: the expression failed: no such key: owner; refused by policy platform (expressions.owner)",
        ]
    );
}

#[test]
fn an_update_keeps_only_a_violation_with_the_same_item_and_message() {
    let fixed = judge(json!([max_replicas()]));
    assert_eq!(
        broken(&fixed.update(&scaled(5), &scaled(6))),
        ["expressions.few"]
    );
    let kept = fixed.update(&scaled(6), &scaled(7));
    assert!(kept.is_allowed() && warnings(&kept)[0].ends_with("(existing)"));

    let mut counting = max_replicas();
    counting["messageExpression"] = "'%d are too many'.format([object.spec.replicas])".into();
    assert!(
        !judge(json!([counting]))
            .update(&scaled(6), &scaled(7))
            .is_allowed()
    );

    let each = judge(json!([{"name": "none", "each": "container", "expression": "false"}]));
    let containers = ["new", "app"].map(|name| container(name, json!({})));
    let verdict = each.update(
        &with_pod(json!({})),
        &with_pod(json!({"containers": containers})),
    );
    assert_eq!(verdict.violations.len(), 1);
    assert!(messages(&verdict)[0].contains("in container \"new\""));
}

#[test]
fn the_stored_workload_is_no_excuse_for_a_request_or_a_spent_budget() {
    let costly = format!(
        "{}true{}",
        "[1, 2, 3, 4, 5, 6, 7, 8].all(n, ".repeat(7),
        ")".repeat(7)
    );
    for (expression, words) in [
        ("request.userInfo.username == 'ci'", "failed expression"),
        (&costly, "need more steps than they are allowed"),
    ] {
        let mut tenants = policy(
            "own",
            json!({"rules": {"expressions": [{"name": "a", "expression": expression}]}}),
        );
        tenants["kind"] = "WorkloadPolicy".into();
        let judge = Judge::of([
            tenants,
            policy(
                "platform",
                json!({"rules": {"expressions": [max_replicas()]}}),
            ),
        ]);
        let mut review = support::review(NAMESPACE, &scaled(2), Some(&scaled(1)));
        review["request"]["userInfo"] = json!({"username": "someone"});
        let verdict = judge.decide(Phase::Validate, &review);
        assert_eq!(broken(&verdict), ["expressions.a"]);
        assert!(messages(&verdict)[0].contains(words));

        // Otherwise the workload could never be deleted.
        let mut held = scaled(1);
        held["metadata"]["finalizers"] = json!(["example.com/hold"]);
        assert!(judge.update(&held, &scaled(1)).is_allowed());
    }
}

#[test]
fn a_rule_sees_the_old_object_and_the_request() {
    let expression = "request.operation == 'CREATE' ? oldObject == null : object.spec.replicas >= oldObject.spec.replicas";
    let judge = judge(json!([{"name": "grows", "expression": expression}]));
    assert!(judge.create(&scaled(1)).is_allowed());
    assert!(judge.update(&scaled(1), &scaled(2)).is_allowed());
    assert_eq!(
        broken(&judge.update(&scaled(2), &scaled(1))),
        ["expressions.grows"]
    );
}

#[test]
fn exceptions_and_warn_mode_work_as_for_a_fixed_rule() {
    let with = |more: Value| {
        let mut spec = json!({"rules": {"expressions": [max_replicas()]}});
        json_patch::merge(&mut spec, &more);
        Judge::of([policy("platform", spec)]).create(&scaled(6))
    };
    for rule in ["expressions.few", "expressions"] {
        let verdict = with(
            json!({"exceptions": [{"namespace": NAMESPACE, "rules": [rule], "reason": "a test"}]}),
        );
        assert!(verdict.is_allowed() && verdict.warnings.is_empty());
    }
    assert_eq!(
        warnings(&with(json!({"mode": "Warn"}))),
        ["spec.replicas: at most 5; refused by policy platform (expressions.few) (Warn mode)"]
    );
}

fn conditional(expression: &str) -> Value {
    let conditions = json!([{"name": "chosen", "expression": expression}]);
    policy(
        "platform",
        json!({"match": {"conditions": conditions}, "rules": {"require": {"labels": ["owner"]}}}),
    )
}

#[test]
fn conditions_choose_the_workloads_and_one_that_fails_lifts_no_rule() {
    let judge = Judge::of([conditional("object.spec.replicas > 1")]);
    assert!(judge.create(&scaled(1)).is_allowed());
    assert_eq!(broken(&judge.create(&scaled(2))), ["require.labels"]);
    assert_eq!(
        broken(&judge.update(&scaled(1), &scaled(2))),
        ["require.labels"]
    );
    assert!(judge.update(&scaled(2), &scaled(3)).is_allowed());

    let verdict = Judge::of([conditional("object.spec.nothing")]).create(&scaled(1));
    assert_eq!(broken(&verdict), ["require.labels", "match.conditions"]);
    assert_eq!(
        messages(&verdict)[1],
        "spec: the condition chosen failed: no such key: nothing; refused by policy platform (match.conditions)"
    );
}

#[test]
fn another_policys_default_takes_no_workload_out_of_a_condition_and_can_bring_one_in() {
    let labelling = policy(
        "labels",
        json!({"defaults": {"template": {"metadata": {"labels": {"safe": "yes"}}}}}),
    );
    for expression in [
        "!has(pod.metadata.labels.safe)",
        "has(pod.metadata.labels.safe)",
    ] {
        let judge = Judge::of([labelling.clone(), conditional(expression)]);
        let verdict = judge.create(&judge.with_defaults(&scaled(1)));
        assert_eq!(broken(&verdict), ["require.labels"], "{expression}");
    }
}

#[test]
fn a_finalizer_that_a_rule_forbids_cannot_come_with_a_later_update() {
    let judge = judge(json!([{"name": "free", "expression": "!has(object.metadata.finalizers)"}]));
    let mut held = scaled(1);
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    assert_eq!(
        broken(&judge.update(&scaled(1), &held)),
        ["expressions.free"]
    );
}
