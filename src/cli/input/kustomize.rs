//! `render` as a KRM function: a `ResourceList` in, and the same out with results.

use anyhow::{Result, anyhow};

use super::documents::{Document, InputObject};
use super::manifests::{self, Edit};
use super::offline::Admitted;
use super::policy_files;
use crate::cli::report::terminal::name_of;
use crate::json::Json;
use crate::policy::Policy;
use crate::{object, yaml};

const CONFIG: &str = "functionConfig";

/// The input's only document, if that is a `ResourceList`.
pub fn resource_list<'a, 's>(documents: &'a [Document<'s>]) -> Option<&'a Document<'s>> {
    let mut filled = documents.iter().filter(|document| document.value.is_set());
    filled.next().filter(|only| {
        only.value.get("kind").text() == "ResourceList"
            && only
                .value
                .get("apiVersion")
                .text()
                .starts_with("config.kubernetes.io/")
            && filled.next().is_none()
    })
}

/// The function's configuration, if that is a policy. Any other object only says how to start the function.
pub fn policy(list: &Document, default_namespace: &str) -> Result<Option<Policy>> {
    let config = list.value.get(CONFIG);
    let compiled =
        policy_files::is_policy(config).then(|| Policy::compile(config, default_namespace));
    compiled.transpose().map_err(|fault| {
        let fault = fault.under(CONFIG);
        let whole = InputObject {
            document: list,
            indices: Vec::new(),
            value: list.value.clone(),
        };
        anyhow!("{}: {fault}", whole.place(fault.field.clone()))
    })
}

pub fn answer(list: &Document, edits: &[Edit], outcomes: &[Admitted]) -> String {
    let mut answer = manifests::edited(list, edits);
    let results: Json = outcomes.iter().flat_map(results).collect();
    answer.set(
        "results",
        Some(results).filter(|results| !results.is_empty()),
    );
    yaml::to_string(&answer)
}

fn results(outcome: &Admitted) -> Vec<Json> {
    let manifest = &outcome.object.value;
    let resource = object! {
        "apiVersion" => manifest.get("apiVersion"),
        "kind" => manifest.get("kind"),
        "name" => name_of(manifest),
        "namespace" => manifest.at(&["metadata", "namespace"]),
    };
    let result = |severity: &str, message: &str, field: Option<&str>| {
        let field = field.map(|path| object! {"path" => path});
        object! {"severity" => severity, "message" => message, "resourceRef" => &resource, "field" => field}
    };
    let errors = outcome.violations.iter().map(|violation| {
        result(
            "error",
            &violation.message(),
            Some(&violation.field.to_string()),
        )
    });
    errors
        .chain(
            outcome
                .warnings
                .iter()
                .map(|warning| result("warning", &warning.to_string(), None)),
        )
        .collect()
}
