//! Kyverno's policies and exceptions.

use fitout::json::Json;
use fitout::model::Kind;
use support::imports::{Imported, cluster_policy, kyverno_forms, workload_of};
use support::trees::{with, yaml};

use super::{assert_omits, deployment_with, pod_with};

fn policy(rule: &str) -> Json {
    cluster_policy("house", &yaml(rule))
}

fn exception(spec: &str) -> Json {
    yaml(&format!(
        "{{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {{name: old}}, spec: {spec}}}"
    ))
}

#[test]
fn each_form_gives_kyvernos_verdicts_on_pods_and_on_their_workloads() {
    for (policy, cases) in kyverno_forms() {
        let imported = Imported::exactly(&[policy]);
        for (pod, is_refused) in cases {
            for object in [workload_of(Kind::CRON_JOB, &pod), pod] {
                let policy = &imported.documents[0];
                assert_eq!(
                    imported.refuses(&object),
                    is_refused,
                    "{object} under {policy}"
                );
            }
        }
    }
}

#[test]
fn what_cannot_be_converted_is_left_out_with_its_reason() {
    let deny = |key: &str, operator: &str, value: &str| {
        format!(
            "validate: {{deny: {{conditions: [{{key: \"{{{{ {key} }}}}\", operator: {operator}, value: {value}}}]}}}}"
        )
    };
    let merge = |patch: &str| format!("mutate: {{patchStrategicMerge: {patch}}}");
    let matching =
        |filter: &str| format!("{{match: {{any: [{filter}]}}, validate: {{deny: {{}}}}}}");
    let cases = [
        ("{context: [{name: a, apiCall: {}}], validate: {deny: {}}}".into(), "makes no look-ups"),
        ("generate: {kind: Secret}".into(), "the rule.generate has no counterpart"),
        ("validate: {manifests: {a: b}}".into(), "validate.manifests has no counterpart"),
        ("validate: {pattern: {spec: {hostname: '{{ a }}'}}}".into(), "has variables or references"),
        ("validate: {pattern: {status: {phase: a}}}".into(), "it reads status"),
        ("validate: {pattern: {spec: {hostname: {a: b}}}}".into(), "does not fit the type of hostname"),
        ("validate: {pattern: {spec: {hostname: '<8h'}}}".into(), "the duration 8h"),
        ("validate: {podSecurity: {level: baseline, exclude: [{controlName: Seccomp}]}}".into(), "only some of its fields"),
        ("validate: {podSecurity: {level: baseline, exclude: [{controlName: Seccomp, images: [a*]}]}}".into(), "image patterns"),
        ("validate: {podSecurity: {level: baseline, version: v1.19}}".into(), "fitout would refuse the result"),
        ("validate: {cel: {expressions: [{expression: 'oldObject == null'}]}}".into(), "oldObject for Pods"),
        ("validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: '{{element.tty}}', operator: Equals, value: true}]}}]}".into(), "only in the last item"),
        (deny("images.containers", "AnyIn", "[a]"), "it reads the variable images"),
        (deny("request.userInfo.username", "Equals", "a"), "it reads request.userInfo"),
        (deny("divide(`1`, `2`)", "Equals", "1"), "the JMESPath function divide"),
        (deny("request.object.*.name", "Equals", "a"), "is not simple at \"*.name"),
        (deny(&"(".repeat(600), "Equals", "a"), "longer than 512 bytes"),
        (deny("request.namespace", "In", "[a]"), "the operator \"In\""),
        (matching("{resources: {kinds: [Service]}}"), "not for the creation or update of Pods"),
        (matching("{resources: {kinds: [Pod], operations: [UPDATE]}}"), "only for updates of Pods"),
        (matching("{resources: {kinds: [Pod], names: [web]}}"), "the Pod name \"web\""),
        (matching("{resources: {kinds: [Pod]}, clusterRoles: [admin]}"), "who sends the request"),
        (merge("{spec: {hostname: a}}"), "may overwrite spec.hostname"),
        (merge("{spec: {(hostname): a}}"), "a condition on spec.hostname"),
        (merge("{spec: {+(dnsPolicy): None}}"), "the mutation never acts"),
        (merge("{spec: {affinity: {+(nodeAffinity): {}}}}"), "only as a whole"),
        ("{match: {resources: {kinds: [Job]}}, mutate: {patchStrategicMerge: {spec: {+(parallelism): 1}}}}".into(), "outside the pod template"),
        ("mutate: {patchesJson6902: '[]'}".into(), "it may overwrite"),
    ];
    for (rule, words) in cases {
        assert_omits(&[policy(&rule)], 0, words);
    }
    let partial = [
        ("validate: {cel: {expressions: [{expression: has(object.?metadata.labels)}]}}".into(), "of a workload itself"),
        (
            matching("{resources: {kinds: [Deployment, Service]}}"),
            "in part: Service, since",
        ),
        (
            matching("{resources: {kinds: [Deployment], operations: [CREATE, DELETE]}}"),
            "in part: deletions",
        ),
        (
            matching("{resources: {kinds: [Job]}}"),
            "the Jobs that CronJobs make",
        ),
        (
            "{match: {resources: {kinds: [Pod, Job]}}, validate: {pattern: {metadata: {labels: {a: b}}}}}".into(),
            "judged only as themselves",
        ),
        (
            deny("request.operation", "Equals", "DELETE"),
            "in part: deletions",
        ),
        (
            deny(
                "request.object.metadata.ownerReferences[0].kind || ''",
                "Equals",
                "''",
            ),
            "whose owners",
        ),
        (
            "validate: {deny: {}, allowExistingViolations: false}".into(),
            "allowExistingViolations",
        ),
    ];
    for (rule, words) in partial {
        assert_omits(&[policy(&rule)], 1, words);
    }
    let fallible = policy(&deny("request.object.spec.hostname", "Equals", "a"));
    assert_omits(
        &[with(&fallible, "spec failurePolicy", "Ignore")],
        0,
        "set failurePolicy: Fail",
    );
}

