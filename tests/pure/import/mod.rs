//! Other engines' policies, imported.

mod command;
mod gatekeeper;
mod kubernetes;
mod kyverno;
mod libraries;

use fitout::json::Json;
use fitout::model::Kind;
use support::imports::{Imported, pod, workload_of};
use support::trees::yaml;

fn pod_with(patch: &str) -> Json {
    pod(&yaml(patch))
}

fn deployment_with(patch: &str) -> Json {
    workload_of(Kind::DEPLOYMENT, &pod_with(patch))
}

/// Asserts that the input gives this many policies, and one omission with these words.
#[track_caller]
fn assert_omits(foreign: &[Json], policies: usize, words: &str) {
    let Imported {
        documents,
        omissions,
        ..
    } = Imported::of(foreign);
    assert!(
        omissions.len() == 1 && omissions[0].contains(words) && documents.len() == policies,
        "wanted {words:?}, got {omissions:?} and {} policies",
        documents.len()
    );
}
