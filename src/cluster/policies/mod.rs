//! The cluster's policies, each compiled once. One that turns bad keeps its last good version.

mod object;
pub mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::watcher::{Config, Event};
use tokio::sync::watch;
use tracing::warn;

use super::tasks::call;
use super::{Cluster, PolicyKey};
use crate::builders::Origin;
use crate::json::Json;
use crate::k8s::Invalid;
use crate::object;
use crate::policy::Policy;
use object::PolicyObject;

pub const VERSION: &str = "v1alpha1";
pub const CLUSTER_PLURAL: &str = "clusterworkloadpolicies";
pub const NAMESPACED_PLURAL: &str = "workloadpolicies";

#[derive(Clone)]
struct Entry {
    /// Without the resource version, so that a write to the status is no change.
    metadata: Arc<ObjectMeta>,
    status: Json,
    /// The version in force, and its spec as JSON text.
    good: Option<(Arc<Policy>, Arc<str>)>,
    /// What is wrong with the stored spec.
    fault: Option<Invalid>,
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
        let compiled =
            |spec: &str| compile(&metadata, spec).map(|policy| (Arc::new(policy), spec.into()));
        let (good, fault) = match compiled(spec.as_ref().map_or("{}", |spec| spec.get())) {
            Ok(good) => (Some(good), None),
            Err(fault) => {
                let (namespace, policy) = (metadata.namespace.as_deref(), metadata.name.as_deref());
                warn!(
                    policy,
                    namespace,
                    error = fault.to_string(),
                    "a stored policy is invalid"
                );
                // The status carries it to replicas that start later.
                let remembered = before.and_then(|before| Some(&*before.good.as_ref()?.1));
                let last_good = remembered.or(status.get(status::LAST_GOOD_SPEC).as_str());
                (last_good.and_then(|spec| compiled(spec).ok()), Some(fault))
            }
        };
        Entry {
            metadata: metadata.into(),
            status,
            good,
            fault,
        }
    }

    fn policy(&self) -> Option<Arc<Policy>> {
        self.good.as_ref().map(|(policy, _)| policy.clone())
    }
}

fn compile(metadata: &ObjectMeta, spec: &str) -> Result<Policy, Invalid> {
    let document = object! {
        "apiVersion" => Origin::API_VERSION,
        "kind" => if metadata.namespace.is_some() { Origin::NAMESPACED_KIND } else { Origin::CLUSTER_KIND },
        "metadata" => serde_json::to_value(metadata).ok(),
        "spec" => spec.parse::<Json>().map_err(|_| Invalid::new("spec", "is nested deeper than 128 levels"))?,
    };
    Policy::compile(&document, "")
}

/// The policies of a name that reach a namespace, for when they are too new for the cache.
pub async fn read(cluster: &Cluster, namespace: &str, name: &str) -> Result<Vec<Arc<Policy>>> {
    let [wide, own] =
        [None, Some(namespace)].map(|namespace| PolicyObject::api(&cluster.client, namespace));
    let found = tokio::try_join!(call(wide.get_opt(name)), call(own.get_opt(name)))?;
    Ok([found.0, found.1]
        .into_iter()
        .filter_map(|object| Entry::new(object?, None).policy())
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
    let mut handle = |event| match event {
        Event::Init => listed.clear(),
        Event::InitApply(object) => listed.extend([entry(object)]),
        Event::InitDone => cluster.change_policies(|all| {
            all.retain(|(namespace, _), _| namespace.is_some() != is_namespaced);
            all.append(&mut listed);
        }),
        Event::Apply(object) => {
            let changed = entry(object);
            cluster.change_policies(|all| all.extend([changed]));
        }
        Event::Delete(object) => cluster.change_policies(|all| drop(all.remove(&object.key()))),
    };
    cluster
        .watch(
            plural,
            PolicyObject::all(&cluster.client, is_namespaced),
            Config::default(),
            &mut handle,
        )
        .await
}

impl Cluster {
    fn change_policies(&self, edit: impl FnOnce(&mut Entries)) {
        let in_force =
            |all: &Entries| -> Vec<_> { all.values().filter_map(Entry::policy).collect() };
        self.stored_policies.0.send_modify(|all| {
            let before = in_force(all);
            edit(all);
            let after = in_force(all);
            if !before
                .iter()
                .map(Arc::as_ptr)
                .eq(after.iter().map(Arc::as_ptr))
            {
                self.policies.set_from_cluster(after);
            }
        });
    }

    /// The stored policies whose spec does not compile, whether or not a last good version is in force.
    pub fn invalid_policies(&self) -> Vec<PolicyKey> {
        let all = self.stored_policies.0.borrow();
        all.iter()
            .filter(|(_, entry)| entry.fault.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }
}
