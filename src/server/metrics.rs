//! Prometheus metrics. Every label is a fixed word or names a policy that exists.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Server, files, log};
use crate::cluster::Cluster;
use crate::json::Text;
use crate::model::{PolicyId, PolicyKey};
use crate::policy::PolicySet;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type PolicyLabels = Vec<(&'static str, String)>;
/// By the policy's namespace and id, then by endpoint.
type Hits = HashMap<(PolicyKey, &'static str), u64>;

pub struct Metrics {
    reviews: Family<Labels<3>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    refusals: Family<Labels<1>, Counter>,
    hits: Mutex<Hits>,
    broken_files: files::Broken,
}

impl Metrics {
    pub fn new(broken_files: files::Broken) -> Metrics {
        Metrics {
            reviews: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(25e-6, 2.0, 18))
            }),
            refusals: Family::default(),
            hits: Mutex::default(),
            broken_files,
        }
    }

    pub fn count_review(
        &self,
        endpoint: &'static str,
        kind: &'static str,
        outcome: &'static str,
        took: Duration,
    ) {
        self.reviews
            .get_or_create(&[("endpoint", endpoint), ("kind", kind), ("outcome", outcome)])
            .inc();
        self.durations
            .get_or_create(&[("endpoint", endpoint)])
            .observe(took.as_secs_f64());
    }

    pub fn count_refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn count_hits(
        &self,
        endpoint: &'static str,
        namespace: &Text,
        ids: &[PolicyId],
        policies: &PolicySet,
    ) {
        let mut hits = self.hits();
        for id in ids {
            *hits.entry((id.key(namespace), endpoint)).or_default() += 1;
        }
        // In case nobody scrapes.
        if hits.len() > 4 * policies.len() {
            forget_deleted(&mut hits, policies);
        }
    }

    fn hits(&self) -> MutexGuard<'_, Hits> {
        self.hits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hits_by_policy(&self, policies: &PolicySet) -> Family<PolicyLabels, Counter> {
        let (mut hits, family) = (self.hits(), Family::<_, Counter>::default());
        forget_deleted(&mut hits, policies);
        for ((key, endpoint), count) in hits.iter() {
            let mut labels = policy_labels(key.namespace.as_deref().unwrap_or_default(), &key.name);
            labels.push(("endpoint", (*endpoint).into()));
            family.get_or_create(&labels).inc_by(*count);
        }
        family
    }
}

fn forget_deleted(hits: &mut Hits, policies: &PolicySet) {
    hits.retain(|(key, _), _| {
        policies
            .by_id(key.namespace.as_deref().unwrap_or_default(), &key.id())
            .is_some()
    });
}

/// Prometheus gives every series a `namespace` label of its own, so the policy's has another name.
fn policy_labels(namespace: &str, name: &str) -> PolicyLabels {
    vec![
        ("policy", name.into()),
        ("policy_namespace", namespace.escape_default().to_string()),
    ]
}

pub fn encode(server: &Server) -> String {
    let (metrics, policies) = (&server.metrics, server.policies.current());
    let mut registry = Registry::with_prefix("fitout");
    registry.register("reviews", "Reviews answered", metrics.reviews.clone());
    registry.register(
        "review_duration_seconds",
        "From a whole body to its answer",
        metrics.durations.clone(),
    );
    registry.register(
        "refused_requests",
        "Requests that got no verdict",
        metrics.refusals.clone(),
    );
    registry.register(
        "policy_hits",
        "Reviews that a policy took part in",
        metrics.hits_by_policy(&policies),
    );
    registry.register(
        "policies",
        "Policies in force",
        ConstGauge::new(policies.len() as i64),
    );
    registry.register(
        "files_broken",
        "1 while the last good version is in force",
        metrics.broken_files.clone(),
    );
    registry.register(
        "log_lines_dropped",
        "Lines that standard error was too slow for",
        ConstCounter::new(log::dropped()),
    );
    if let Some(expiry) = server.tls.expiry() {
        let help = "When the serving certificate expires";
        registry.register(
            "certificate_expiry_timestamp_seconds",
            help,
            ConstGauge::new(expiry.as_second()),
        );
    }
    if let Some(images) = &server.images {
        images.registries.counters.register(&mut registry);
    }
    if let Some(cluster) = &server.cluster {
        register_cluster(&mut registry, cluster, &policies);
    }
    let mut text = String::new();
    let _infallible = prometheus_client::encoding::text::encode(&mut text, &registry);
    text
}

fn register_cluster(registry: &mut Registry, cluster: &Cluster, policies: &PolicySet) {
    let synced = Family::<Labels<1>, Gauge>::default();
    for (watch, is_current) in cluster.watches() {
        synced
            .get_or_create(&[("watch", watch)])
            .set(is_current.into());
    }
    let [waiting, violating] = [(); 2].map(|()| Family::<PolicyLabels, Gauge>::default());
    if let Some(census) = &*cluster.census.borrow() {
        for policy in policies.iter() {
            let labels = policy_labels(
                policy.origin.namespace.as_deref().unwrap_or_default(),
                policy.name(),
            );
            let counts = census
                .get(&policy.origin.key())
                .copied()
                .unwrap_or_default();
            waiting.get_or_create(&labels).set(counts.waiting.into());
            violating
                .get_or_create(&labels)
                .set(counts.violating.into());
        }
    }
    if let Some(queued) = cluster.queued_restarts() {
        let help = "Workloads that wait for their turn to be restarted";
        registry.register("restarts_queued", help, ConstGauge::new(queued as i64));
    }
    let invalid = ConstGauge::new(cluster.invalid_policies().len() as i64);
    registry.register("watch_synced", "1 while a watch is up to date", synced);
    registry.register(
        "leader",
        "1 on the replica that writes",
        ConstGauge::new(i64::from(cluster.is_leader())),
    );
    registry.register(
        "policies_invalid",
        "Stored policies that do not compile",
        invalid,
    );
    registry.register(
        "workloads_waiting",
        "Workloads with newer defaults waiting",
        waiting,
    );
    registry.register(
        "workloads_violating",
        "Workloads that break a policy's rules",
        violating,
    );
}
