//! The cluster's policies, each compiled once. One that turns bad keeps its last good version.

mod object;
pub mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tokio::sync::watch;
use tracing::warn;

use super::Cluster;
use super::reading::Change;
use crate::json::Json;
use crate::model::PolicyKey;
use crate::policy::{LAST_GOOD_SPEC, StoredPolicy};
use object::PolicyObject;

pub const VERSION: &str = "v1alpha1";
pub const CLUSTER_PLURAL: &str = "clusterworkloadpolicies";
pub const NAMESPACED_PLURAL: &str = "workloadpolicies";

#[derive(Clone)]
struct Entry {
    /// The metadata lacks the resource version, so that a write to the status is no change.
    metadata: Arc<ObjectMeta>,
    status: Json,
    stored: StoredPolicy,
}

type Entries = BTreeMap<PolicyKey, Entry>;

#[derive(Default)]
pub struct Store(watch::Sender<Entries>);

impl Entry {
    fn new(object: PolicyObject, before: Option<&Entry>) -> Entry {
        let PolicyObject {
            mut metadata,
            spec,
            status,
        } = object;
        metadata.resource_version = None;
        let before = before.filter(|before| before.metadata.uid == metadata.uid);
        if let Some(same) = before.filter(|before| *before.metadata == metadata) {
            return Entry {
                status,
                ..same.clone()
            };
        }
        let remembered = before.and_then(|before| Some(&*before.stored.good.as_ref()?.1));
        let stored = StoredPolicy::compile(
            &serde_json::to_value(&metadata).ok().into(),
            spec.as_deref().unwrap_or("{}"),
            remembered.or(status.get(LAST_GOOD_SPEC).as_str()),
        );
        if let Some(fault) = &stored.fault {
            let (namespace, policy) = (metadata.namespace.as_deref(), metadata.name.as_deref());
            warn!(
                policy,
                namespace,
                error = fault.to_string(),
                "a stored policy is invalid"
            );
        }
        Entry {
            metadata: metadata.into(),
            status,
            stored,
        }
    }
}

/// The policies of a name that reach a namespace, for when they are too new for the cache.
pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
) -> Result<Vec<(PolicyKey, StoredPolicy)>> {
    let [wide, own] = [None, Some(namespace)].map(PolicyObject::query);
    let client = &cluster.client;
    let found = tokio::try_join!(wide.get(client, name), own.get(client, name))?;
    Ok([found.0, found.1]
        .into_iter()
        .flatten()
        .map(PolicyObject::from)
        .map(|object| (object.key(), Entry::new(object, None).stored))
        .collect())
}

pub async fn follow(cluster: Arc<Cluster>) -> Result<()> {
    tokio::join!(
        follow_kind(&cluster, CLUSTER_PLURAL),
        follow_kind(&cluster, NAMESPACED_PLURAL)
    );
    Ok(())
}

async fn follow_kind(cluster: &Cluster, plural: &'static str) {
    let (store, is_namespaced) = (&cluster.stored_policies.0, plural == NAMESPACED_PLURAL);
    let entry = |object: PolicyObject| {
        let key = object.key();
        let before = store.borrow().get(&key).cloned();
        (key, Entry::new(object, before.as_ref()))
    };
    let mut listed = Entries::new();
    let mut handle = |change| match change {
        Change::ListStarted => listed.clear(),
        Change::Listed(object) => listed.extend([entry(object.into())]),
        Change::ListEnded => cluster.change_policies(|all| {
            all.retain(|key, _| key.namespace.is_some() != is_namespaced);
            all.append(&mut listed);
        }),
        Change::Stored(object) => {
            let changed = entry(object.into());
            cluster.change_policies(|all| all.extend([changed]));
        }
        Change::Deleted(object) => {
            let key = PolicyObject::from(object).key();
            cluster.change_policies(|all| drop(all.remove(&key)));
        }
    };
    let query = PolicyObject::query_of(plural, None);
    cluster.watch(plural, query, &mut handle).await
}

impl Cluster {
    fn change_policies(&self, edit: impl FnOnce(&mut Entries)) {
        // A change to a policy's status keeps its metadata, and calls for no new set.
        let versions =
            |all: &Entries| Vec::from_iter(all.values().map(|entry| entry.metadata.clone()));
        self.stored_policies.0.send_modify(|all| {
            let before = versions(all);
            edit(all);
            if !before
                .iter()
                .map(Arc::as_ptr)
                .eq(versions(all).iter().map(Arc::as_ptr))
            {
                let stored = all
                    .iter()
                    .map(|(key, entry)| (key.clone(), entry.stored.clone()));
                self.policies.set_from_cluster(stored.collect());
            }
        });
    }

    /// The stored policies whose spec does not compile, whether or not a last good version is in force.
    pub fn invalid_policies(&self) -> Vec<PolicyKey> {
        let all = self.stored_policies.0.borrow();
        all.iter()
            .filter(|(_, entry)| entry.stored.fault.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }
}
