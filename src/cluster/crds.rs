//! The CustomResourceDefinitions, derived from the policy's Rust types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::policies::status::Status;
use super::policies::{CLUSTER_PLURAL, NAMESPACED_PLURAL, VERSION};
use crate::json::Json;
use crate::model::Origin;
use crate::policy::Spec;
use crate::{array, object};

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

pub fn definitions() -> [Json; 2] {
    let namespaced =
        "Defaults and rules for the workloads of one namespace. Cluster policies come first.";
    [
        definition(
            Origin::CLUSTER_KIND,
            CLUSTER_PLURAL,
            "cwp",
            "Defaults and rules for workloads in any namespace.",
        ),
        definition(Origin::NAMESPACED_KIND, NAMESPACED_PLURAL, "wp", namespaced),
    ]
}

fn definition(kind: &str, plural: &str, short_name: &str, description: &str) -> Json {
    let column = |name: &str, kind: &str, path: &str| object! {"name" => name, "type" => kind, "jsonPath" => path};
    let ready = r#".status.conditions[?(@.type=="Ready")]"#;
    let mut message = column("Message", "string", &format!("{ready}.message"));
    message.set("priority", 1);
    let version = object! {
        "name" => VERSION,
        "served" => true,
        "storage" => true,
        "subresources" => object! {"status" => object! {}},
        "additionalPrinterColumns" => array![
            column("Mode", "string", ".status.mode"),
            column("Ready", "string", &format!("{ready}.status")),
            column("Waiting", "integer", ".status.waiting"),
            column("Violating", "integer", ".status.violating"),
            column("Age", "date", ".metadata.creationTimestamp"),
            message,
        ],
        "schema" => object! {"openAPIV3Schema" => object! {
            "description" => description,
            "type" => "object",
            "properties" => object! {"spec" => schema_of::<Spec>(), "status" => schema_of::<Status>()},
        }},
    };
    object! {
        "apiVersion" => "apiextensions.k8s.io/v1",
        "kind" => "CustomResourceDefinition",
        "metadata" => object! {"name" => format!("{plural}.{}", Origin::GROUP)},
        "spec" => object! {
            "group" => Origin::GROUP,
            "scope" => if kind == Origin::CLUSTER_KIND { "Cluster" } else { "Namespaced" },
            "names" => object! {
                "kind" => kind,
                "plural" => plural,
                "singular" => kind.to_lowercase(),
                "shortNames" => array![short_name],
                "categories" => array!["fitout"],
            },
            "versions" => array![version],
        },
    }
}

fn schema_of<T: JsonSchema>() -> Json {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    structural(
        &settings
            .into_generator()
            .into_root_schema_for::<T>()
            .to_value()
            .into(),
    )
}

/// The part of a JSON Schema that a CRD may hold. fitout checks the rest itself.
fn structural(schema: &Json) -> Json {
    let is_null = |kind: &Json| kind.text() == "null";
    let choices = schema
        .get("anyOf")
        .items()
        .iter()
        .chain(schema.get("oneOf").items());
    let choices: Vec<_> = choices
        .filter(|choice| !is_null(choice.get("type")))
        .map(structural)
        .collect();
    let mut node = match &choices[..] {
        [] => {
            let kind = schema.get("type");
            let kinds: Vec<_> = kind
                .items()
                .iter()
                .chain([kind])
                .filter(|kind| kind.as_str().is_some() && !is_null(kind))
                .collect();
            if let [kind] = kinds[..] {
                typed(kind, schema)
            } else {
                object! {KEEP_UNKNOWN => true}
            }
        }
        [only] => only.clone(),
        all if all.iter().all(|choice| choice.get("enum").is_set()) => {
            object! {"type" => "string", "enum" => Json::from_iter(all.iter().flat_map(|choice| choice.get("enum").items()))}
        }
        _ => object! {KEEP_UNKNOWN => true},
    };
    let inner = node.remove("description");
    if let Some(description) = schema.get("description").as_str().or(inner.as_str()) {
        node.members_mut().insert(
            0,
            ("description".into(), description.replace('\n', " ").into()),
        );
    }
    node
}

fn typed(kind: &Json, schema: &Json) -> Json {
    let inner = |key| {
        Some(schema.get(key))
            .filter(|inner| inner.is_object())
            .map(structural)
    };
    let (fields, values) = (
        schema.get("properties").members(),
        inner("additionalProperties"),
    );
    let allowed = Json::from_iter(
        schema
            .get("enum")
            .items()
            .iter()
            .chain([schema.get("const")]),
    );
    object! {
        "type" => kind,
        "enum" => Some(allowed).filter(|allowed| !allowed.is_empty()),
        "required" => schema.get("required"),
        // Pruning would hide a misspelt field from the webhook, which refuses it whatever the client.
        KEEP_UNKNOWN => (kind.text() == "object" && values.is_none()).then_some(true),
        "items" => inner("items"),
        "additionalProperties" => values,
        "properties" => (!fields.is_empty()).then(|| Json::object(fields.iter().map(|(name, field)| (name.clone(), structural(field))))),
    }
}
