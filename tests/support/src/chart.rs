//! The Helm chart, rendered without a cluster.

use fitout::cli::input::documents;
use serde_json::Value;

use crate::{Clients, Output, ROOT};

pub fn chart() -> String {
    format!("{ROOT}/charts/fitout")
}

pub fn template(values: &Value) -> Output {
    template_with(&[], values)
}

fn template_with(flags: &[&str], values: &Value) -> Output {
    let clients = Clients::new("/dev/null");
    let values = clients.home.write("values.json", values.to_string());
    let args = [
        "template",
        "fitout",
        &chart(),
        "-n",
        "own",
        "--values",
        &values.to_string_lossy(),
    ];
    clients.helm(&[&args, flags].concat())
}

pub fn render(values: Value) -> Vec<Value> {
    render_with(&[], values)
}

/// As [`render`], with more flags for Helm.
pub fn render_with(flags: &[&str], values: Value) -> Vec<Value> {
    let objects = documents::parse(&template_with(flags, &values).ok().stdout)
        .expect("the chart renders YAML");
    objects.iter().map(|object| object.to_value()).collect()
}
