//! Counting the workloads that are waiting or in violation, since a GitOps user never sees a warning.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::tasks::{code, describe};
use super::{Census, Cluster, Pager, Query};
use crate::assess::{Assessment, Exclusion, Reach};
use crate::model::facts::Facts;
use crate::model::{Kind, Workload};
use crate::policy::PolicySet;

/// The pause is this many times as long as the count took, so a large cluster is counted less often.
const IDLE_FACTOR: u32 = 30;
const SHORTEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Lets policies that are applied together all arrive.
const SETTLE: Duration = Duration::from_secs(1);

/// Runs on the leader, after the first sync, and publishes to `Cluster::census`.
pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    let mut policies = cluster.policies.subscribe();
    loop {
        let kinds = policies.borrow_and_update().kinds();
        let (started, mut census) = (Instant::now(), Census::new());
        let reach = read_reach(&cluster).await?;
        for kind in kinds {
            match count(&cluster, &reach, kind, &mut census).await {
                // The chart cannot know which custom kinds to give us the right to list.
                Err(error) if kind.is_custom() => {
                    let (kind, error) = (kind.listed_name(), describe(&error));
                    tracing::warn!(kind, error, "the counts leave a custom kind out");
                }
                counted => counted.with_context(|| format!("counting {}", kind.plural()))?,
            }
        }
        cluster.census.send_replace(Some(census));
        let pause = (started.elapsed() * IDLE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let _changed_or_due = tokio::time::timeout(pause, policies.changed()).await;
        tokio::time::sleep(SETTLE).await;
    }
}

/// No rollout would bring defaults to a workload that the webhook never sees, so it does not count.
async fn read_reach(cluster: &Cluster) -> Result<Reach> {
    let Some(name) = &cluster.settings.webhook_configuration else {
        return Ok(Reach::of([]));
    };
    let query = Query::of(Reach::CONFIGURATIONS).keep(&["webhooks"]);
    match query.get(&cluster.client, name).await {
        Ok(found) => Ok(Reach::of(found.as_ref().map(|found| &found.json))),
        Err(error) if code(&error) == Some(403) => Ok(Reach::of([])),
        Err(error) => Err(error).context("reading the webhook configuration"),
    }
}

async fn count(cluster: &Cluster, reach: &Reach, kind: Kind, census: &mut Census) -> Result<()> {
    let Some(kind) = super::served(&cluster.client, kind).await? else {
        return Ok(());
    };
    let template_root = kind.template_keys().first().unwrap_or(&"spec");
    let query =
        Query::of(kind.collection(None)).keep_each(&[], &["metadata", "spec", template_root]);
    let mut pager = Pager::new(&cluster.client, query);
    while let Some(object) = pager.next().await? {
        if let Ok(object) = object.complete() {
            let namespace = object.at(&["metadata", "namespace"]).text();
            let workload = Workload::stored(kind, &object);
            let assess = |policies: &PolicySet, facts: &Facts| match Exclusion::of(
                &workload, reach, facts,
            ) {
                Some(_) => Assessment::default(),
                None => Assessment::of(&workload, policies, facts, false),
            };
            let assessment = cluster.resolve(namespace, assess).await?;
            for policy in assessment.waiting_for() {
                census.entry(policy.key(namespace)).or_default().waiting += 1;
            }
            for policy in assessment.violated() {
                census.entry(policy.key(namespace)).or_default().violating += 1;
            }
        }
    }
    Ok(())
}
