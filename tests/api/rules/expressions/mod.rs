//! Our expressions beside a real ValidatingAdmissionPolicy, and our idea of a workload's defaults beside the real ones.

mod cluster;
mod defaults;
mod generator;

use std::io::Write;

use fitout::expression::Wanted;
use fitout::json::Json;
use serde_json::{Value, json};
use support::expressions::{NoValue, VARIABLES, evaluate, known_answers, literal, subject};

use super::plane;

/// The API server's answer to each expression, with its words: `true`, `false`, `error` or `refused`.
fn ask_api_server(sources: &[&str]) -> Vec<(&'static str, String)> {
    let namespace = plane().namespace();
    let admission_object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": namespace}, "spec": spec});
    let policy = |expressions: Vec<String>| {
        let validations = expressions
            .iter()
            .map(|source| json!({"expression": source}));
        let variables = VARIABLES.map(|(name, source)| json!({"name": name, "expression": source}));
        let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]});
        let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
        let spec = json!({"matchConstraints": {"resourceRules": [rule], "namespaceSelector": selector}, "variables": variables, "validations": Vec::from_iter(validations)});
        admission_object("ValidatingAdmissionPolicy", spec)
    };

    // One refusal lists every expression that does not compile.
    let whole = policy(sources.iter().map(|source| source.to_string()).collect());
    let checked: Value = serde_json::from_str(&plane().dry_run("", &whole).body).expect("JSON");
    let causes = checked["details"]["causes"].as_array();
    let refusal = |index: usize| {
        let field = format!("spec.validations[{index}].expression");
        let cause = causes?.iter().find(|cause| cause["field"] == field)?;
        Some(cause["message"].to_string())
    };

    // The workload's name picks the expression that judges it.
    let accepted = (0..sources.len()).filter(|index| refusal(*index).is_none());
    let guard =
        |index: usize| format!("object.metadata.name != 'n{index}' || ({})", sources[index]);
    let sentinel = "object.metadata.name != 'ready'".to_owned();
    let guarded = policy(accepted.map(guard).chain([sentinel]).collect());
    plane().create("", &guarded).json();
    let binding = json!({"policyName": namespace, "validationActions": ["Deny"]});
    let binding = admission_object("ValidatingAdmissionPolicyBinding", binding);
    plane().create("", &binding).json();
    let submit = |name: &str| {
        let mut workload = subject();
        workload["metadata"]["name"] = name.into();
        plane().dry_run(&namespace, &workload)
    };
    support::wait_until("the policy to bind", || !submit("ready").is_success());

    let answer = |index| match (refusal(index), submit(&format!("n{index}"))) {
        (Some(words), _) => ("refused", words),
        (_, response) if response.is_success() => ("true", String::new()),
        (_, response) if response.body.contains("failed expression") => ("false", String::new()),
        (_, response) => ("error", response.refusal()),
    };
    (0..sources.len()).map(answer).collect()
}

/// Our language is that of Kubernetes 1.34. An earlier server lacks some of its functions, fails a search from past
/// the end of a string, and writes exponents in another way. `words` are such a server's.
fn came_later(source: &str, words: &str) -> bool {
    words.contains("undeclared reference")
        || source.contains("ndexOf(") && words.contains("index out of range")
        || source.contains("'%e'")
}

fn assert_api_server_agrees(cases: &[(&str, &str)]) {
    let theirs = ask_api_server(&Vec::from_iter(cases.iter().map(|case| case.0)));
    let pairs = cases.iter().zip(theirs);
    let differences = pairs.filter(|(ours, theirs)| ours.1 != theirs.0);
    let version = plane().api.get("/version").json();
    let is_earlier = version["minor"].as_str().expect("a version") < "34";
    let (lacking, differences): (Vec<_>, Vec<_>) =
        differences.partition(|((source, _), (_, words))| is_earlier && came_later(source, words));
    if !lacking.is_empty() {
        // The harness would hide what `eprintln!` says in a test that passes.
        let (count, all, version) = (lacking.len(), cases.len(), &version["gitVersion"]);
        writeln!(
            std::io::stderr(),
            "left out {count} of {all} expressions, which need a later CEL than Kubernetes {version} has"
        )
        .expect("stderr is open");
    }
    let shown = differences
        .into_iter()
        .map(|((source, ours), (theirs, words))| {
            format!("{source}\n  we say {ours}, Kubernetes {theirs} {words}")
        });
    let shown = Vec::from_iter(shown).join("\n");
    assert!(shown.is_empty(), "{shown}");
}

#[test]
fn the_known_answers_are_the_api_servers() {
    assert_api_server_agrees(&known_answers());
}

/// `EXPRESSION_SEED` and `EXPRESSION_CASES` choose other expressions, or more.
#[test]
fn generated_expressions_have_the_api_servers_values() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(setting("EXPRESSION_SEED", 1));
    let object = plane().dry_run(&plane().namespace(), &subject()).json();
    let object = Json::from(object);
    let case = |_| {
        let source = generator::expression(&mut random);
        let (value, answer) = match evaluate(&source, Wanted::Field, &object) {
            Ok(value) => (value, "true"),
            Err(NoValue::Failed(_)) => (Json::Null, "error"),
            Err(NoValue::Refused(_)) => (Json::Null, "refused"),
        };
        (format!("dyn({source}) == {}", literal(&value)), answer)
    };
    let cases = Vec::from_iter((0..setting("EXPRESSION_CASES", 600)).map(case));
    let with_value = cases.iter().filter(|case| case.1 == "true").count();
    assert!(
        with_value * 2 > cases.len(),
        "only {with_value} have values"
    );
    for batch in cases.chunks(200) {
        let batch = batch
            .iter()
            .map(|(source, answer)| (source.as_str(), *answer));
        assert_api_server_agrees(&Vec::from_iter(batch));
    }
}
