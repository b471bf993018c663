//! Counting the workloads that are waiting or in violation, since a GitOps user never sees a warning.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::tasks::{code, describe};
use super::{ApiObject, Census, Cluster, Pager, Query};
use crate::assess::{Assessment, Exclusion, Reach};
use crate::json::Text;
use crate::model::facts::Facts;
use crate::model::{Kind, Workload};
use crate::policy::PolicySet;

/// The pause is this many times as long as the count took, so a large cluster is counted less often.
const IDLE_FACTOR: u32 = 30;
const SHORTEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Lets policies that are applied together all arrive.
const SETTLE: Duration = Duration::from_secs(1);

/// What a workload may take without drawing on its namespace's time.
const USUAL_TIME: Duration = Duration::from_millis(20);
/// Past this, the rest of a namespace is left out of a count.
const NAMESPACE_TIME: Duration = Duration::from_secs(10);

/// Runs on the leader, after the first sync, and publishes to `Cluster::census`.
pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    let mut policies = cluster.policies.subscribe();
    loop {
        let kinds = policies.borrow_and_update().kinds();
        let started = Instant::now();
        let mut count = Count {
            cluster: cluster.clone(),
            reach: read_reach(&cluster).await?.into(),
            census: Census::new(),
            excess: HashMap::new(),
        };
        for kind in kinds {
            match count.add_kind(kind).await {
                // The chart cannot know which custom kinds to give us the right to list.
                Err(error) if kind.is_custom() => {
                    let (kind, error) = (kind.listed_name(), describe(&error));
                    warn!(kind, error, "the counts leave a custom kind out");
                }
                counted => counted.with_context(|| format!("counting {}", kind.plural()))?,
            }
        }
        cluster.census.send_replace(Some(count.census));
        // A namespace with slow workloads must not make the counts of the others much older.
        let (took, excess) = (started.elapsed(), count.excess.into_values().sum());
        let pause = took.saturating_sub(excess) * IDLE_FACTOR + excess * 4;
        let pause = pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let _changed_or_due = tokio::time::timeout(pause, policies.changed()).await;
        // Nor does a policy that never stops changing keep the leader counting without a break.
        tokio::time::sleep(took.clamp(SETTLE, SHORTEST_PAUSE)).await;
    }
}

/// No rollout would bring defaults to a workload that the webhook never sees, so it does not count.
pub(super) async fn read_reach(cluster: &Cluster) -> Result<Reach> {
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

/// One count of all workloads.
struct Count {
    cluster: Arc<Cluster>,
    reach: Arc<Reach>,
    census: Census,
    /// How long each namespace's workloads have taken, beyond the usual.
    excess: HashMap<Text, Duration>,
}

impl Count {
    async fn add_kind(&mut self, kind: Kind) -> Result<()> {
        let cluster = self.cluster.clone();
        let Some(kind) = super::served(&cluster.client, kind).await? else {
            return Ok(());
        };
        let query = Query::of(kind.collection(None)).keep(&[]);
        let mut pager = Pager::new(&cluster.client, query);
        while let Some(object) = pager.next().await? {
            let (namespace, name) = (Text::from(object.namespace()), Text::from(object.name()));
            let before = self.excess.get(&namespace).copied().unwrap_or_default();
            if object.unread.is_some() || before > NAMESPACE_TIME {
                continue;
            }
            let (started, namespace) = (Instant::now(), namespace.as_str());
            if let Err(error) = self.add(kind, object).await {
                let (kind, name, error) = (kind.name(), name.as_str(), describe(&error));
                warn!(kind, namespace, name, error, "cannot count a workload");
            }
            let excess = before + started.elapsed().saturating_sub(USUAL_TIME);
            self.excess.insert(namespace.into(), excess);
            if excess > NAMESPACE_TIME {
                warn!(
                    namespace,
                    "not counting the rest of a namespace whose workloads take too long"
                );
            }
        }
        Ok(())
    }

    async fn add(&mut self, kind: Kind, object: ApiObject) -> Result<()> {
        let (cluster, reach) = (self.cluster.clone(), self.reach.clone());
        let namespace = Text::from(object.namespace());
        let assess = move || {
            let workload = Workload::stored(kind, &object.json);
            let assess =
                |policies: &PolicySet, facts: &Facts| match Exclusion::of(&workload, &reach, facts)
                {
                    Some(_) => Assessment::default(),
                    None => Assessment::of(&workload, policies, facts, false),
                };
            Handle::current().block_on(cluster.resolve(object.namespace(), assess))
        };
        // A heavy workload would hold up the reviews that share this thread.
        let assessment = spawn_blocking(assess).await.ok().context("it panicked")??;
        for policy in assessment.waiting_for() {
            self.census
                .entry(policy.key(&namespace))
                .or_default()
                .waiting += 1;
        }
        for policy in assessment.violated() {
            self.census
                .entry(policy.key(&namespace))
                .or_default()
                .violating += 1;
        }
        Ok(())
    }
}
