//! All that the webhook would decide by, read from a cluster with files laid over it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Cluster, Refusal, Stored, unless_refused};
use crate::cli::input::known::Known;
use crate::cli::input::policy_files;
use crate::cli::report::output::note;
use crate::cluster::{Reach, api_server_address, policy_key};
use crate::json::Json;
use crate::model::facts::{Facts, NAMESPACE_NAME_LABEL};
use crate::object;
use crate::policy::{Origin, Policy, PolicySet};

const NAMESPACES: &str = "/api/v1/namespaces";

pub struct World {
    pub policies: PolicySet,
    pub facts: Known,
    reach: Reach,
}

impl World {
    /// `None` if the cluster has no policy CRDs and no file is given. `removed` names policies to do without.
    pub async fn read(
        cluster: &Cluster,
        files: &[PathBuf],
        removed: &[String],
    ) -> Result<Option<World>> {
        let (documents, facts, reach) =
            tokio::join!(documents(cluster), facts(cluster), reach(cluster));
        let (documents, facts, reach) = (documents?, facts?, reach?);
        if documents.is_none() && files.is_empty() {
            return Ok(None);
        }
        let mut documents = documents.unwrap_or_default();
        for name in removed {
            let before = documents.len();
            documents.retain(|document| document.get("metadata").name() != name);
            ensure!(
                documents.len() < before,
                "the cluster has no policy {name} to remove"
            );
        }
        let mut policies: Vec<_> = documents.iter().filter_map(compile).collect();
        // Applying a file keeps the policy's uid, which owner references hold.
        let uids: HashMap<_, _> = policies
            .iter()
            .map(|policy| (policy_key(&policy.origin), policy.origin.uid.clone()))
            .collect();
        let uid = |origin: &Origin| uids.get(&policy_key(origin))?.clone();
        let laid_over = policy_files::load_with_uids(files, &cluster.namespace, &uid)?;
        policies.extend(laid_over);
        Ok(Some(World {
            policies: PolicySet::new(policies),
            facts,
            reach,
        }))
    }

    /// Whether the webhook is registered for this workload.
    pub fn reaches(&self, stored: &Stored) -> bool {
        let namespace = stored.namespace();
        let known = self
            .facts
            .namespace_labels(namespace)
            .unwrap_or_else(|_| object! {NAMESPACE_NAME_LABEL => namespace});
        self.reach.includes(
            stored.kind,
            stored.object.at(&["metadata", "labels"]),
            namespace,
            &known,
        )
    }
}

async fn reach(cluster: &Cluster) -> Result<Reach> {
    let configurations = unless_refused(
        cluster.list(Reach::CONFIGURATIONS).await,
        &[Refusal::FORBIDDEN],
    )?;
    Ok(Reach::of(configurations.iter().flatten()))
}

async fn documents(cluster: &Cluster) -> Result<Option<Vec<Json>>> {
    let cluster_wide = format!("/apis/{}/clusterworkloadpolicies", Origin::API_VERSION);
    let namespaced = cluster.collection(Origin::API_VERSION, "workloadpolicies");
    let both = tokio::try_join!(cluster.list(&cluster_wide), cluster.list(&namespaced));
    let both = unless_refused(both, &[Refusal::NOT_FOUND])
        .context("cannot list the cluster's policies")?;
    Ok(both.map(|(first, second)| [first, second].concat()))
}

/// As the server does, an invalid policy counts in its last good version.
fn compile(document: &Json) -> Option<Arc<Policy>> {
    let compiled = Policy::compile(document, "").or_else(|fault| {
        let last_good = document
            .at(&["status", "lastGoodSpec"])
            .text()
            .parse::<Json>()
            .ok()
            .and_then(|spec| {
                let mut earlier = document.clone();
                earlier.set("spec", spec);
                Policy::compile(&earlier, "").ok()
            });
        let outcome = if last_good.is_some() {
            "its last good version counts"
        } else {
            "is left out"
        };
        note(&format!(
            "policy {} is invalid, and {outcome}: {fault}",
            document.get("metadata").name()
        ));
        last_good.ok_or(fault)
    });
    compiled.ok().map(Arc::new)
}

/// What we may not read stays unknown, which matters only to a policy that turns on it.
async fn facts(cluster: &Cluster) -> Result<Known> {
    let namespaces = match cluster.all_namespaces {
        true => cluster.list(NAMESPACES).await,
        false => cluster
            .get(NAMESPACES, &cluster.namespace)
            .await
            .map(|namespace| vec![namespace]),
    };
    let mut facts = Known::now();
    for namespace in unless_refused(namespaces, &[Refusal::FORBIDDEN])?
        .into_iter()
        .flatten()
    {
        let metadata = namespace.get("metadata");
        facts.add_namespace(metadata.name(), metadata.get("labels").clone());
    }
    facts.api_server = api_server_address(&cluster.client).await?;
    Ok(facts)
}
