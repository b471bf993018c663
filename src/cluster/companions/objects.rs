//! Reading and writing one namespace's objects. Every write is tied to the version that was read.

use std::collections::BTreeMap;

use anyhow::Result;
use kube::Client;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};

use super::COMPANION_OF;
use crate::cluster::resources::core;
use crate::cluster::tasks::code;
use crate::cluster::{ApiObject, Pager, Query};
use crate::json::Json;
use crate::object;

/// Our name as the field manager of companions, by which we know those that we created.
const MANAGER: &str = "fitout-companions";
/// Changes with what we apply, so that a field which is no longer wanted counts as a difference.
const DIGEST: &str = "fitout.dev/companion-digest";
/// The kinds that we change and delete. Claims hold data and accounts hold rights, so those are only created.
const KEPT_IN_STEP: [&str; 3] = ["Service", "ConfigMap", "Secret"];

/// No blueprint makes a selector as long as this, so somebody else did.
const SUMMARY_BYTES: usize = 2 << 10;

/// A kind and a name.
pub type ObjectId = (String, String);

#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    None,
    Created,
    Updated,
    /// It differs, but is somebody else's.
    Foreign,
}

pub struct Objects<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
    /// The objects as they were last read or written.
    known: BTreeMap<ObjectId, Json>,
}

pub fn identity(object: &Json) -> ObjectId {
    (
        object.get("kind").text().into(),
        object.get("metadata").name().into(),
    )
}

/// A label can be copied or removed; the API server's note of who wrote a field is neither.
pub fn is_ours(object: &Json) -> bool {
    object
        .at(&["metadata", "managedFields"])
        .items()
        .iter()
        .any(|entry| entry.get("manager").text() == MANAGER)
}

pub fn policy_of(object: &Json) -> &str {
    object.at(&["metadata", "labels", COMPANION_OF]).text()
}

/// Whether `live` has all that is wanted. Lists agree in length, and by position.
fn covers(live: &Json, wanted: &Json) -> bool {
    match wanted {
        Json::Object(members) => members
            .iter()
            .all(|(key, value)| covers(live.get(key), value)),
        Json::Array(items) => {
            items.len() == live.items().len()
                && live
                    .items()
                    .iter()
                    .zip(items.iter())
                    .all(|(a, b)| covers(a, b))
        }
        _ => live == wanted,
    }
}

fn to_json(kind: &str, object: ApiObject) -> Result<Json> {
    let mut object = object.complete()?;
    object.set("kind", kind);
    object.set("apiVersion", "v1");
    Ok(object)
}

impl<'a> Objects<'a> {
    pub fn new(client: &'a Client, namespace: &'a str) -> Self {
        Objects {
            client,
            namespace,
            known: BTreeMap::new(),
        }
    }

    /// What we write of a companion, and who wrote it.
    fn query(&self, kind: &str) -> Query {
        core(kind, Some(self.namespace))
            .keep_each(
                &["metadata"],
                &["labels", "annotations", "deletionTimestamp"],
            )
            .keep(&["metadata", "managedFields", "manager"])
            .keep_each(&[], &["spec", "data", "type"])
    }

    async fn patch(
        &self,
        (kind, name): &ObjectId,
        params: &PatchParams,
        patch: &Patch<Json>,
    ) -> Result<Json> {
        let query = self.query(kind);
        let request = query.requests().patch(name, params, patch);
        to_json(kind, query.send(self.client, request).await?)
    }

    /// The companions that we created and may delete, each with only what decides that.
    pub async fn list_ours(&self) -> Result<Vec<Json>> {
        let mut ours = Vec::new();
        for kind in KEPT_IN_STEP {
            let mut query = core(kind, Some(self.namespace))
                .labelled(Some(COMPANION_OF))
                .keep(&["metadata", "labels", COMPANION_OF])
                .keep(&["metadata", "deletionTimestamp"])
                .keep(&["metadata", "managedFields", "manager"]);
            if kind == "Service" {
                query = query.keep(&["spec", "selector"]);
            }
            let mut pager = Pager::new(self.client, query);
            while let Some(object) = pager.next().await? {
                if let Some(mut object) = to_json(kind, object).ok().filter(is_ours) {
                    object.entry("metadata").remove("managedFields");
                    ours.extend((object.to_string().len() <= SUMMARY_BYTES).then_some(object));
                }
            }
        }
        Ok(ours)
    }

