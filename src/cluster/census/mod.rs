//! Counting the workloads that are waiting or in violation, since a GitOps user never sees a warning.

mod reach;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kube::api::{GetParams, ListParams};

use super::tasks::{call, code};
use super::{Census, Cluster, PolicyKey, policy_key};
use crate::admission::{Request, mutate, validate};
use crate::builders::ownership::is_controlled_by_cron_job;
use crate::builders::restart_on_change::digest_in;
use crate::engine::record;
use crate::json::{Json, Text};
use crate::model::facts::{Facts, Need};
use crate::model::path::Path;
use crate::model::{Kind, Workload};
use crate::policy::{Policy, PolicySet};
pub use reach::Reach;

/// One page is all that is held in memory.
const PAGE: u32 = 100;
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
        let kinds: BTreeSet<Kind> = policies
            .borrow_and_update()
            .iter()
            .flat_map(|policy| policy.matching.kinds())
            .copied()
            .collect();
        let (started, mut census) = (Instant::now(), Census::new());
        let reach = read_reach(&cluster).await?;
        for kind in kinds {
            count(&cluster, &reach, kind, &mut census)
                .await
                .with_context(|| format!("counting {}", kind.plural()))?;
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
    let request =
        kube::core::Request::new(Reach::CONFIGURATIONS).get(name, &GetParams::default())?;
    match call(cluster.client.request::<Json>(request)).await {
        Ok(configuration) => Ok(Reach::of([&configuration])),
        Err(error) if matches!(code(&error), Some(403 | 404)) => Ok(Reach::of([])),
        Err(error) => Err(error).context("reading the webhook configuration"),
    }
}

async fn count(cluster: &Cluster, reach: &Reach, kind: Kind, census: &mut Census) -> Result<()> {
    let collection =
        kube::core::Request::new(format!("/apis/{}/v1/{}", kind.group(), kind.plural()));
    let mut params = ListParams::default().limit(PAGE);
    loop {
        let page: Json = call(cluster.client.request(collection.list(&params)?)).await?;
        for object in page.get("items").items() {
            let namespace = object.at(&["metadata", "namespace"]).text();
            let workload = Workload::stored(kind, object);

            if workload.deleting || is_controlled_by_cron_job(&workload.owner_references) {
                continue;
            }
            let request = Request::unchanged(namespace, workload);
            let standing = cluster.decide(namespace, |policies, facts| {
                let is_reached = reach.includes(
                    kind,
                    &request.object.labels,
                    namespace,
                    &facts.namespace_labels(namespace)?,
                );
                if is_reached {
                    Standing::of(&request, policies, facts)
                } else {
                    Ok(Standing::default())
                }
            });
            let Standing { waiting, violating } =
                standing.await.map_err(|reason| anyhow!(reason))?;
            waiting
                .into_iter()
                .for_each(|policy| census.entry(policy).or_default().waiting += 1);
            violating
                .into_iter()
                .for_each(|policy| census.entry(policy).or_default().violating += 1);
            // Reviews share this thread.
            tokio::task::yield_now().await;
        }
        match page.at(&["metadata", "continue"]).text() {
            "" => return Ok(()),
            token => params = params.continue_token(token),
        }
    }
}

/// The policies that count one workload.
#[derive(Default)]
struct Standing {
    waiting: HashSet<PolicyKey>,
    violating: HashSet<PolicyKey>,
}

impl Standing {
    fn of(request: &Request, policies: &PolicySet, facts: &dyn Facts) -> Result<Standing, Need> {
        let (mutated, validated) = (
            mutate(request, policies, facts)?,
            validate(request, policies, facts)?,
        );
        let by_id = |id: &Text| policies.by_id(&request.namespace, id);
        let key = |policy: &Policy| policy_key(&policy.origin);

        let mut waiting = HashSet::new();
        if let Some(fresh) = &mutated.waiting {
            let (now, next) = (additions(&request.object.editable()), additions(fresh));
            waiting.extend(
                now.symmetric_difference(&next)
                    .filter_map(|(id, ..)| by_id(id))
                    .map(key),
            );
            if digest_in(&request.object.template).is_null() && facts.tracks_content() {
                let taking_part = mutated.policies.iter().filter_map(by_id);
                waiting.extend(
                    taking_part
                        .filter(|policy| policy.is_enforced() && policy.restarts.is_some())
                        .map(key),
                );
            }
        }
        let broken = mutated.tolerated.iter().chain(&validated.tolerated);
        let broken = broken.filter_map(|violation| by_id(&violation.policy_id));
        Ok(Standing {
            waiting,
            violating: broken.map(key).collect(),
        })
    }
}

/// Each of our additions: its policy, its place and the digest of its value.
fn additions(editable: &Json) -> HashSet<(Text, Path, u64)> {
    let additions = record::additions(editable).into_iter();
    additions
        .map(|addition| (addition.policy, addition.path, addition.value.digest()))
        .collect()
}
