//! Restarting pods when the configuration that they read changes.
//!
//! Whatever writes a digest reads the content live. A cache lags, and a stale digest costs a second rollout: Helm
//! sends a Deployment milliseconds after its ConfigMap. The leader's cache only tells it where to look.

mod content;
mod key;
mod ledger;
mod restart;
mod survey;

use std::collections::{BTreeMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, future, stream};
use tokio::sync::{Semaphore, watch};
use tracing::warn;

use super::reading::Change;
use super::resources::{core, pod_metadata, with_references};
use super::tasks::describe;
use super::{ApiObject, Cluster, NamespaceGates};
use crate::builders::restart_on_change::ANNOTATION;
use crate::json::Text;
use crate::k8s::references::{ConfigKind, Reference};
use crate::model::Kind;
use content::{ConfigSource, Content};
use key::Key;
pub use key::track;
use ledger::{Ledger, Stamp, WorkloadId};

/// A Job's pods read their configuration afresh, so CronJobs need no restart.
const KINDS: [Kind; 3] = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET];
/// Of the leader's, in all namespaces. A namespace's cache is filled two at a time, which leaves room for others.
const LEADER_READS: usize = 4;
/// Of the reviews of one namespace. Each read may hold a whole ConfigMap.
const REVIEW_READS: usize = 4;
/// How often each ledger is asked what is due, and the least time between two restarts of any workloads.
const TICK: Duration = Duration::from_secs(1);
/// For a workload that no restart is due for. A change of its namespace's labels shows only then.
const RECHECK: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(10);

/// Digests of ConfigMaps and Secrets.
pub struct Contents {
    key: watch::Sender<Option<Key>>,
    reads: NamespaceGates,
    /// Only the leader has any, and only for the namespaces with a workload.
    ledgers: Mutex<BTreeMap<Text, Ledger>>,
}

impl Default for Contents {
    fn default() -> Self {
        Contents {
            key: watch::Sender::default(),
            reads: NamespaceGates::new(REVIEW_READS),
            ledgers: Mutex::default(),
        }
    }
}

impl Contents {
    /// The replica is not ready until this is true.
    pub fn is_ready(&self) -> bool {
        self.key.borrow().is_some()
    }

    fn ledgers(&self) -> MutexGuard<'_, BTreeMap<Text, Ledger>> {
        self.ledgers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many workloads wait for their turn to be restarted.
    pub fn queued(&self) -> usize {
        let now = Instant::now();
        self.ledgers()
            .values()
            .map(|ledger| ledger.queued(now))
            .sum()
    }

    /// `None` if the object is missing. An error denies the request.
    pub async fn read(
        &self,
        cluster: &Cluster,
        namespace: &str,
        reference: &Reference,
    ) -> Result<Option<Text>> {
        let key = self
            .key
            .borrow()
            .clone()
            .context("the key of config digests is not known yet")?;
        let _turn = self.reads.enter(namespace).await;
        let content = Content::read(
            &cluster.client,
            &key,
            &ConfigSource::of(namespace, reference),
        )
        .await?;
        Ok(content.map(|content| content.digest(&key, reference)))
    }
}

/// Runs on the leader, after the first sync.
pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    let contents = cluster.contents.as_ref().context("restarts are off")?;
    let mut keys = contents.key.subscribe();
    let key = keys
        .wait_for(Option::is_some)
        .await?
        .clone()
        .context("there is no key")?;
    let restarter = Restarter {
        cluster: &cluster,
        key,
        contents,
        reads: Semaphore::new(LEADER_READS),
        turn: Semaphore::new(1),
    };
    tokio::select! {
        _ = future::join_all(KINDS.map(|kind| restarter.follow_workloads(kind))) => Ok(()),
        () = restarter.follow_sources(ConfigKind::ConfigMap, "configmaps") => Ok(()),
        () = restarter.follow_sources(ConfigKind::Secret, "secrets") => Ok(()),
        outcome = restarter.work() => outcome,
        _ = keys.changed() => bail!("the key of config digests was replaced"),
    }
}

fn warn_of_size(id: &WorkloadId) {
    warn!(
        kind = id.kind.name(),
        namespace = id.namespace.as_str(),
        name = id.name.as_str(),
        "not following a workload: it and others of its namespace read too many objects or keys"
    );
}

/// Each namespace is worked through on its own. They queue for `reads` and `turn`, and so take turns.
struct Restarter<'a> {
    cluster: &'a Cluster,
    contents: &'a Contents,
    key: Key,
    reads: Semaphore,
    turn: Semaphore,
}

impl Drop for Restarter<'_> {
    fn drop(&mut self) {
        self.contents.ledgers().clear();
    }
}

