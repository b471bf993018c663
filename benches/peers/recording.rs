//! Reviews as a real API server sends them, for workloads that fitout has admitted.

use fitout::json::Json;
use serde_json::{Value, json};
use support::{ControlPlane, Fitout};

use crate::registering::{by_url, register};
use crate::{handlers, servers};

pub const TYPICAL: &str = "kuma--kuma-default-ingress";
pub const LARGE: &str = "argo-cd--argocd-server";
const STEPS: [&str; 3] = ["create", "update, new image", "update, same template"];

#[derive(Clone)]
pub struct Review {
    pub kind: String,
    pub body: Vec<u8>,
}

/// Reviews that are sent in turn.
pub struct Case {
    pub name: String,
    pub reviews: Vec<Review>,
}

pub fn workload(name: &str) -> Value {
    let text = std::fs::read_to_string(support::corpus(&format!("workloads/{name}.yaml")))
        .expect("a corpus file");
    let mut manifest: Json = fitout::cli::input::documents::parse(&text)
        .expect("a manifest")
        .remove(0);
    manifest.entry("metadata").remove("namespace");
    manifest.to_value()
}

/// Each step is a client-side apply.
pub fn record(plane: &ControlPlane) -> Vec<Case> {
    let (namespace, recorder, fitout) = (
        plane.namespace(),
        servers::rust_handlers(),
        Fitout::with_policies(crate::JOB),
    );
    register(
        plane,
        "Mutating",
        &namespace,
        by_url(recorder.address, "/record", &recorder.authority),
    );
    let _registration = plane.register(&fitout, &[&namespace]);
    let record_steps = |name: &str| -> Option<[Review; 3]> {
        let mut manifest = workload(name);
        let apply = |manifest: &Value| {
            let applied = plane
                .kubectl_with(
                    &["apply", "--validate=false", "-n", &namespace, "-f", "-"],
                    manifest,
                )
                .code
                == Some(0);
            let body = std::fs::read(recorder.files.path().join(handlers::LAST_REVIEW))
                .expect("a recorded review");
            applied.then(|| Review {
                kind: manifest["kind"].as_str().unwrap_or_default().into(),
                body,
            })
        };
        let create = apply(&manifest)?;
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] =
            json!("example.com/app:next");
        let changed = apply(&manifest)?;
        manifest["spec"]["minReadySeconds"] = json!(7);
        let unchanged = apply(&manifest)?;
        plane
            .api
            .delete(&support::collection(&namespace, &manifest))
            .json();
        Some([create, changed, unchanged])
    };

    let files = support::corpus_workloads();
    let names = files.iter().filter_map(|file| file.file_stem()?.to_str());
    let recorded: Vec<_> = names
        .filter_map(|name| Some((name, record_steps(name)?)))
        .collect();
    let mut cases = Vec::new();
    for (label, only) in [
        ("typical", Some(TYPICAL)),
        ("large", Some(LARGE)),
        ("corpus", None),
    ] {
        for (index, step) in STEPS.iter().enumerate() {
            let chosen = recorded
                .iter()
                .filter(|(name, _)| only.is_none_or(|only| only == *name));
            let reviews: Vec<_> = chosen.map(|(_, steps)| steps[index].clone()).collect();
            let kilobytes = reviews
                .iter()
                .map(|review| review.body.len())
                .sum::<usize>() as f64
                / reviews.len() as f64
                / 1e3;
            cases.push(Case {
                name: format!("{label} {step}, {kilobytes:.0} KB"),
                reviews,
            });
        }
    }
    println!(
        "\nRecorded reviews of {} of {} workloads.",
        recorded.len(),
        files.len()
    );
    cases
}
