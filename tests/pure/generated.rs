//! Files that are derived from the policy's types. `UPDATE_GENERATED=1 cargo test --test pure generated` writes them.

use std::fmt::Write;
use std::path::Path;

use fitout::cluster::crds;
use fitout::json::Json;
use support::{ROOT, fitout, run};

const INTRODUCTION: &str = "# Policy reference

Every field of a `ClusterWorkloadPolicy` and a `WorkloadPolicy`, which share one spec. `kubectl explain cwp.spec` shows
the same text, and [Policies](policies.md) explains how they work together. An unknown field is an error. A *fragment*
is a piece of a Kubernetes object, written as it is there.

<!-- Generated from the Rust types: UPDATE_GENERATED=1 cargo test --test pure generated -->
";

fn assert_current(path: &str, expected: &str) {
    let file = Path::new(ROOT).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, expected).expect("the file is writable");
    }
    let is_current = std::fs::read_to_string(file).is_ok_and(|found| found == expected);
    assert!(
        is_current,
        "{path} is out of date: run UPDATE_GENERATED=1 cargo test --test pure generated"
    );
}

fn schema() -> Json {
    crds::definitions()[0].at(&["spec", "versions"]).items()[0]
        .at(&["schema", "openAPIV3Schema"])
        .clone()
}

/// The object that a field holds, through any lists and maps, and what that adds to its path.
fn element(schema: &Json) -> (&Json, String) {
    for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema.get(key).is_set() {
            let (inner, rest) = element(schema.get(key));
            return (inner, format!("{suffix}{rest}"));
        }
    }
    (schema, String::new())
}

/// Every object with fields, outermost first, by its path.
fn objects<'a>(path: String, schema: &'a Json, found: &mut Vec<(String, &'a Json)>) {
    let (object, suffix) = element(schema);
    let (path, fields) = (path + &suffix, object.get("properties").members());
    if !fields.is_empty() {
        found.push((path.clone(), object));
    }
    fields
        .iter()
        .for_each(|(name, field)| objects(format!("{path}.{name}"), field, found));
}

fn all_objects(schema: &Json) -> Vec<(String, &Json)> {
    let mut found = Vec::new();
    schema
        .get("properties")
        .members()
        .iter()
        .for_each(|(name, part)| objects(name.to_string(), part, &mut found));
    found
}

fn type_name(schema: &Json) -> String {
    let choices: Vec<_> = schema
        .get("enum")
        .items()
        .iter()
        .map(|choice| format!("`{}`", choice.text()))
        .collect();
    match schema.get("type").text() {
        _ if !choices.is_empty() => choices.join(", "),
        "array" => format!("list of {}", type_name(schema.get("items"))),
        "object" if schema.get("additionalProperties").is_set() => {
            format!("map of {}", type_name(schema.get("additionalProperties")))
        }
        "object" if schema.get("properties").is_null() => "fragment".into(),
        "" => "number or string".into(),
        other => other.into(),
    }
}

fn reference() -> Result<String, std::fmt::Error> {
    let (schema, mut page) = (schema(), String::from(INTRODUCTION));
    for (path, object) in all_objects(&schema) {
        writeln!(
            page,
            "\n## `{path}`\n\n| Field | Type | Meaning |\n|---|---|---|"
        )?;
        for (name, field) in object.get("properties").members() {
            let (inner, suffix) = element(field);
            let anchor = format!("{path}{name}{suffix}")
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "");
            let label = if inner.get("properties").is_set() {
                format!("[`{name}`](#{anchor})")
            } else {
                format!("`{name}`")
            };
            let required = if object.get("required").items().contains(&name.into()) {
                ", required"
            } else {
                ""
            };
            let meaning = field
                .get("description")
                .text()
                .replace('|', "\\|")
                .replace('<', "&lt;");
            writeln!(
                page,
                "| {label} | {}{required} | {meaning} |",
                type_name(field)
            )?;
        }
    }
    Ok(page)
}

#[test]
fn the_charts_crds_are_current_and_fit_a_client_side_apply() {
    assert_current(
        "charts/fitout/crds/policies.yaml",
        &run(fitout().arg("crds"), "").ok().stdout,
    );
    assert!(
        crds::definitions()
            .iter()
            .all(|definition| definition.to_string().len() < 200 << 10)
    );
}

#[test]
fn the_reference_is_current() {
    assert_current("docs/reference.md", &reference().unwrap());
}

#[test]
fn every_field_has_a_description() {
    let (schema, mut bare) = (schema(), Vec::new());
    for (path, object) in all_objects(&schema) {
        let fields = object.get("properties").members().iter();
        bare.extend(
            fields
                .filter(|(_, field)| field.get("description").is_null())
                .map(|(name, _)| format!("{path}.{name}")),
        );
    }
    assert!(
        bare.is_empty(),
        "these fields need a doc comment: {bare:#?}"
    );
}