#[test]
fn rules_that_match_alike_share_a_policy_and_the_modes_are_kept() {
    let rule = |name: &str, action: &str| {
        format!(
            "{{name: {name}, match: {{resources: {{kinds: [Pod]}}}}, validate: {{deny: {{}}, failureAction: {action}}}}}"
        )
    };
    let rules = [rule("a", "Enforce"), rule("b", "Audit"), rule("c", "null")].join(", ");
    let mut foreign = with(&policy("{}"), "spec rules", &format!("[{rules}]"));
    foreign.set("kind", "Policy");
    let documents = Imported::exactly(&[with(&foreign, "metadata namespace", "shop")]).documents;
    let summary = documents.iter().map(|document| {
        let (spec, name) = (document.get("spec"), document.get("metadata").name());
        assert_eq!(document.get("kind").text(), "WorkloadPolicy");
        (
            name,
            spec.get("mode").text(),
            spec.at(&["rules", "expressions"]).items().len(),
        )
    });
    assert_eq!(
        Vec::from_iter(summary),
        [("house-a", "", 2), ("house-b", "Warn", 1)]
    );
}

#[test]
fn an_override_splits_a_rule_by_namespace() {
    let overrides = "[{action: Audit, namespaces: [lab-*]}]";
    let foreign = with(
        &policy("validate: {deny: {}}"),
        "spec validationFailureActionOverrides",
        overrides,
    );
    let documents = Imported::exactly(&[foreign]).documents;
    let summary = documents.iter().map(|document| {
        let condition = &document.at(&["spec", "match", "conditions"]).items()[0];
        (
            document.at(&["spec", "mode"]).text(),
            condition.get("expression").text(),
        )
    });
    let wanted = [
        ("", "!object.metadata.namespace.startsWith('lab-')"),
        ("Warn", "object.metadata.namespace.startsWith('lab-')"),
    ];
    assert_eq!(Vec::from_iter(summary), wanted);
}

#[test]
fn a_message_keeps_its_variables() {
    let rule = "validate: {deny: {}, message: \"{{ request.object.metadata.name }} isn't wanted\"}";
    let said = Imported::exactly(&[policy(rule)]).violations(&deployment_with("{}"));
    assert!(said[0].contains("web isn't wanted"), "{said:?}");
}

