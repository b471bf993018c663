//! Reading the objects around a workload, for the server and the commands. What we may not read stays unknown.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use kube::Client;
use tokio::sync::watch;

use super::reading::{ApiObject, Change, Pager, Query};
use super::tasks::code;
use super::{Cluster, resources};
use crate::json::{Json, Text};
use crate::k8s::names;
use crate::model::annotations::CLAIM_IDS;
use crate::model::neighbours::{BOUND_BY_CONTROLLER, Constraints, Lookup, Referent};
use crate::model::path::METADATA;

const CONSTRAINING: [(&str, &str); 2] = [
    (Constraints::LIMIT_RANGE, "limitranges"),
    (Constraints::QUOTA, "resourcequotas"),
];
/// How long an answer about the nodes serves. It is the same for every workload.
const NODES_CURRENT_FOR: Duration = Duration::from_secs(5);

/// A review holds all of its referents until it is answered.
const REFERENT_BYTES: usize = 32 << 10;

/// The objects of one kind, by namespace and name. `None` until they have been listed.
type ByNamespace = Option<HashMap<Text, BTreeMap<Text, Json>>>;

/// What the server keeps at hand, since nearly every review needs it.
#[derive(Default)]
pub struct NeighbourCache {
    constraining: [watch::Sender<ByNamespace>; 2],
    node_labels: watch::Sender<HashMap<Text, (Instant, Lookup)>>,
}

impl NeighbourCache {
    pub fn constraints(&self, namespace: &str, labels: Json) -> Option<Constraints> {
        let mut constraints = Constraints {
            labels,
            ..Constraints::default()
        };
        for kind in &self.constraining {
            let all = kind.borrow();
            let own = all
                .as_ref()?
                .get(namespace)
                .into_iter()
                .flat_map(BTreeMap::values);
            own.for_each(|object| constraints.add(object));
        }
        Some(constraints)
    }

    pub fn node_with(&self, selector: &str) -> Option<Lookup> {
        let known = self.node_labels.borrow();
        let (read, answer) = known.get(selector)?;
        (read.elapsed() < NODES_CURRENT_FOR).then(|| answer.clone())
    }

    pub fn remember_node_with(&self, selector: &Text, answer: &Lookup) {
        self.node_labels.send_modify(|known| {
            known.retain(|_, (read, _)| read.elapsed() < NODES_CURRENT_FOR);
            known.insert(selector.clone(), (Instant::now(), answer.clone()));
        });
    }
}

fn constraining(kind: &str, namespace: Option<&str>) -> Query {
    resources::core(kind, namespace)
        .keep(&["spec"])
        .keep(&["status", "used"])
}

pub async fn follow(cluster: Arc<Cluster>) -> Result<()> {
    let kinds = CONSTRAINING.iter().zip(&cluster.neighbours.constraining);
    futures::future::join_all(
        kinds.map(|((kind, plural), cache)| follow_kind(&cluster, kind, plural, cache)),
    )
    .await;
    Ok(())
}

async fn follow_kind(
    cluster: &Cluster,
    kind: &str,
    plural: &'static str,
    cache: &watch::Sender<ByNamespace>,
) {
    let note = |all: &mut ByNamespace, object: ApiObject| {
        let own = all
            .get_or_insert_default()
            .entry(object.namespace().into())
            .or_default();
        own.insert(object.name().into(), Constraints::essence(&object.json));
    };
    let mut listed = None;
    let mut handle = |change| match change {
        Change::ListStarted => listed = Some(HashMap::new()),
        Change::Listed(object) => note(&mut listed, object),
        Change::ListEnded => drop(cache.send_replace(listed.take())),
        Change::Stored(object) => cache.send_modify(|all| note(all, object)),
        Change::Deleted(object) => cache.send_modify(|all| {
            let all = all.get_or_insert_default();
            all.get_mut(object.namespace())
                .and_then(|own| own.remove(object.name()));
            all.retain(|_, own| !own.is_empty());
        }),
    };
    cluster
        .watch(plural, constraining(kind, None), &mut handle)
        .await
}

/// `None` if we may not make this read.
fn unless_forbidden<T>(read: kube::Result<T>) -> kube::Result<Option<T>> {
    match read {
        Err(error) if code(&error) == Some(403) => Ok(None),
        read => read.map(Some),
    }
}

pub async fn read_constraints(
    client: &Client,
    namespace: &str,
    labels: Json,
) -> Result<Constraints> {
    let mut constraints = Constraints {
        labels,
        ..Constraints::default()
    };
    for (kind, _) in CONSTRAINING {
        let mut pager = Pager::new(client, constraining(kind, Some(namespace)));
        while let Some(Some(object)) = unless_forbidden(pager.next().await)? {
            constraints.add(&object.json);
        }
    }
    Ok(constraints)
}

pub async fn read_referent(
    client: &Client,
    namespace: &str,
    referent: Referent,
    name: &str,
) -> Result<Lookup> {
    // The name goes into a URL, and comes from an object that nobody has validated.
    if !names::is_dns_subdomain(name) {
        return Ok(Lookup::Missing);
    }
    let query = Query::of(referent.collection(namespace)).at_most(REFERENT_BYTES);
    let query = match referent {
        Referent::ServiceAccount => query.keep(&["imagePullSecrets"]),
        Referent::Claim => query
            .keep_each(
                &[METADATA, "annotations"],
                &[CLAIM_IDS, BOUND_BY_CONTROLLER],
            )
            .keep(&[METADATA, "creationTimestamp"])
            .keep_each(&["spec"], &["volumeName", "dataSource", "dataSourceRef"]),
        Referent::ConfigMap | Referent::Secret => query.keep_keys("data"),
        Referent::PriorityClass | Referent::RuntimeClass => query,
    };
    let has_keys = matches!(referent, Referent::ConfigMap | Referent::Secret);
    Ok(match unless_forbidden(query.get(client, name).await)? {
        // However many keys it has, that must get no workload denied.
        Some(Some(object)) if has_keys && object.unread.is_some() => Lookup::Unknown,
        Some(Some(object)) => Lookup::Found(object.complete()?),
        Some(None) => Lookup::Missing,
        None => Lookup::Unknown,
    })
}

pub async fn read_node_with(client: &Client, selector: &str) -> Result<Lookup> {
    let first = async |selector| {
        unless_forbidden(
            Pager::new(client, resources::core("Node", None).labelled(selector))
                .next()
                .await,
        )
    };
    if let Some(Some(node)) = first(Some(selector)).await? {
        return Ok(Lookup::Found(node.json));
    }
    Ok(if first(None).await?.flatten().is_some() {
        Lookup::Missing
    } else {
        Lookup::Unknown
    })
}
