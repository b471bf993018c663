//! Expressions with known answers, and asking ours.

use fitout::expression::{Compiler, Evaluation, Input, InputSet, Wanted};
use fitout::json::Json;
use fitout::model::budget::{Budget, Share};
use serde_json::{Value, json};

pub const CLUSTER: Share = Share {
    is_namespaced: false,
    is_enforced: true,
};

/// The variables that the known answers may use.
pub const VARIABLES: [(&str, &str); 3] = [
    ("count", "object.spec.replicas"),
    ("nothing", "dyn(null)"),
    ("broken", "object.missing"),
];

/// Why an expression has no value.
#[derive(Debug, PartialEq)]
pub enum NoValue {
    Refused(String),
    Failed(String),
}

/// Evaluates an expression as a cluster policy would, on the creation of `object`.
pub fn evaluate(source: &str, wanted: Wanted, object: &Json) -> Result<Json, NoValue> {
    let mut compiler = Compiler::new(CLUSTER);
    for (name, variable) in VARIABLES
        .into_iter()
        .filter(|_| source.contains("variables"))
    {
        compiler.declare(name, variable).expect("a sound variable");
    }
    let compiled = compiler.compile(source, wanted, InputSet::REVIEW);
    let expression = compiled.map_err(|fault| NoValue::Refused(fault.to_string()))?;
    let inputs = |input| match input {
        Input::Object => object.clone(),
        _ => Json::Null,
    };
    let budget = Budget::default();
    let value = Evaluation::new(&inputs, budget.of(CLUSTER)).json(&expression);
    value.map_err(|failure| NoValue::Failed(failure.to_string()))
}

/// `true`, `false`, `error` or `refused`.
pub fn answer(source: &str, object: &Json) -> &'static str {
    match evaluate(source, Wanted::Bool, object) {
        Ok(Json::Bool(true)) => "true",
        Ok(Json::Bool(false)) => "false",
        Ok(_) | Err(NoValue::Failed(_)) => "error",
        Err(NoValue::Refused(_)) => "refused",
    }
}

/// Each expression of `answers.txt` with its answer. One test asks us, and another the API server.
pub fn known_answers() -> Vec<(&'static str, &'static str)> {
    let lines = include_str!("answers.txt").lines();
    let cases = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let split = cases.map(|line| line.split_once(' ').expect("an answer and an expression"));
    split.map(|(answer, source)| (source, answer)).collect()
}

/// The Deployment that the known answers are about.
pub fn subject() -> Value {
    let mut object = crate::deployment("shop");
    object["metadata"]["labels"] = json!({"team": "till", "example.com/tier": "2"});
    object["spec"]["replicas"] = json!(3);
    object["spec"]["template"]["spec"]["containers"] = json!([
        {
            "name": "app",
            "image": "example.com/shop/app:1.4.2",
            "args": ["--port", "80", ""],
            "env": [{"name": "PASSWORD", "value": "hunter2"}],
            "ports": [{"containerPort": 80}, {"containerPort": 443}],
            "resources": {"limits": {"memory": "512Mi", "cpu": "500m"}},
        },
        {"name": "log", "image": "log:2", "securityContext": {"privileged": false}},
    ]);
    object
}

/// A value as an expression.
pub fn literal(value: &Json) -> String {
    let spelt = match value {
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Json::Object(members) => {
            let members = members.iter();
            let entries = members.map(|(key, value)| format!("{key:?}: {}", literal(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        scalar => scalar.to_string(),
    };
    format!("dyn({spelt})")
}
