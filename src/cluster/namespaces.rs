//! The labels of every namespace, and nothing else of them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::PartialObjectMeta;
use kube::runtime::watcher::{Config, Event};
use kube::{Api, ResourceExt};
use tokio::sync::watch;

use super::Cluster;
use super::tasks::call;
use crate::json::{Json, Text};

pub const PLURAL: &str = "namespaces";

#[derive(Default)]
pub struct Labels(watch::Sender<HashMap<Text, Json>>);

impl Labels {
    pub fn get(&self, namespace: &str) -> Option<Json> {
        self.0.borrow().get(namespace).cloned()
    }
}

fn api(cluster: &Cluster) -> Api<PartialObjectMeta<Namespace>> {
    Api::all(cluster.client.clone())
}

fn entry(namespace: PartialObjectMeta<Namespace>) -> (Text, Json) {
    (
        namespace.name_any().into(),
        namespace.metadata.labels.into(),
    )
}

/// For a namespace that is too new for the cache.
pub async fn read(cluster: &Cluster, name: &str) -> Result<Option<Json>> {
    Ok(call(api(cluster).get_opt(name))
        .await?
        .map(|namespace| entry(namespace).1))
}

pub async fn follow(cluster: Arc<Cluster>) -> Result<()> {
    let (labels, mut listed) = (&cluster.namespaces.0, HashMap::new());
    let mut handle = |event: Event<PartialObjectMeta<Namespace>>| match event {
        Event::Init => listed.clear(),
        Event::InitApply(namespace) => listed.extend([entry(namespace)]),
        Event::InitDone => drop(labels.send_replace(std::mem::take(&mut listed))),
        Event::Apply(namespace) => labels.send_modify(|all| all.extend([entry(namespace)])),
        Event::Delete(namespace) => {
            labels.send_modify(|all| drop(all.remove(&*namespace.name_any())))
        }
    };
    cluster
        .watch(PLURAL, api(&cluster), Config::default(), &mut handle)
        .await
}