    /// Lets go of the objects that were read, which may be large.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub async fn get(&mut self, identity: &ObjectId) -> Result<Option<Json>> {
        if !self.known.contains_key(identity) {
            let Some(found) = self
                .query(&identity.0)
                .get(self.client, &identity.1)
                .await?
            else {
                return Ok(None);
            };
            self.known
                .insert(identity.clone(), to_json(&identity.0, found)?);
        }
        Ok(self.known.get(identity).cloned())
    }

    /// Creates the object, or brings one of ours in step with it.
    pub async fn ensure(&mut self, policy: &str, manifest: &Json) -> Result<Written> {
        let identity = identity(manifest);
        let (kind, mut live) = (identity.0.as_str(), self.get(&identity).await?);
        let mut wanted = manifest.clone();
        let content = if kind == "Secret" {
            manifest.get("metadata")
        } else {
            manifest
        };
        wanted
            .entry_at(&["metadata", "labels"])
            .set(COMPANION_OF, policy);
        wanted
            .entry_at(&["metadata", "annotations"])
            .set(DIGEST, format!("{:016x}", content.digest()));
        if let Some(live) = &mut live {
            if !KEPT_IN_STEP.contains(&kind)
                || covers(live, if is_ours(live) { &wanted } else { manifest })
            {
                return Ok(Written::None);
            }
            if !is_ours(live) {
                return Ok(Written::Foreign);
            }
            // An apply that lacks a type which we had set would release the Service's load balancer.
            if kind == "Service" && wanted.at(&["spec", "type"]).is_null() {
                wanted.entry("spec").set("type", live.at(&["spec", "type"]));
            }
            // An apply merges ports by number, so it would keep a stray one beside ours.
            let ports = wanted.at(&["spec", "ports"]);
            if !covers(live.at(&["spec", "ports"]), ports) {
                let metadata =
                    object! {"resourceVersion" => live.at(&["metadata", "resourceVersion"])};
                let patch = Patch::Merge(
                    object! {"metadata" => metadata, "spec" => object! {"ports" => ports}},
                );
                let params = PatchParams {
                    field_manager: Some(MANAGER.into()),
                    ..PatchParams::default()
                };
                *live = self.patch(&identity, &params, &patch).await?;
            }
        }
        // An apply that creates ignores the version, and no object has this one: so we never adopt a newcomer.
        let version = live
            .as_ref()
            .map_or("1", |live| live.at(&["metadata", "resourceVersion"]).text());
        wanted.entry("metadata").set("resourceVersion", version);
        let (params, patch) = (PatchParams::apply(MANAGER).force(), Patch::Apply(wanted));
        let written = self.patch(&identity, &params, &patch).await?;
        self.known.insert(identity.clone(), written);
        Ok(if live.is_some() {
            Written::Updated
        } else {
            Written::Created
        })
    }

    /// Returns whether it was still there.
    pub async fn delete(&self, object: &Json) -> Result<bool> {
        let (kind, name) = identity(object);
        let field = |key| object.at(&["metadata", key]).as_str().map(String::from);
        let preconditions = Preconditions {
            uid: field("uid"),
            resource_version: field("resourceVersion"),
        };
        let query = core(&kind, Some(self.namespace));
        let params = DeleteParams::default().preconditions(preconditions);
        let request = query.requests().delete(&name, &params);
        match query.send(self.client, request).await {
            Err(error) if code(&error) == Some(404) => Ok(false),
            outcome => Ok(outcome.map(|_| true)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Deletes a ConfigMap from an API server that answers with this status code.
    async fn delete_given(code: u16) -> Result<bool> {
        let status =
            object! {"kind" => "Status", "status" => "Failure", "code" => code}.to_string();
        let server = tower::service_fn(move |_| {
            let body = kube::client::Body::from(status.clone().into_bytes());
            std::future::ready(hyper::Response::builder().status(code).body(body))
        });
        let config_map = object! {"kind" => "ConfigMap", "metadata" => object! {"name" => "gone"}};
        Objects::new(&Client::new(server, "shop"), "shop")
            .delete(&config_map)
            .await
    }

    #[tokio::test]
    async fn k10_kq8_deleting_what_vanished_since_it_was_read_succeeds() {
        assert!(!delete_given(404).await.unwrap());
        assert_eq!(
            delete_given(403)
                .await
                .unwrap_err()
                .downcast_ref()
                .and_then(code),
            Some(403)
        );
    }
}
