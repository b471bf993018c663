//! What a tenant may store to wear fitout out. The tests store a few of each, and the benchmark many.

use serde_json::{Value, json};

use crate::deployment;

fn with_container_field(name: &str, field: &str, value: Value) -> Value {
    let mut object = deployment(name);
    object["spec"]["template"]["spec"]["containers"][0][field] = value;
    object
}

pub fn with_long_variable(name: &str) -> Value {
    let variable = json!({"name": "LONG", "value": "x".repeat(1_000_000)});
    with_container_field(name, "env", json!([variable]))
}

pub fn with_args(name: &str, count: usize) -> Value {
    with_container_field(name, "args", json!(vec!["a"; count]))
}

pub fn with_containers(name: &str, count: usize) -> Value {
    let mut object = deployment(name);
    let container = |index| json!({"name": format!("c{index}"), "image": "example.com/app:1"});
    object["spec"]["template"]["spec"]["containers"] = (0..count).map(container).collect();
    object
}

/// A Deployment with a config digest, which reads each of these ConfigMaps.
pub fn reading(name: &str, config_maps: impl Iterator<Item = String>) -> Value {
    let sources = config_maps.map(|name| json!({"configMapRef": {"name": name}}));
    let mut object = with_container_field(name, "envFrom", sources.collect());
    object["spec"]["template"]["metadata"]["annotations"] =
        json!({"fitout.dev/config-digest": "x"});
    object
}

pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

pub fn annotated_config_map(name: &str) -> Value {
    let mut object = config_map(name, json!({}));
    object["metadata"]["annotations"] = json!({"note": "x".repeat(240 << 10)});
    object
}

/// A namespaced policy that gives every container these variables.
pub fn filling_policy(variables: usize, bytes_each: usize) -> Value {
    let variable = |index| json!({"name": format!("V{index}"), "value": "x".repeat(bytes_each)});
    let fill = json!({"env": Vec::from_iter((0..variables).map(variable))});
    json!({
        "apiVersion": "fitout.dev/v1alpha1",
        "kind": "WorkloadPolicy",
        "metadata": {"name": "filler"},
        "spec": {"defaults": {"containers": [{"fill": fill}]}},
    })
}

/// Merge patches that leave `managedFields` with a time in the year 9999, and 200 levels deep.
pub fn odd_managed_fields(api_version: &str) -> [Value; 2] {
    let deep = (0..200).fold(json!({}), |inner, _| json!({"f:a": inner}));
    let entries = [
        ("9999-12-31T23:59:59Z", json!({"f:a": {}})),
        ("2020-01-01T00:00:00Z", deep),
    ];
    entries.map(|(time, fields)| {
        json!({"metadata": {"managedFields": [{
            "manager": "odd", "operation": "Update", "apiVersion": api_version,
            "time": time, "fieldsType": "FieldsV1", "fieldsV1": fields,
        }]}})
    })
}
