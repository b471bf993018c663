//! The commands, run as users run them, beside real kubectl, kustomize, Helm and an API server.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod eject;
mod explain;
mod inputs;
mod integrations;
mod live;
mod plan;
mod policy_files;
mod render;
mod rollout;
mod yaml;

use serde_json::Value;

use support::{Output, Scratch};

/// Adds ids and a sidecar, and reserves a name.
const PLATFORM: &str = "\
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: platform}
spec:
  defaults:
    security: {}
    sidecars: [{name: shipper, image: 'example.com/shipper:1'}]
  rules:
    reservedContainerNames: [istio-proxy]
";

const WEB: &str = "\
kind: Deployment
apiVersion: apps/v1
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: app
        image: example.com/app:1
    metadata:
      labels: {app: web}
  selector:
    matchLabels: {app: web}
";

/// A cluster policy with this spec, in flow style.
fn policy(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: fitout.dev/v1alpha1\nkind: ClusterWorkloadPolicy\nmetadata: {{name: {name}}}\nspec: {spec}\n"
    )
}

/// Runs fitout without a cluster, in a folder that holds these files.
fn offline(files: &[(&str, &str)], args: &[&str], input: &str) -> Output {
    let folder = Scratch::new();
    for (name, text) in files {
        folder.write(name, text);
    }
    support::run(
        support::fitout().current_dir(folder.path()).args(args),
        input,
    )
}

/// Runs a command on standard input, under these policies.
fn under(policies: &str, args: &[&str], input: &str) -> Output {
    offline(
        &[("policy.yaml", policies)],
        &[args, &["--policy", "policy.yaml"]].concat(),
        input,
    )
}

fn documents(text: &str) -> Vec<Value> {
    let documents = fitout::cli::input::documents::parse(text).expect("the text is YAML");
    documents.iter().map(fitout::json::Json::to_value).collect()
}

fn pod(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

fn container_names(workload: &Value) -> Vec<&str> {
    pod(workload)["containers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|item| item["name"].as_str())
        .collect()
}

/// Asserts exit status 2, no result, and this message.
#[track_caller]
fn assert_bad_input(output: Output, message: &str) {
    let output = output.fails_with(message);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (Some(2), ""),
        "{output:#?}"
    );
}
