//! A policy as the API server sends it, read so leniently that no policy can fail the list that holds it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{CLUSTER_PLURAL, NAMESPACED_PLURAL, VERSION};
use crate::cluster::{ApiObject, Query};
use crate::json::{Json, Text};
use crate::k8s::api_path;
use crate::model::{LAST_APPLIED, Origin, PolicyKey};

pub struct PolicyObject {
    pub metadata: ObjectMeta,
    /// Its JSON text. One that is longer than the reader allows is cut off, and so invalid.
    pub spec: Option<Text>,
    pub status: Json,
}

impl From<ApiObject> for PolicyObject {
    fn from(ApiObject { mut json, .. }: ApiObject) -> PolicyObject {
        let mut metadata = json.remove("metadata");
        if metadata.get("annotations").is_set() {
            metadata.entry("annotations").remove(LAST_APPLIED);
        }
        PolicyObject {
            metadata: serde_json::from_str(&metadata.to_string()).unwrap_or_default(),
            spec: json.get("spec").as_str().map(Text::from),
            status: json.remove("status"),
        }
    }
}

impl PolicyObject {
    /// The `WorkloadPolicy` objects of a namespace or, with none, the cluster policies.
    pub fn query(namespace: Option<&str>) -> Query {
        let plural = namespace.map_or(CLUSTER_PLURAL, |_| NAMESPACED_PLURAL);
        PolicyObject::query_of(plural, namespace)
    }

    pub fn query_of(plural: &str, namespace: Option<&str>) -> Query {
        let api_version = format!("{}/{VERSION}", Origin::GROUP);
        let metadata = [
            "generation",
            "creationTimestamp",
            "deletionTimestamp",
            "labels",
            "annotations",
        ];
        Query::of(api_path::collection(&api_version, namespace, plural))
            .keep_each(&["metadata"], &metadata)
            .keep_unparsed("spec")
            .keep(&["status"])
    }

    pub fn key(&self) -> PolicyKey {
        PolicyKey {
            namespace: self.metadata.namespace.as_ref().map(Text::from),
            name: self.metadata.name.as_deref().unwrap_or_default().into(),
        }
    }
}
