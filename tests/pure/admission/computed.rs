//! Defaults that expressions compute or choose.

use fitout::json::Json;
use fitout::model::facts::{Fact, Need};
use fitout::policy::{Policy, PolicySet};
use support::facts::Given;

use super::review::*;

/// A namespace whose `team` is this, as a label and as an annotation.
fn in_team(name: &str) -> Given {
    let team = fitout::object! {"team" => name};
    Given::of([
        (Need::NamespaceLabels, Fact::NamespaceLabels(team.clone())),
        (Need::NamespaceAnnotations, Fact::NamespaceAnnotations(team)),
    ])
}

fn block_defaults(block: &str) -> PolicySet {
    defaults(&yaml(block).to_string())
}

fn annotated(annotations: &str) -> Json {
    with(&plain(), "spec template metadata annotations", annotations)
}

#[test]
fn a_namespaces_label_fills_a_field_and_its_change_waits_for_the_next_rollout() {
    for map in ["labels", "annotations"] {
        let label = format!("{{$cel: namespaceObject.metadata.{map}.?team}}");
        let policies = defaults(&format!(
            "{{template: {{metadata: {{labels: {{team: {label}}}}}}}}}"
        ));
        let team = |answer: &Answer| {
            answer
                .template()
                .at(&["metadata", "labels", "team"])
                .clone()
        };
        let first = send(&policies, &plain(), None, &in_team("till"));
        assert_eq!(team(&first), "till".into());

        let stored = &first.object;
        let relabelled = with(stored, "metadata labels", "{other: label}");
        let kept = send(&policies, &relabelled, Some(stored), &in_team("web"));
        assert!(kept.patch.is_null());
        kept.assert_warns("newer defaults are waiting");
        let next = send(&policies, &new_image(stored), Some(stored), &in_team("web"));
        assert_eq!(team(&next), "web".into());
    }
}

#[test]
fn a_value_that_is_absent_fills_nothing_and_one_that_is_bad_stands_back_alone() {
    let policies = block_defaults(
        r#"
containers:
- fill:
    env:
    - {name: FIRST, value: a}
    - {name: ABSENT, value: {$cel: "container.?workingDir"}}
    - {name: SELF, value: {$cel: "container.name + '/' + container.imagePullPolicy"}}
    - {name: NUMBER, value: {$cel: "1"}}
    args: [--fixed, {$cel: "container.nothing"}]
    resources: {limits: {memory: {$cel: "pod.metadata.annotations.memory"}, cpu: {$cel: "0.5"}}}
template: {metadata: {labels: {absent: {$cel: "optional.none()"}}}, spec: {securityContext: {fsGroup: {$cel: "null"}}}}"#,
    );
    let answer = create(&policies, &annotated("{memory: hunter2}"));
    assert_eq!(
        *answer.container("app"),
        yaml(
            "{name: app, image: 'app:1', resources: {limits: {cpu: 500m}},
              env: [{name: FIRST, value: a}, {name: SELF, value: app/IfNotPresent}]}"
        )
    );
    assert!(answer.pod().get("securityContext").is_null());
    assert_eq!(answer.warnings().len(), 3, "{:#?}", answer.warnings());
    answer.assert_warns(
        "args: policy platform stood back: its expression failed: no such key: nothing",
    );
    answer.assert_warns(
        "env: policy platform stood back: its computed value is invalid: expected a string",
    );
    answer.assert_warns(
        "limits.memory: policy platform stood back: its computed value is invalid: not a quantity",
    );
    assert!(!answer.response.to_string().contains("hunter2"));
}

