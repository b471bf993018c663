//! Restarting pods when the configuration that they read changes.
//!
//! Whatever writes a digest reads the content live. A cache lags, and a stale digest costs a second rollout: Helm
//! sends a Deployment milliseconds after its ConfigMap. The leader's cache only tells it where to look.

mod content;
mod key;
mod ledger;
mod restart;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, future, stream};
use tokio::sync::watch;
use tracing::warn;

use super::Cluster;
use super::reading::Change;
use super::resources::{core, pod_metadata, with_references};
use super::tasks::describe;
use crate::builders::restart_on_change::ANNOTATION;
use crate::json::Text;
use crate::k8s::references::{ConfigKind, Reference};
use crate::model::Kind;
use content::{ConfigSource, Content};
use key::Key;
pub use key::track;
use ledger::Ledger;

/// A Job's pods read their configuration afresh, so CronJobs need no restart.
const KINDS: [Kind; 3] = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET];
const CONCURRENT_READS: usize = 4;
/// How often the ledger is asked what is due, and the least time between two restarts of any workloads.
const TICK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(10);

/// Digests of ConfigMaps and Secrets.
#[derive(Default)]
pub struct Contents {
    key: watch::Sender<Option<Key>>,
}

impl Contents {
    /// The replica is not ready until this is true.
    pub fn is_ready(&self) -> bool {
        self.key.borrow().is_some()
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
    let mut keys = cluster
        .contents
        .as_ref()
        .context("restarts are off")?
        .key
        .subscribe();
    let key = keys
        .wait_for(Option::is_some)
        .await?
        .clone()
        .context("there is no key")?;
    let restarter = Restarter {
        cluster: &cluster,
        key,
        ledger: Mutex::default(),
    };
    tokio::select! {
        _ = future::join_all(KINDS.map(|kind| restarter.follow_workloads(kind))) => Ok(()),
        () = restarter.follow_sources(ConfigKind::ConfigMap, "configmaps") => Ok(()),
        () = restarter.follow_sources(ConfigKind::Secret, "secrets") => Ok(()),
        outcome = restarter.work() => outcome,
        _ = keys.changed() => bail!("the key of config digests was replaced"),
    }
}

struct Restarter<'a> {
    cluster: &'a Cluster,
    key: Key,
    ledger: Mutex<Ledger>,
}

impl Restarter<'_> {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn follow_workloads(&self, kind: Kind) {
        let query =
            with_references(kind, None).keep(&pod_metadata(kind, &["annotations", ANNOTATION]));
        let mut handle = |change| self.ledger().note_workload(kind, change);
        self.cluster.watch(kind.plural(), query, &mut handle).await
    }

    /// Only metadata is watched, so the data of an object that no tracked workload reads is never fetched.
    async fn follow_sources(&self, kind: ConfigKind, what: &'static str) {
        let mut handle = |change: Change| {
            if let Some(object) = change.into_object() {
                let source = ConfigSource {
                    kind,
                    namespace: object.namespace().into(),
                    name: object.name().into(),
                };
                self.ledger().note_version(&source, object.version());
            }
        };
        self.cluster
            .watch(what, core(kind.name(), None), &mut handle)
            .await
    }

    async fn work(&self) -> Result<()> {
        let mut policies = self.cluster.policies.subscribe();
        loop {
            tokio::time::sleep(TICK).await;
            if policies.has_changed()? {
                policies.mark_unchanged();
                self.ledger().reconsider();
            }
            if !self.ledger().has_work(Instant::now()) {
                continue;
            }
            self.fill_cache().await;
            let due = self.ledger().due(&self.key, Instant::now());
            for id in due {
                let rest = self.restart_if_stale(&id).await.unwrap_or_else(|error| {
                    let (namespace, name) = (id.namespace.as_str(), id.name.as_str());
                    warn!(
                        kind = id.kind.name(),
                        namespace,
                        name,
                        error = describe(&error),
                        "cannot restart, and will try again"
                    );
                    RETRY
                });
                self.ledger().rest(&id, Instant::now() + rest);
            }
        }
    }

    async fn fill_cache(&self) {
        let unread = self.ledger().unread();
        let reads =
            stream::iter(unread).map(|source| async move { self.read(&source).await.err() });
        let failure = reads
            .buffer_unordered(CONCURRENT_READS)
            .fold(None, |first, error| future::ready(first.or(error)));
        if let Some(error) = failure.await {
            warn!(
                error = describe(&error),
                "cannot read a workload's configuration, and will try again"
            );
            self.ledger().wake_by(Instant::now() + RETRY);
        }
    }

    /// Reads live, and leaves the result in the cache.
    async fn read(&self, source: &ConfigSource) -> Result<Option<Content>> {
        self.ledger().begin_read(source);
        let content = Content::read(&self.cluster.client, &self.key, source).await?;
        self.ledger().end_read(source, content.clone());
        Ok(content)
    }
}
