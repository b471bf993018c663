//! Real parts for tests and benchmarks: etcd and kube-apiserver, kubectl and Helm, and `fitout serve`.

pub mod blueprints;
pub mod chart;
mod clients;
pub mod commands;
mod control_plane;
pub mod expressions;
pub mod facts;
mod http;
pub mod imports;
pub mod outsized;
mod process;
pub mod registry;
pub mod rules;
mod serve;
mod site;
pub mod trees;
mod webhooks;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use clients::{Clients, Output, fitout, run, tool};
pub use control_plane::ControlPlane;
pub use http::{Client, Response};
pub use process::{Process, Scratch};
pub use serve::{Fitout, review};
pub use site::LiveSite;
pub use webhooks::Registration;

/// The root of the repository.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Long enough for a loaded machine; only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `attempt` is `Ok`, and panics with the last error if it never is.
#[track_caller]
pub fn eventually<T, E: std::fmt::Display>(
    what: &str,
    mut attempt: impl FnMut() -> Result<T, E>,
) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(
                Instant::now() < deadline,
                "gave up waiting for {what}: {error}"
            ),
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || {
        condition().then_some(()).ok_or("it did not happen")
    });
}

/// A path in the corpus of public workloads, which is kept beside the project.
pub fn corpus(path: &str) -> PathBuf {
    let path = Path::new(ROOT).join("../shared/corpus").join(path);
    assert!(path.exists(), "the corpus tests need {}", path.display());
    path
}

/// The corpus's manifests, by name.
pub fn corpus_workloads() -> Vec<PathBuf> {
    let entries = corpus("workloads")
        .read_dir()
        .expect("the corpus is readable");
    let mut files: Vec<_> = entries
        .map(|entry| entry.expect("the corpus is readable").path())
        .collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    files.sort();
    files
}

/// The smallest valid Deployment, with one container, `app`.
pub fn deployment(name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "app", "image": "example.com/app:1"}]},
            },
        },
    })
}

/// The API path of the collection that `object` belongs to.
pub fn collection(namespace: &str, object: &Value) -> String {
    let version = object["apiVersion"]
        .as_str()
        .expect("the object has an apiVersion");
    let kind = object["kind"]
        .as_str()
        .expect("the object has a kind")
        .to_lowercase();
    let plural = kind
        .strip_suffix('y')
        .map_or_else(|| format!("{kind}s"), |stem| format!("{stem}ies"));
    let root = if version == "v1" { "api" } else { "apis" };
    match namespace {
        "" => format!("/{root}/{version}/{plural}"),
        _ => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
    }
}

/// `examples/every-builder.yaml`, for every namespace, with computed defaults of each sort and some that are rarer.
pub fn every_builder() -> String {
    let mut policy = trees::yaml(include_str!("../../../examples/every-builder.yaml"));
    policy.entry("spec").remove("match");
    let defaults = policy.entry_at(&["spec", "defaults"]);
    let computed = trees::yaml(include_str!("computed.yaml"));
    for (list, items) in computed.members() {
        defaults
            .entry(list)
            .items_mut()
            .extend_from_slice(items.items());
    }
    defaults.set("emptyDirSizeLimit", "1Gi");
    let label = trees::yaml("{$cel: \"string(size(containers)) + '-' + object.kind\"}");
    defaults
        .entry_at(&["template", "metadata", "labels"])
        .set("example.com/shape", label);
    policy.to_string()
}
