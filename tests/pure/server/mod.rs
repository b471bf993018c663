//! `fitout serve` as a process, spoken to directly.

mod connections;
mod files;
mod limits;
mod reviews;
mod socket;
mod start;

use serde_json::{Value, json};
use support::{Fitout, Scratch, deployment, fitout, review};

fn serve(flags: &[&str]) -> Fitout {
    Fitout::start(Scratch::new(), fitout().arg("serve").args(flags))
}

fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": {"name": name}, "spec": spec})
}

fn ordinary_review() -> Value {
    review("shop", &deployment("web"), None)
}

/// The JSON Patch of an ordinary review, as text.
fn ordinary_patch(server: &Fitout) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let answer = server.webhook.post("/mutate", &ordinary_review()).json();
    let patch = BASE64_STANDARD.decode(answer["response"]["patch"].as_str().unwrap_or_default());
    String::from_utf8(patch.expect("the patch is base64")).expect("the patch is text")
}

fn wait_for_log(server: &Fitout, text: &str) {
    support::wait_until(text, || server.log().contains(text));
}

#[track_caller]
fn assert_metric(server: &Fitout, line: &str) {
    let metrics = server.admin.get("/metrics").body;
    assert!(
        metrics.lines().any(|found| found == line),
        "no {line} in\n{metrics}"
    );
}