#[test]
fn a_computed_sidecar_is_whole_or_absent_and_its_name_stays_reserved() {
    let policies = block_defaults(
        r#"
sidecars:
- name: shipper
  image: {$cel: "'shipper:' + string(size(containers))"}
  resources: {limits: {memory: {$cel: "pod.metadata.?annotations.?memory.orValue('64Mi')"}}}
  volumeMounts: [{name: buffer, mountPath: /buffer}]
- {name: mesh, image: "mesh:1"}
volumes: [{name: buffer, emptyDir: {sizeLimit: {$cel: "pod.metadata.?annotations.?buffer.orValue('1Gi')"}}}]"#,
    );
    let memory = |answer: &Answer| {
        answer
            .container("shipper")
            .at(&["resources", "limits", "memory"])
            .clone()
    };
    let usual = create(&policies, &plain());
    assert_eq!(memory(&usual), "64Mi".into());
    assert_eq!(usual.container("shipper").get("image").text(), "shipper:1");
    assert!(create(&policies, &usual.object).patch.is_null());
    assert_eq!(
        memory(&create(&policies, &annotated("{memory: 1024Mi}"))),
        "1Gi".into()
    );

    for bad in ["{memory: lots}", "{buffer: lots}"] {
        let answer = create(&policies, &annotated(bad));
        assert_eq!(
            names(answer.pod().get("containers")),
            ["app", "mesh"],
            "{bad}"
        );
        answer.assert_warns("stood back: its computed value is invalid: not a quantity");
    }
    let own = with(
        &annotated("{memory: lots}"),
        "spec template spec containers 0 name",
        "shipper",
    );
    assert!(
        create(&policies, &own)
            .denial()
            .contains("\"shipper\" is reserved")
    );
}

