//! Queries that several tasks share.

use super::Query;
use crate::k8s::api_path;
use crate::model::Kind;

/// The objects of a kind of the core group, such as `Secret`, in one namespace or in all.
pub fn core(kind: &str, namespace: Option<&str>) -> Query {
    let plural = kind.to_lowercase() + "s";
    Query::of(api_path::collection("v1", namespace, &plural))
}

/// Workloads, with what [`crate::k8s::references::of`] reads of their pods.
pub fn with_references(kind: Kind, namespace: Option<&str>) -> Query {
    let pod = |keys: &[&'static str]| [kind.template_keys(), &["spec"], keys].concat();
    let volumes = ["name", "configMap", "secret", "projected"];
    let mut query = Query::of(kind.collection(namespace)).keep_each(&pod(&["volumes"]), &volumes);
    for list in ["containers", "initContainers"] {
        query = query
            .keep(&pod(&[list, "volumeMounts", "name"]))
            .keep(&pod(&[list, "env", "valueFrom"]))
            .keep(&pod(&[list, "envFrom"]));
    }
    query
}

/// The keys of a field of the pod template's metadata.
pub fn pod_metadata<'a>(kind: Kind, keys: &[&'a str]) -> Vec<&'a str> {
    [kind.template_keys(), &["metadata"], keys].concat()
}
