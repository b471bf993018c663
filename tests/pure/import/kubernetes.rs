//! ValidatingAdmissionPolicies, with their bindings and parameters.

use fitout::json::Json;
use fitout::model::Kind;
use support::imports::{Imported, workload_of};
use support::trees::{with, yaml};

use super::{assert_omits, deployment_with, pod_with};

/// A policy, its binding and its parameters, with one value changed.
fn documents(path: &str, value: &str) -> Vec<Json> {
    let documents = yaml(
        "- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: hosts}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      resourceRules:
      - {apiGroups: ['', apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, deployments]}
    variables: [{name: spec, expression: \"object.kind == 'Pod' ? object.spec : object.spec.template.spec\"}]
    validations: [{expression: \"variables.spec.?hostname.orValue('') != params.data.taken\", message: That host is taken}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: everywhere}
  spec: {policyName: hosts, validationActions: [Deny], paramRef: {name: hosts, namespace: admin}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: hosts, namespace: admin}, data: {taken: db, unread: canary}}",
    );
    with(&documents, path, value).items().to_vec()
}

#[test]
fn a_policy_gets_the_parameters_that_it_reads_and_binds_the_pods_of_unlisted_kinds() {
    let imported = Imported::exactly(&documents("1 spec validationActions", "[Warn]"));
    assert_eq!(imported.documents[0].at(&["spec", "mode"]).text(), "Warn");
    assert!(!imported.documents[0].to_string().contains("canary"));
    for kind in [Kind::DEPLOYMENT, Kind::CRON_JOB] {
        let said = imported.violations(&workload_of(kind, &pod_with("spec: {hostname: db}")));
        assert!(said[0].contains(
            "That host is taken; refused by policy hosts (expressions.that-host-is-taken)"
        ));
        assert!(!imported.refuses(&workload_of(kind, &pod_with("{}"))));
    }
}

#[test]
fn a_binding_narrows_its_policy() {
    let narrowing = "{objectSelector: {matchLabels: {tier: db}}, excludeResourceRules: \
        [{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: [deployments], resourceNames: [old]}]}";
    let imported = Imported::exactly(&documents("1 spec matchResources", narrowing));
    let unlabelled = deployment_with("spec: {hostname: db}");
    let labelled = with(&unlabelled, "metadata labels", "{tier: db}");
    let excluded = with(&labelled, "metadata name", "old");
    assert_eq!(
        [unlabelled, labelled, excluded].map(|one| imported.refuses(&one)),
        [false, true, false]
    );
}

#[test]
fn what_cannot_be_converted_is_left_out_with_its_reason() {
    let expression = "0 spec validations 0 expression";
    let cases = [
        ("0 spec failurePolicy", "Ignore", "set failurePolicy: Fail"),
        (
            "0 spec paramKind kind",
            "Secret",
            "whose values do not belong in a policy",
        ),
        (
            "1 spec paramRef name",
            "other",
            "lacks the ConfigMap that holds its parameters",
        ),
        (
            "1 spec paramRef namespace",
            "null",
            "in each workload's namespace",
        ),
        (
            "1 spec validationActions",
            "[Reject]",
            "must list Deny, Warn or Audit",
        ),
        ("0 spec validations", "oops", "validations must be a list"),
        (expression, "has(object.status)", "it reads status"),
        (expression, "request.dryRun", "it reads request.dryRun"),
        (
            expression,
            "request.userInfo.username == ''",
            "request.userInfo for Pods",
        ),
        (
            expression,
            "authorizer.path('/').check('get').allowed()",
            "it reads authorizer",
        ),
        (
            expression,
            "resource.Get('v1')",
            "fitout would refuse the result",
        ),
    ];
    for (path, value, words) in cases {
        assert_omits(&documents(path, value), 0, words);
    }
    let rule = "0 spec matchConstraints resourceRules 0";
    let resources = documents(
        &format!("{rule} resources"),
        "[deployments, deployments/scale]",
    );
    assert_omits(
        &resources,
        1,
        "binding everywhere: left out in part: deployments/scale, since",
    );
    assert_omits(
        &documents(&format!("{rule} operations"), "['*']"),
        1,
        "in part: deletions",
    );
    assert_omits(
        &documents("0 spec auditAnnotations", "[{key: a}]"),
        1,
        "auditAnnotations",
    );
    assert_omits(&resources[..1], 0, "the input has no binding for it");
    assert_omits(&resources[1..], 0, "the input lacks its policy");
}
