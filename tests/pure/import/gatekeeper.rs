//! Gatekeeper's templates, constraints and mutations.

use fitout::json::Json;
use support::imports::Imported;
use support::rules::{Judge, broken};
use support::trees::{with, yaml};

use super::{assert_omits, deployment_with, pod_with};

/// A template, its constraint and Gatekeeper's settings, with one value changed.
fn documents(path: &str, value: &str) -> Vec<Json> {
    let documents = yaml(
        "- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: hosts}
  spec:
    crd: {spec: {names: {kind: Hosts}, validation: {openAPIV3Schema: {properties: {taken: {default: [db]}}}}}}
    targets:
    - code:
      - engine: K8sNativeValidation
        source:
          validations:
          - expression: request.operation == 'UPDATE' || !(variables.anyObject.spec.?hostname.orValue('') in variables.params.taken)
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: Hosts
  metadata: {name: taken}
  spec: {parameters: {}, match: {kinds: [{apiGroups: [''], kinds: [Pod]}], excludedNamespaces: [lab-*]}}
- {apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, spec: {match: [{processes: ['*'], excludedNamespaces: [admin]}]}}",
    );
    with(&documents, path, value).items().to_vec()
}

#[test]
fn a_constraint_keeps_its_namespaces_its_action_and_its_schemas_defaults() {
    let imported = Imported::exactly(&documents("1 spec enforcementAction", "dryrun"));
    assert_eq!(imported.documents[0].at(&["spec", "mode"]).text(), "Warn");
    let taken = deployment_with("spec: {hostname: db}");
    let refuses_in = |namespace| imported.refuses(&with(&taken, "metadata namespace", namespace));
    assert_eq!(
        ["shop", "lab-1", "admin"].map(refuses_in),
        [true, false, false]
    );
}

#[test]
fn a_new_template_counts_as_the_creation_of_pods() {
    let imported = Imported::exactly(&documents("1 spec enforcementAction", "deny"));
    let judge = Judge::of(imported.documents.iter().map(Json::to_value));
    let (free, taken) = (
        deployment_with("{}"),
        deployment_with("spec: {hostname: db}"),
    );
    let update = |old: &Json, new: &Json| judge.update(&old.to_value(), &new.to_value());
    assert_eq!(broken(&update(&free, &taken)), ["expressions.taken"]);
    assert!(broken(&update(&taken, &with(&taken, "spec replicas", "3"))).is_empty());
    let image = "{spec: {hostname: db}, app: {image: 'app:2'}}";
    assert!(broken(&update(&pod_with("spec: {hostname: db}"), &pod_with(image))).is_empty());
}

#[test]
fn what_cannot_be_converted_is_left_out_with_its_reason() {
    let rego = documents("0 spec targets", "[{rego: package a}]");
    assert_omits(&rego, 0, "its template has only Rego");
    assert_omits(&rego[..1], 0, "the input has no constraint for it");
    assert_omits(&rego[1..], 0, "the input lacks its ConstraintTemplate");
    assert_omits(
        &documents("1 spec enforcementAction", "block"),
        0,
        "\"block\" is unknown",
    );
    assert_omits(
        &documents("1 spec match source", "Generated"),
        0,
        "that Gatekeeper expands",
    );
    let kinds = documents("1 spec match kinds", "[{kinds: [Pod, Service]}]");
    assert_omits(&kinds, 1, "in part: Service, since");
}

#[test]
fn an_assignment_is_imported_only_if_it_fills() {
    let assign = yaml(
        "apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata: {name: folder}
spec:
  applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}]
  location: 'spec.containers[name: *].workingDir'
  parameters: {assign: {value: /work}, pathTests: [{subPath: 'spec.containers[name:*].workingDir', condition: MustNotExist}]}",
    );
    let label = "{match: {kinds: [{kinds: [Pod]}]}, location: 'metadata.labels.\"example.com/a\"', parameters: {assign: {value: b}}}";
    let label = with(&with(&assign, "kind", "AssignMetadata"), "spec", label);
    let filled = Imported::exactly(&[assign.clone(), label]).filled(&deployment_with("{}"));
    assert_eq!(
        filled,
        deployment_with("{app: {workingDir: /work}, metadata: {labels: {example.com/a: b}}}")
    );
    assert_omits(
        &[with(&assign, "spec parameters pathTests", "null")],
        0,
        "it may overwrite",
    );
    assert_omits(
        &[with(&assign, "kind", "ModifySet")],
        0,
        "fitout only fills",
    );
    assert_omits(
        &[with(&assign, "spec location", "'spec.volumes[name: a].b'")],
        0,
        "picks items of volumes",
    );
}
