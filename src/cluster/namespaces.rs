//! The labels of every namespace, and nothing else of them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::watch;

use super::Cluster;
use super::reading::{ApiObject, Change, Query};
use crate::json::{Json, Text};

pub const PLURAL: &str = "namespaces";

#[derive(Default)]
pub struct NamespaceLabels(watch::Sender<HashMap<Text, Json>>);

impl NamespaceLabels {
    pub fn get(&self, namespace: &str) -> Option<Json> {
        self.0.borrow().get(namespace).cloned()
    }
}

fn query() -> Query {
    Query::of("/api/v1/namespaces").keep(&["metadata", "labels"])
}

fn labels_of(namespace: ApiObject) -> Result<Json> {
    Ok(namespace.complete()?.at(&["metadata", "labels"]).clone())
}

/// Reads the labels of a namespace that the cache lacks.
pub async fn read(cluster: &Cluster, name: &str) -> Result<Option<Json>> {
    let found = query().get(&cluster.client, name).await?;
    found.map(labels_of).transpose()
}

/// A namespace whose labels cannot be read is left out, so that its reviews fail and say why.
fn note(all: &mut HashMap<Text, Json>, namespace: ApiObject) {
    let name = Text::from(namespace.name());
    match labels_of(namespace) {
        Ok(labels) => all.insert(name, labels),
        Err(_) => all.remove(&name),
    };
}

pub async fn follow(cluster: Arc<Cluster>) -> Result<()> {
    let (labels, mut listed) = (&cluster.namespaces.0, HashMap::new());
    let mut handle = |change| match change {
        Change::ListStarted => listed.clear(),
        Change::Listed(namespace) => note(&mut listed, namespace),
        Change::ListEnded => drop(labels.send_replace(std::mem::take(&mut listed))),
        Change::Stored(namespace) => labels.send_modify(|all| note(all, namespace)),
        Change::Deleted(namespace) => labels.send_modify(|all| drop(all.remove(namespace.name()))),
    };
    cluster.watch(PLURAL, query(), &mut handle).await
}
