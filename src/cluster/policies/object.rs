//! A policy as the API server sends it, read so leniently that no policy can fail the list that holds it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::api::ApiResource;
use kube::core::{DynamicResourceScope, GroupVersionKind};
use kube::{Api, Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{CLUSTER_PLURAL, NAMESPACED_PLURAL};
use crate::json::{Json, Text};
use crate::model::{LAST_APPLIED, Origin, PolicyKey};

#[derive(Clone, Debug, Deserialize)]
pub struct PolicyObject {
    #[serde(deserialize_with = "lean_metadata")]
    pub metadata: ObjectMeta,
    pub spec: Option<Box<RawValue>>,
    #[serde(default)]
    pub status: Json,
}

/// Skips `managedFields`, which nests as deeply as the spec does.
fn lean_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Lean {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        deletion_timestamp: Option<Time>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
    }
    let Lean {
        name,
        namespace,
        uid,
        resource_version,
        generation,
        deletion_timestamp,
        labels,
        mut annotations,
    } = Lean::deserialize(deserializer)?;
    annotations
        .as_mut()
        .and_then(|annotations| annotations.remove(LAST_APPLIED));
    let rest = ObjectMeta::default();
    Ok(ObjectMeta {
        name,
        namespace,
        uid,
        resource_version,
        generation,
        deletion_timestamp,
        labels,
        annotations,
        ..rest
    })
}

fn resource(is_namespaced: bool) -> ApiResource {
    let (kind, plural) = if is_namespaced {
        (Origin::NAMESPACED_KIND, NAMESPACED_PLURAL)
    } else {
        (Origin::CLUSTER_KIND, CLUSTER_PLURAL)
    };
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(Origin::GROUP, super::VERSION, kind),
        plural,
    )
}

impl PolicyObject {
    /// The `WorkloadPolicy` objects of a namespace or, with none, the cluster policies.
    pub fn api(client: &Client, namespace: Option<&str>) -> Api<PolicyObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource(true)),
            None => PolicyObject::all(client, false),
        }
    }

    pub fn all(client: &Client, is_namespaced: bool) -> Api<PolicyObject> {
        Api::all_with(client.clone(), &resource(is_namespaced))
    }

    pub fn key(&self) -> PolicyKey {
        PolicyKey {
            namespace: self.metadata.namespace.as_ref().map(Text::from),
            name: self.metadata.name.as_deref().unwrap_or_default().into(),
        }
    }
}

impl Resource for PolicyObject {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.kind).into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.group).into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.version).into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.plural).into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
