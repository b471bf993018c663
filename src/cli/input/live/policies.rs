//! All that the webhook would decide by, read from a cluster with files laid over it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{ApiRefusal, Connection, StoredWorkload, unless_refused};
use crate::assess::{Assessment, Exclusion, Reach};
use crate::cli::input::facts::CommandFacts;
use crate::cli::input::policy_files;
use crate::cli::report::terminal::note;
use crate::cluster::{ImageSource, TRACKS_CONFIG, api_server_address, dry_run};
use crate::json::{Json, Text};
use crate::model::{Origin, PolicyKey};
use crate::policy::{Policy, PolicySet, StoredPolicy};

const NAMESPACES: &str = "/api/v1/namespaces";

pub struct ClusterSnapshot {
    pub policies: PolicySet,
    pub facts: CommandFacts,
    pub reach: Reach,
}

impl ClusterSnapshot {
    /// `None` if the cluster has no policy CRDs and no file is given. `removed` names policies to do without.
    pub async fn read(
        cluster: &Connection,
        files: &[PathBuf],
        removed: &[String],
        images: Option<ImageSource>,
    ) -> Result<Option<ClusterSnapshot>> {
        let (documents, facts, reach) =
            tokio::join!(documents(cluster), facts(cluster), reach(cluster));
        let (documents, mut facts, reach) = (documents?, facts?, reach?);
        facts.images = images;
        if documents.is_none() && files.is_empty() {
            return Ok(None);
        }
        let mut documents = documents.unwrap_or_default();
        let tracks = |document: &Json| document.at(&["status", TRACKS_CONFIG]).is_true();
        facts.surroundings.tracks_content = documents.iter().any(tracks);
        for name in removed {
            let before = documents.len();
            documents.retain(|document| document.get("metadata").name() != name);
            ensure!(
                documents.len() < before,
                "the cluster has no policy {name} to remove"
            );
        }
        let stored: BTreeMap<_, _> = documents.iter().map(compile).collect();
        // Applying a file keeps the policy's uid, which owner references hold.
        let uid = |origin: &Origin| stored.get(&origin.key())?.in_force()?.origin.uid.clone();
        let laid_over = policy_files::load_with_uids(files, &cluster.namespace, &uid)?;
        let policies = PolicySet::new(vetted(cluster, laid_over).await?).with_stored(&stored);
        Ok(Some(ClusterSnapshot {
            policies,
            facts,
            reach,
        }))
    }

    /// Where a workload stands, or why it is not assessed.
    pub fn assess(&self, stored: &StoredWorkload) -> Result<Result<Assessment, Exclusion>> {
        let workload = stored.workload();
        self.facts.resolve(stored.namespace(), |facts| {
            match Exclusion::of(&workload, &self.reach, facts) {
                Some(exclusion) => Err(exclusion),
                None => Ok(Assessment::of(&workload, &self.policies, facts, false)),
            }
        })
    }
}

/// The policies of files as they would act in this cluster, as far as we may ask it.
async fn vetted(cluster: &Connection, mut policies: Vec<Arc<Policy>>) -> Result<Vec<Arc<Policy>>> {
    for policy in policies.iter_mut().filter(|policy| policy.has_trials) {
        let name = policy.origin.name.clone();
        if let Ok(answer) = dry_run(&cluster.client, &cluster.namespace, policy).await {
            *policy = answer.apply(policy).context(format!("policy {name}"))?;
            for field in answer.dropped_fields {
                note(&format!("policy {name}: this cluster drops {field}"));
            }
        }
    }
    Ok(policies)
}

async fn reach(cluster: &Connection) -> Result<Reach> {
    let configurations = unless_refused(
        cluster.list(Reach::CONFIGURATIONS).await,
        &[ApiRefusal::FORBIDDEN],
    )?;
    Ok(Reach::of(configurations.iter().flatten()))
}

async fn documents(cluster: &Connection) -> Result<Option<Vec<Json>>> {
    let cluster_wide = format!("/apis/{}/clusterworkloadpolicies", Origin::API_VERSION);
    let namespaced = cluster.collection(Origin::API_VERSION, "workloadpolicies");
    let both = tokio::try_join!(cluster.list(&cluster_wide), cluster.list(&namespaced));
    let both = unless_refused(both, &[ApiRefusal::NOT_FOUND])
        .context("cannot list the cluster's policies")?;
    Ok(both.map(|(first, second)| [first, second].concat()))
}

fn compile(document: &Json) -> (PolicyKey, StoredPolicy) {
    let metadata = document.get("metadata");
    let key = PolicyKey {
        namespace: metadata.get("namespace").as_str().map(Text::from),
        name: metadata.name().into(),
    };
    let stored = StoredPolicy::of_object(document);
    if let Some(fault) = &stored.fault {
        let outcome = if stored.good.is_some() {
            "its last good version counts"
        } else {
            "is left out"
        };
        note(&format!(
            "policy {} is invalid, and {outcome}: {fault}",
            key.name
        ));
    }
    (key, stored)
}

/// What we may not read stays unknown, which matters only to a policy that turns on it.
async fn facts(cluster: &Connection) -> Result<CommandFacts> {
    let namespaces = if cluster.all_namespaces {
        cluster.list(NAMESPACES).await
    } else {
        cluster
            .get(NAMESPACES, &cluster.namespace)
            .await
            .map(|namespace| vec![namespace])
    };
    let mut facts = CommandFacts::new()?;
    facts.client = Some(cluster.client.clone());
    for namespace in unless_refused(namespaces, &[ApiRefusal::FORBIDDEN])?
        .into_iter()
        .flatten()
    {
        facts.add_namespace(namespace.get("metadata"));
    }
    facts.surroundings.api_server = api_server_address(&cluster.client).await?.map(Text::from);
    Ok(facts)
}
