//! Answers, faults on load, and failures.

use std::cell::RefCell;

use fitout::expression::{Compiler, Evaluation, Input, InputSet, Wanted};
use fitout::json::Json;
use fitout::k8s::workload_defaults;
use fitout::model::budget::Budget;
use serde_json::{Value, json};
use support::expressions::{CLUSTER, NoValue, answer, evaluate, known_answers, subject};

fn stored_subject() -> Json {
    let mut object = subject().into();
    workload_defaults::complete("Deployment", &["spec", "template"], &mut object);
    object
}

fn assert_answers(object: &Json, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|case| answer(case.0, object) != case.1);
    let shown = wrong.map(|(source, known)| {
        let ours = evaluate(source, Wanted::Bool, object);
        format!("{source}\n  should be {known}, but is {ours:?}")
    });
    let shown = Vec::from_iter(shown).join("\n");
    assert!(shown.is_empty(), "{shown}");
}

#[test]
fn expressions_get_their_known_answers() {
    assert_answers(&stored_subject(), &known_answers());
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_expressions_get_the_api_servers_answers() {
    let text = std::fs::read_to_string(support::corpus("../cases/cel-answers.jsonl")).unwrap();
    let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
    let lines: Vec<Value> = lines.collect();
    let answers: Vec<_> = lines[1..]
        .iter()
        .map(|case| case["answer"].as_str().unwrap().to_lowercase())
        .collect();
    let cases = lines[1..].iter().zip(&answers).map(|(case, answer)| {
        let source = case["expression"].as_str().unwrap();
        (source, answer.split(' ').next().unwrap())
    });
    assert_answers(&lines[0]["object"].clone().into(), &Vec::from_iter(cases));
}

#[test]
fn a_fault_on_load_has_its_line_and_column() {
    for (source, fault) in [
        (
            "true &&\n  'é' == objekt.kind",
            "unknown variable objekt; here there are object, pod, containers, namespaceObject and variables (at 2:10 of the expression)",
        ),
        (
            "true && // a note\n'a'.sise() == 1",
            "unknown function sise (at 2:9 of the expression)",
        ),
        (
            "object.a ==\n== 1",
            "syntax error: unexpected token (at 2:1 of the expression)",
        ),
        (
            "'a' == 1",
            "== cannot be applied to (string, int) (at 1:5 of the expression)",
        ),
        (
            "'a'",
            "expected bool, found string (at 1:1 of the expression)",
        ),
        (
            "has(request.name)",
            "request cannot decide a default, which must come out the same for every request (at 1:5 of the expression)",
        ),
        (
            "container.tty",
            "container exists only under each: container and in containers[].fill (at 1:1 of the expression)",
        ),
        (
            "variables.later",
            "variables.later is not declared before this (at 1:10 of the expression)",
        ),
        (
            "variables.user == 'a'",
            "variables.user reads request, which cannot decide a default, which must come out the same for every request (at 1:10 of the expression)",
        ),
    ] {
        let mut compiler = Compiler::new(CLUSTER);
        compiler.declare("who", "request.userInfo").unwrap();
        compiler.declare("user", "variables.who.username").unwrap();
        let refused = compiler.compile(source, Wanted::Bool, InputSet::WORKLOAD);
        assert_eq!(refused.unwrap_err().to_string(), fault);
    }
}

#[test]
fn a_failure_names_its_cause_and_quotes_no_value() {
    for (source, cause) in [
        ("object.spec.nothing", "no such key: nothing"),
        ("SECRET.x", "cannot read x of string"),
        (
            "object.metadata.labels[SECRET]",
            "no such key (the key is computed, and so is not shown)",
        ),
        ("SECRET + 1", "+ cannot be applied to (string, int)"),
        (
            "SECRET < 1",
            "a comparison cannot be applied to (string, int)",
        ),
        ("SECRET && true", "expected bool, found string"),
        ("int(SECRET)", "the string is not a number of that type"),
        ("quantity(SECRET)", "the string is not a quantity"),
        ("url(SECRET)", "the string is not a URL"),
        ("ip(SECRET)", "the string is not an IP address"),
        ("duration(SECRET)", "the string is not a duration"),
        (
            "'a'.matches(SECRET + '(')",
            "the regular expression has a bad group, class or repetition",
        ),
    ] {
        let secret = "object.spec.template.spec.containers[0].env[0].value";
        let source = source.replace("SECRET", secret);
        let failed = evaluate(&source, Wanted::Field, &stored_subject());
        assert_eq!(failed, Err(NoValue::Failed(cause.into())), "{source}");
    }
}

#[test]
fn variables_and_inputs_are_computed_once_and_only_when_used() {
    let mut compiler = Compiler::new(CLUSTER);
    compiler.declare("broken", "namespaceObject.x").unwrap();
    compiler.declare("kinds", "[1].map(n, pod.kind)").unwrap();
    let mut compile = |source| compiler.compile(source, Wanted::Bool, InputSet::REVIEW);
    let lazy = compile("[7, 8].all(n, variables.kinds == ['Pod'] && n > 6) || variables.broken");
    let failing = compile("variables.broken").unwrap();

    let asked = RefCell::new(Vec::new());
    let inputs = |input| {
        asked.borrow_mut().push(input);
        Json::from(json!({"kind": "Pod"}))
    };
    let budget = Budget::default();
    let mut evaluation = Evaluation::new(&inputs, budget.of(CLUSTER));
    assert_eq!(evaluation.holds(&lazy.unwrap()), Ok(true));
    assert_eq!(*asked.borrow(), [Input::Pod]);
    let failure = evaluation.holds(&failing).unwrap_err();
    assert_eq!(failure.to_string(), "variables.broken: no such key: x");
}

#[test]
fn a_field_may_mix_types_and_leaves_out_what_has_no_value() {
    let source = "{'a': [1, 'x'], 'b': object.?nothing, 'c': object.?kind, 'd': quantity('1Gi').add(quantity('1Gi'))}";
    let expected = json!({"a": [1, "x"], "c": "Deployment", "d": "2Gi"});
    let value = evaluate(source, Wanted::Field, &stored_subject());
    assert_eq!(value, Ok(expected.into()));
}

#[test]
fn a_null_member_is_absent_and_keys_come_in_order() {
    let object = r#"{"b": 1, "gone": null, "a": 2}"#.parse().unwrap();
    let source = "!has(object.gone) && size(object) == 2 && object.map(k, k) == ['a', 'b']";
    assert_eq!(answer(source, &object), "true");
}
