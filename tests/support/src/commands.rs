//! Inputs for the commands, and ways to run them without a cluster.

use fitout::json::Json;
use serde_json::Value;

use crate::{Output, Scratch};

/// Adds ids and a sidecar, and reserves a name.
pub const PLATFORM: &str = "\
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: platform}
spec:
  defaults:
    security: {runAsUser: 1000}
    sidecars: [{name: shipper, image: 'example.com/shipper:1'}]
  rules:
    reservedContainerNames: [istio-proxy]
";

/// As [`PLATFORM`], but it names no user and so has nothing to warn of.
pub const QUIET_PLATFORM: &str = "\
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

pub const WEB: &str = "\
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
pub fn policy(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: fitout.dev/v1alpha1\nkind: ClusterWorkloadPolicy\nmetadata: {{name: {name}}}\nspec: {spec}\n"
    )
}

/// This policy, beside one for another kind and one that holds a password.
pub fn with_others(platform: &str) -> String {
    let others = [
        policy(
            "databases",
            "{match: {kinds: [StatefulSet]}, defaults: {security: {runAsUser: 1000}}}",
        ),
        policy(
            "proxied",
            "{defaults: {proxy: {http: 'http://me:canary@proxy:3128'}}}",
        ),
    ];
    format!("{platform}---\n{}", others.join("---\n"))
}

/// Runs fitout without a cluster, in a folder that holds these files.
pub fn offline(files: &[(&str, &str)], args: &[&str], input: &str) -> Output {
    let folder = Scratch::new();
    for (name, text) in files {
        folder.write(name, text);
    }
    crate::run(crate::fitout().current_dir(folder.path()).args(args), input)
}

/// Runs a command on standard input, under these policies.
pub fn under(policies: &str, args: &[&str], input: &str) -> Output {
    offline(
        &[("policy.yaml", policies)],
        &[args, &["--policy", "policy.yaml"]].concat(),
        input,
    )
}

/// What `fitout render` makes of one manifest, under the policies in a file.
pub fn render(policy_file: &std::path::Path, namespace: &str, manifest: &Json) -> Json {
    let mut command = crate::fitout();
    command.args(["render", "-o", "json", "-n", namespace, "-", "--policy"]);
    let mut list = crate::run(command.arg(policy_file), &manifest.to_string()).json();
    list["items"][0].take().into()
}

pub fn documents(text: &str) -> Vec<Value> {
    let documents = fitout::cli::input::documents::parse(text).expect("the text is YAML");
    documents.iter().map(Json::to_value).collect()
}

pub fn pod(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

pub fn container_names(workload: &Value) -> Vec<&str> {
    pod(workload)["containers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|item| item["name"].as_str())
        .collect()
}

/// Asserts exit status 2, no result, and this message.
#[track_caller]
pub fn assert_bad_input(output: Output, message: &str) {
    let output = output.fails_with(message);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (Some(2), ""),
        "{output:#?}"
    );
}
