//! What the commands say of expressions.

use support::commands::{assert_bad_input, offline, policy, under};

const HEAD: &str =
    "apiVersion: fitout.dev/v1alpha1\nkind: ClusterWorkloadPolicy\nmetadata: {name: a}\n";

#[test]
fn a_fault_on_load_has_its_file_line_and_column_however_the_expression_is_written() {
    for (written, place) in [
        ("true && objekt.a", "8:27"),
        ("'''é'' == objekt.a'", "8:29"),
        (r#""\"a\" == objekt.a""#, "8:29"),
        (">-\n        true &&\n\n          objekt.a", "11:11"),
        ("| # objekt\n        true &&\n        objekt.a", "10:9"),
    ] {
        let policy = format!(
            "{HEAD}spec:\n  rules:\n    expressions:\n    - name: a\n      expression: {written}\n"
        );
        let output = offline(
            &[("policy.yaml", &policy)],
            &["check", "--policy", "policy.yaml"],
            "",
        );
        assert_bad_input(
            output,
            &format!(
                "policy.yaml:{place}: spec.rules.expressions[0].expression: unknown variable objekt"
            ),
        );
    }
}

#[test]
fn explain_names_a_false_condition_and_a_stored_workloads_violations() {
    let rules = "{rules: {expressions: [
        {name: few, expression: 'object.spec.replicas > 1', message: too few, field: spec.replicas},
        {name: new, expression: \"request.operation != 'CREATE'\", message: it could not be made again},
        {name: who, expression: \"request.userInfo.username == 'ci'\"}]}}";
    let chosen = "{match: {conditions: [{name: big, expression: 'object.spec.replicas > 9'}]}, defaults: {security: {}}}";
    let mut stored = support::deployment("web");
    stored["metadata"]["uid"] = "1".into();
    let policies = [policy("rules", rules), policy("chosen", chosen)].join("\n---\n");
    let output = under(&policies, &["explain", "-"], &stored.to_string());
    let text = output.stdout;
    for line in [
        "chosen: the condition big is false",
        "spec.replicas: too few; refused by policy rules (expressions.few)\n",
        "spec: it could not be made again; refused by policy rules (expressions.new)\n",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    assert!(!text.contains("expressions.who"), "{text}");
}
