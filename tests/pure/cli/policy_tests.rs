//! `fitout test`, and the cookbook through it.

use std::fs::read_dir;

use support::commands::{PLATFORM, WEB, assert_bad_input, offline};
use support::{Output, ROOT};

const HEAD: &str = "apiVersion: test.fitout.dev/v1alpha1\nkind: PolicyTest\npolicies: [policy.yaml]\nworkload: web.yaml\n";

fn run(test: &str) -> Output {
    let files = [
        ("policy.yaml", PLATFORM),
        ("web.yaml", WEB),
        ("test.yaml", test),
    ];
    offline(&files, &["test", "test.yaml"], "")
}

#[test]
fn each_expectation_that_is_not_met_is_named_with_its_line() {
    let output = run(&format!(
        "{HEAD}cases:
- {{name: fine, expect: {{allowed: true, fields: {{spec: {{paused: null, template: {{spec: {{containers: [{{name: shipper}}]}}}}}}}}}}}}
- {{name: a, expect: {{allowed: false}}}}
- name: b
  patch: &reserved {{spec: {{template: {{spec: {{containers: [{{name: istio-proxy, image: a}}]}}}}}}}}
  expect: {{allowed: true}}
- {{name: c, patch: *reserved, expect: {{allowed: false, violations: [images.forbidLatest]}}}}
- {{name: old, patch: *reserved, stored: *reserved, expect: {{allowed: true, messages: [(existing)]}}}}
- name: d
  expect:
    allowed: true
    fields: {{kind: null, spec: {{template: {{spec: {{securityContext: {{runAsUser: 1}}, containers: [{{name: mesh}}, {{image: b}}]}}}}}}}}
- {{name: e, expect: {{allowed: true, messages: [unsaid]}}}}
"
    ));
    let expected = [
        "test.yaml:7: failed: a: it is allowed",
        "test.yaml:8: failed: b: it is rejected: spec.template.spec.containers[0].name: \"istio-proxy\" is reserved",
        "test.yaml:11: failed: c: it breaks [reservedContainerNames], not [images.forbidLatest]",
        "test.yaml:13: failed: d: kind is \"Deployment\", not absent",
        "test.yaml:13: failed: d: spec.template.spec.containers[mesh] is absent",
        "test.yaml:13: failed: d: spec.template.spec.containers has no item with {\"image\":\"b\"}",
        "test.yaml:13: failed: d: spec.template.spec.securityContext.runAsUser is 1000, not 1",
        "test.yaml:17: failed: e: no message has \"unsaid\"; they are [",
        "7 cases run: 5 failed",
    ];
    let lines = Vec::from_iter(output.stdout.lines());
    let are_as_expected = lines
        .iter()
        .zip(expected)
        .all(|(line, start)| line.starts_with(start));
    assert!(
        are_as_expected && lines.len() == expected.len(),
        "{output:#?}"
    );
    assert_eq!(output.code, Some(1));
}

#[test]
fn a_test_that_could_show_nothing_is_bad_input() {
    let case = |fields: &str| format!("{HEAD}cases:\n- {{name: a, {fields}}}\n");
    let sound = case("expect: {allowed: true}");
    for (test, message) in [
        (WEB.into(), "test.yaml holds no PolicyTest"),
        (
            format!("{HEAD}cases: []"),
            "test.yaml:5: cases: must not be empty",
        ),
        (
            case("expect: {}"),
            "test.yaml:6: cases[0].expect: missing field `allowed`",
        ),
        (
            case("expect: {allowed: true, feilds: {}}"),
            "test.yaml:6: cases[0].expect.feilds: unknown field",
        ),
        (
            case("patch: {kind: Deploymnet}, expect: {allowed: true}"),
            "test.yaml:6: cases[0]: its workload is of no kind",
        ),
        (
            case("context: [{kind: Namespace, metadata: {name: other}}], expect: {allowed: true}"),
            "test.yaml:6: cases[0]: its context has the Namespace \"other\", but its workload is in \"default\"",
        ),
        (
            sound.replace("web.yaml", "gone.yaml"),
            "test.yaml:4: cannot read gone.yaml",
        ),
        (
            sound.replace("[policy.yaml]", "[web.yaml]"),
            "test.yaml:3: web.yaml holds no ClusterWorkloadPolicy",
        ),
        (
            sound.replace("PolicyTest", "PolicyTests"),
            "test.yaml:2: kind: must be PolicyTest",
        ),
    ] {
        assert_bad_input(run(&test), message);
    }
}

#[test]
fn every_policy_of_the_cookbook_passes_its_tests_and_is_in_the_docs() {
    let cookbook = format!("{ROOT}/examples/cookbook");
    let output = offline(&[], &["test", &cookbook], "");
    assert!(
        output.code == Some(0) && output.stdout.ends_with(" 0 failed\n"),
        "{output:#?}"
    );

    let files = read_dir(&cookbook)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in files.filter(|name| name.ends_with(".yaml")) {
        let test = std::fs::read_to_string(format!("{cookbook}/tests/{name}")).unwrap();
        assert!(
            test.contains(&format!("policies: [../{name}]")),
            "{name} has no test"
        );
        assert!(
            include_str!("../../../docs/cookbook.md").contains(&format!("cookbook/{name})")),
            "{name} is not listed"
        );
    }
}