impl Restarter<'_> {
    /// A namespace without a ledger gives the default.
    fn ledger<T: Default>(&self, namespace: &str, use_it: impl FnOnce(&mut Ledger) -> T) -> T {
        self.contents
            .ledgers()
            .get_mut(namespace)
            .map(use_it)
            .unwrap_or_default()
    }

    async fn follow_workloads(&self, kind: Kind) {
        let query =
            with_references(kind, None).keep(&pod_metadata(kind, &["annotations", ANNOTATION]));
        let query = survey::with_marks(query);
        let mut handle = |change| self.note_workload(kind, change);
        self.cluster.watch(kind.plural(), query, &mut handle).await
    }

    fn note_workload(&self, kind: Kind, change: Change) {
        let id = |object: &ApiObject| WorkloadId {
            kind,
            namespace: object.namespace().into(),
            name: object.name().into(),
        };
        let mut ledgers = self.contents.ledgers();
        match change {
            Change::ListStarted => ledgers.values_mut().for_each(|one| one.start_list(kind)),
            Change::ListEnded => ledgers.values_mut().for_each(|one| one.end_list(kind)),
            Change::Listed(object) | Change::Stored(object) if object.unread.is_none() => {
                let (id, template) = (id(&object), object.json.at(kind.template_keys()));
                let ledger = ledgers.entry(id.namespace.clone()).or_default();
                let marks = survey::marks(&object.json);
                if !ledger.track(id.clone(), Stamp::of(template), marks) {
                    warn_of_size(&id);
                }
            }
            Change::Listed(object) | Change::Stored(object) | Change::Deleted(object) => {
                if let Some(ledger) = ledgers.get_mut(object.namespace()) {
                    ledger.forget(&id(&object));
                }
            }
        }
    }

    /// Only metadata is watched, so the data of an object that no followed workload reads is never fetched.
    async fn follow_sources(&self, kind: ConfigKind, what: &'static str) {
        let mut handle = |change: Change| {
            if let Some(object) = change.into_object() {
                let source = ConfigSource {
                    kind,
                    namespace: object.namespace().into(),
                    name: object.name().into(),
                };
                self.ledger(&source.namespace, |ledger| {
                    ledger.note_version(&source, object.version())
                });
            }
        };
        self.cluster
            .watch(what, core(kind.name(), None), &mut handle)
            .await
    }

    async fn work(&self) -> Result<()> {
        let mut policies = self.cluster.policies.subscribe();
        let (mut rounds, mut busy) = (FuturesUnordered::new(), HashSet::new());
        let mut ticks = tokio::time::interval(TICK);
        loop {
            tokio::select! {
                _ = ticks.tick() => {}
                Some(namespace) = rounds.next() => {
                    busy.remove(&namespace);
                    continue;
                }
            }
            let mut ledgers = self.contents.ledgers();
            ledgers.retain(|_, ledger| !ledger.is_empty());
            if policies.has_changed()? {
                policies.mark_unchanged();
                ledgers.values_mut().for_each(Ledger::reconsider);
            }
            for (namespace, ledger) in ledgers.iter_mut() {
                if !busy.contains(namespace) && ledger.has_work(Instant::now()) {
                    busy.insert(namespace.clone());
                    rounds.push(self.round(namespace.clone()));
                }
            }
        }
    }

    /// Deals with all that is due in a namespace, and gives its name back.
    async fn round(&self, namespace: Text) -> Text {
        self.survey(&namespace).await;
        self.fill_cache(&namespace).await;
        for id in self.ledger(&namespace, |ledger| ledger.due(&self.key, Instant::now())) {
            let rest = self.restart_in_turn(&id).await.unwrap_or_else(|error| {
                warn!(
                    kind = id.kind.name(),
                    namespace = namespace.as_str(),
                    name = id.name.as_str(),
                    error = describe(&error),
                    "cannot restart, and will try again"
                );
                RETRY
            });
            self.ledger(&namespace, |ledger| ledger.rest(&id, Instant::now() + rest));
        }
        namespace
    }

    /// A look that is slow gives up its turn, and goes on beside those of other namespaces.
    async fn restart_in_turn(&self, id: &WorkloadId) -> Result<Duration> {
        let turn = self.turn.acquire().await?;
        let mut look = pin!(self.restart_if_stale(id));
        let outcome = tokio::time::timeout(TICK * 2, &mut look).await;
        drop(turn);
        match outcome {
            Ok(outcome) => outcome,
            Err(_slow) => look.await,
        }
    }

    async fn fill_cache(&self, namespace: &str) {
        let unread = self.ledger(namespace, |ledger| ledger.unread(namespace));
        let reads =
            stream::iter(unread).map(|source| async move { self.read(&source).await.err() });
        let failure = reads
            .buffer_unordered(LEADER_READS / 2)
            .fold(None, |first, error| future::ready(first.or(error)));
        if let Some(error) = failure.await {
            warn!(
                namespace,
                error = describe(&error),
                "cannot read a workload's configuration, and will try again"
            );
            self.ledger(namespace, |ledger| ledger.wake_by(Instant::now() + RETRY));
        }
    }

    /// Reads live, and leaves the result in the cache.
    async fn read(&self, source: &ConfigSource) -> Result<Option<Content>> {
        let _turn = self.reads.acquire().await?;
        self.ledger(&source.namespace, |ledger| ledger.begin_read(source));
        let content = Content::read(&self.cluster.client, &self.key, source).await?;
        self.ledger(&source.namespace, |ledger| {
            ledger.end_read(source, &self.key, content.as_ref())
        });
        Ok(content)
    }
}