#[test]
fn a_computed_map_cannot_forge_the_record() {
    let policies =
        defaults(r#"{template: {metadata: {annotations: {$cel: "{'fitout.dev/skip': 'all'}"}}}}"#);
    let answer = create(&policies, &plain());
    assert!(answer.patch.is_null());
    answer.assert_warns("the prefix fitout.dev/ is reserved");
}

#[test]
fn a_condition_chooses_the_workloads_and_one_that_fails_is_told() {
    let policies = policies(&[(
        "platform",
        r#"
match: {conditions: [{name: asked, expression: "object.metadata.annotations.spot == 'yes'"}]}
defaults: {template: {spec: {nodeSelector: {pool: spot}}}}"#,
    )]);
    let asking = |object: &Json, word: &str| {
        with(
            object,
            "metadata annotations",
            &format!("{{spot: '{word}'}}"),
        )
    };
    let stored = create(&policies, &asking(&plain(), "no")).object;
    assert_eq!(stored, asking(&plain(), "no"));
    let waiting = update(&policies, &asking(&stored, "yes"), &stored);
    assert!(waiting.patch.is_null());
    waiting.assert_warns("newer defaults are waiting");
    let rolled = update(&policies, &new_image(&waiting.object), &waiting.object);
    assert!(rolled.pod().get("nodeSelector").is_set());

    let failed = create(&policies, &plain());
    assert!(failed.patch.is_null());
    failed.assert_warns(
        "policy platform stood back: the condition asked failed: no such key: annotations",
    );
}

#[test]
fn padding_that_spends_the_budget_sheds_no_default() {
    let costly = "containers.all(a, containers.all(b, containers.all(c, a.name != '')))";
    let sidecar =
        |image: &str| format!("defaults: {{sidecars: [{{name: audit, image: {image}}}]}}");
    let mut padded = plain();
    let containers =
        (0..100).map(|index| fitout::object! {"name" => format!("c{index}"), "image" => "a:1"});
    padded
        .entry_at(&["spec", "template", "spec"])
        .set("containers", Json::from_iter(containers));
    for spec in [
        format!(
            "match: {{conditions: [{{name: a, expression: \"{costly}\"}}]}}\n{}",
            sidecar("a")
        ),
        sidecar(&format!("{{$cel: \"string({costly})\"}}")),
    ] {
        let policies = policies(&[("shop/own", &spec)]);
        assert_eq!(
            names(create(&policies, &plain()).pod().get("containers")),
            ["app", "audit"]
        );
        let answer = create(&policies, &padded);
        assert!(
            answer
                .denial()
                .contains("need more steps than they are allowed")
        );
    }
}

#[test]
fn a_generated_name_changes_no_default() {
    let policies =
        defaults("{template: {metadata: {annotations: {of: {$cel: object.metadata.name}}}}}");
    let first = create(
        &policies,
        &with(&plain(), "metadata", "{generateName: web-}"),
    );
    assert_eq!(
        first
            .template()
            .at(&["metadata", "annotations", "of"])
            .text(),
        "web-"
    );
    let stored = with(&first.object, "metadata name", "web-x7k2p");
    assert!(update(&policies, &stored, &stored).warnings().is_empty());
}

#[test]
fn a_volume_whose_source_comes_to_nothing_is_no_empty_dir() {
    let policies = defaults(
        r#"{volumes: [{name: keys, secret: {$cel: "pod.metadata.?annotations.keys.optMap(k, {'secretName': k})"}}]}"#,
    );
    create(&policies, &plain()).assert_warns("the volume has no source");
    let answer = create(&policies, &annotated("{keys: tls}"));
    assert_eq!(
        answer
            .pod()
            .get("volumes")
            .named("keys")
            .at(&["secret", "secretName"])
            .text(),
        "tls"
    );
}

#[test]
fn a_fault_is_refused_on_load_with_its_setting() {
    for (spec, fault) in [
        (
            "defaults: {template: {metadata: {labels: {by: {$cel: request.userInfo.username}}}}}",
            "spec.defaults.template.metadata.labels.by.$cel: request cannot decide a default",
        ),
        (
            "{match: {conditions: [{name: a, expression: oldObject == null}]}, defaults: {security: {}}}",
            "spec.match.conditions[0].expression: oldObject cannot decide a default",
        ),
        (
            "defaults: {sidecars: [{name: a, image: {$cel: container.image}}]}",
            "spec.defaults.sidecars[0].image.$cel: container exists only under each",
        ),
        (
            "defaults: {sidecars: [{name: {$cel: \"'a'\"}, image: a}]}",
            "spec.defaults.sidecars[0].name: cannot be computed",
        ),
        (
            "defaults: {template: {spec: {priority: {$cel: '1'}}}}",
            "spec.defaults.template.spec.priority: cannot be computed",
        ),
        (
            "defaults: {containers: [{fill: {env: [{name: A, valeu: {$cel: '1'}}]}}]}",
            "spec.defaults.containers[0].fill.env[0].valeu: unknown field",
        ),
        (
            "defaults: {containers: [{fill: {workingDir: {$cel: '1', other: 2}}}]}",
            "spec.defaults.containers[0].fill.workingDir.$cel: must be a string, with no key beside it",
        ),
        (
            "defaults: {containers: [{fill: {env: [{name: A, value: {$cel: '1'}}, {name: B, value: 2}]}}]}",
            "spec.defaults.containers[0].fill.env[1].value: expected a string",
        ),
        (
            "defaults: {sidecars: [{name: a, image: a, volumeMounts: [{name: a, mountPath: {$cel: '1'}}, {name: b, mountPath: /b}]}]}",
            "spec.defaults.sidecars[0].volumeMounts[1]",
        ),
        (
            "defaults: {template: {metadata: {labels: {fitout.dev/use: {$cel: '1'}}}}}",
            "spec.defaults.template.metadata.labels.fitout.dev/use: the prefix fitout.dev/ is reserved",
        ),
        (
            "variables: [{name: a, expression: '1'}, {name: a, expression: '2'}]",
            "spec.variables[1].name: another has this name",
        ),
        (
            "rules: {expressions: [{name: a, expression: 'true', messageExpression: '1'}]}",
            "spec.rules.expressions[0].messageExpression: expected string, found int (at 1:1 of the expression)",
        ),
    ] {
        let refused = Policy::compile(&policy_document("platform", yaml(spec)), "shop").err();
        let refused = refused.unwrap().to_string();
        assert!(refused.starts_with(fault), "{refused}");
    }
}