#[test]
fn an_exception_frees_what_it_freed() {
    let deny = policy("validate: {deny: {}}");
    let of = |rules: &str, resources: &str| {
        let spec = format!(
            "{{exceptions: [{{policyName: house, ruleNames: {rules}}}], match: {{any: [{{resources: {resources}}}]}}}}"
        );
        Imported::exactly(&[deny.clone(), exception(&spec)])
    };
    let by_namespace = of("['*']", "{namespaces: [shop]}");
    let wanted = "[{namespace: shop, rules: [expressions.check], reason: PolicyException old}]";
    assert_eq!(
        *by_namespace.documents[0].at(&["spec", "exceptions"]),
        yaml(wanted)
    );

    let by_name = of(
        "[check, autogen-check]",
        "{kinds: [Pod, Deployment], names: [web*]}",
    );
    let cron_job = workload_of(Kind::CRON_JOB, &pod_with("{}"));
    let objects = [
        pod_with("{}"),
        deployment_with("{}"),
        deployment_with("metadata: {name: db}"),
        cron_job,
    ];
    assert_eq!(
        objects.each_ref().map(|one| by_name.refuses(one)),
        [false, false, true, true]
    );
    let for_bare_pods = of("[check]", "{namespaces: [shop]}");
    assert_eq!(
        objects.each_ref().map(|one| for_bare_pods.refuses(one)),
        [false, true, true, true]
    );

    let conditional = exception(
        "{exceptions: [{policyName: house, ruleNames: [check]}], conditions: {any: [{key: a}]}}",
    );
    assert_omits(
        &[deny, conditional.clone()],
        0,
        "PolicyException old: spec.conditions has no counterpart",
    );
    assert_omits(&[conditional], 0, "the input lacks its policy");
}

#[test]
fn a_validating_policy_comes_with_its_exceptions() {
    let foreign = yaml(
        "- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: house}
  spec:
    validationActions: [Audit]
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: has(object.spec.hostname)}]
- apiVersion: policies.kyverno.io/v1
  kind: PolicyException
  metadata: {name: lab}
  spec:
    policyRefs: [{name: house, kind: ValidatingPolicy}]
    matchConditions: [{name: lab, expression: \"object.metadata.namespace == 'lab'\"}]",
    );
    let imported = Imported::exactly(foreign.items());
    assert_eq!(imported.documents[0].at(&["spec", "mode"]).text(), "Warn");
    let patches = ["{}", "spec: {hostname: a}", "metadata: {namespace: lab}"];
    assert_eq!(
        patches.map(|patch| imported.refuses(&deployment_with(patch))),
        [true, false, false]
    );
    let mutating = with(&foreign.items()[0], "kind", "MutatingPolicy");
    assert_omits(&[mutating], 0, "a mutation in CEL may overwrite");
}

#[test]
fn a_mutation_fills_only_what_kyverno_would() {
    let imported = Imported::exactly(&[policy(
        "mutate:
  patchStrategicMerge:
    metadata: {labels: {+(home): '{{ request.namespace }}'}}
    spec:
      +(nodeSelector): {pool: shared}
      containers: [{(name): '*', +(workingDir): /work}]",
    )]);
    let init = "initContainers: [{name: init, image: 'init:1'}]";
    let filled = format!(
        "{{metadata: {{labels: {{home: shop}}}}, app: {{workingDir: /work}}, spec: {{nodeSelector: {{pool: shared}}, {init}}}}}"
    );
    assert_eq!(
        imported.filled(&deployment_with(&format!("spec: {{{init}}}"))),
        deployment_with(&filled)
    );
    let own = pod_with(
        "{metadata: {labels: {home: a}}, app: {workingDir: /a}, spec: {nodeSelector: {zone: a}}}",
    );
    assert_eq!(imported.filled(&own), own);
}

#[test]
fn of_two_rules_that_fill_one_field_the_first_wins() {
    let rule = |name: &str| {
        format!(
            "{{name: {name}, match: {{resources: {{kinds: [Pod]}}}}, mutate: {{patchStrategicMerge: {{spec: {{+(hostname): {name}}}}}}}}}"
        )
    };
    let foreign = with(
        &policy("{}"),
        "spec rules",
        &format!("[{}, {}]", rule("z"), rule("a")),
    );
    let filled = Imported::exactly(&[foreign]).filled(&pod_with("{}"));
    assert_eq!(filled, pod_with("spec: {hostname: z}"));
}
