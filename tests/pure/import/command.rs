//! `fitout import` itself: what it prints, and how it ends.

use fitout::json::Json;
use fitout::object;
use support::commands::{WEB, assert_bad_input, documents, offline, under};
use support::imports::{Imported, cluster_policy, pod};

const FOREIGN: &str = "\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: images}
spec:
  validationFailureAction: Enforce
  rules:
  - name: own-registry
    match: {any: [{resources: {kinds: [Pod]}}]}
    exclude: {any: [{resources: {namespaces: [lab]}}]}
    validate:
      message: Images must come from our registry.
      foreach:
      - list: request.object.spec.[ephemeralContainers, initContainers, containers][]
        pattern: {image: registry.example.com/*}
";

const OURS: &str = "\
# Imported from ClusterPolicy images.
# It is for Pods, so each workload is judged by its pod template.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata:
  name: images
spec:
  match:
    kinds:
    - \"*\"
    conditions:
    - name: matches
      expression: object.metadata.namespace != 'lab'
  rules:
    expressions:
    - name: own-registry
      each: container
      expression: container.image.startsWith('registry.example.com/')
      message: Images must come from our registry.
";

#[test]
fn it_prints_the_policy_of_the_manual_which_check_then_enforces() {
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": documents(FOREIGN)});
    for input in [FOREIGN.into(), list.to_string()] {
        let output = offline(&[], &["import", "-"], &input).ok();
        assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (OURS, ""));
    }
    let manual = include_str!("../../../docs/import.md");
    assert!(manual.contains(FOREIGN) && manual.contains(OURS));
    let report = under(OURS, &["check"], WEB);
    assert!(
        report.code == Some(1)
            && report
                .stdout
                .contains("Images must come from our registry.")
    );
}

#[test]
fn an_omission_is_named_with_its_place_and_the_rest_is_printed() {
    let input = format!("{FOREIGN}  - {{name: copy, generate: {{kind: Secret}}}}\n");
    let output = offline(&[("old.yaml", &input)], &["import", "old.yaml"], "");
    let omission = "rule copy: left out: the rule.generate has no counterpart";
    assert_eq!(
        output.stderr,
        format!("fitout: old.yaml:1: ClusterPolicy images: {omission}\n")
    );
    assert!(
        output
            .stdout
            .contains(&format!("# Incomplete: {omission}.\n"))
    );
    assert_eq!(
        (output.code, documents(&output.stdout)),
        (Some(1), documents(OURS))
    );
}

#[test]
fn input_for_the_wrong_command_is_an_error() {
    assert_bad_input(
        offline(&[], &["import", "-"], WEB),
        "the input holds no policy of Kyverno",
    );
    assert_bad_input(
        under(&format!("{OURS}---\n{FOREIGN}"), &["check"], WEB),
        "policy.yaml:22: this ClusterPolicy is for another engine; convert it with fitout import",
    );
}

#[test]
fn users_text_stays_text_in_expressions_and_comments() {
    let hostile = "a') + ('\\\"\n---\u{2028}kind: Pod\u{85}\u{1b}[0m #";
    let annotated =
        |value: &str| object! {"metadata" => object! {"annotations" => object! {"it's" => value}}};
    let mut foreign = cluster_policy(
        "house",
        &object! {"name" => hostile, "validate" => object! {"pattern" => annotated(hostile)}},
    );
    let unconvertible: Json = object! {"name" => hostile, "generate" => true};
    foreign
        .entry_at(&["spec", "rules"])
        .items_mut()
        .push(unconvertible);
    let imported = Imported::of(&[foreign]);
    assert_eq!((imported.documents.len(), imported.omissions.len()), (1, 1));
    assert_eq!(
        [hostile, "a"].map(|value| imported.refuses(&pod(&annotated(value)))),
        [false, true]
    );
}
