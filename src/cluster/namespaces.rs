//! The labels of every namespace. Nothing else of them is kept.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::watch;

use super::Cluster;
use super::reading::{ApiObject, Change, Query};
use crate::json::{Json, Text};

pub const PLURAL: &str = "namespaces";
const COLLECTION: &str = "/api/v1/namespaces";

#[derive(Default)]
pub struct NamespaceLabels(watch::Sender<HashMap<Text, Json>>);

impl NamespaceLabels {
    pub fn get(&self, namespace: &str) -> Option<Json> {
        self.0.borrow().get(namespace).cloned()
    }
}

fn query() -> Query {
    Query::of(COLLECTION).keep(&["metadata", "labels"])
}

fn labels_of(namespace: ApiObject) -> Result<Json> {
    Ok(namespace.complete()?.at(&["metadata", "labels"]).clone())
}

/// Reads the labels of a namespace that the cache lacks.
pub async fn read(cluster: &Cluster, name: &str) -> Result<Option<Json>> {
    let found = query().get(&cluster.client, name).await?;
    found.map(labels_of).transpose()
}

/// Annotations can be large and few policies read them, so they are fetched each time.
pub async fn read_annotations(cluster: &Cluster, name: &str) -> Result<Json> {
    const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
    let query = Query::of(COLLECTION).keep(&ANNOTATIONS);
    Ok(match query.get(&cluster.client, name).await? {
        Some(namespace) => namespace.complete()?.at(&ANNOTATIONS).clone(),
        None => Json::Null,
    })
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
