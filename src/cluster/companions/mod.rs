//! Keeps the objects that blueprints need beside their workloads. This file decides when to look at a namespace.

mod certificate;
mod events;
mod objects;
mod pass;
mod usage;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::Cluster;
use super::reading::{ApiObject, Change, Query};
use super::resources::{core, pod_metadata};
use crate::json::NULL;
use crate::model::annotations::USE;
use crate::model::{Kind, Workload};
use crate::policy::matching::Candidate;
use events::Events;

/// The label that names a companion's policy.
const COMPANION_OF: &str = "fitout.dev/companion-of";
const PASSES_AT_ONCE: usize = 4;
/// Between a namespace's passes, so that a burst of changes is dealt with at once.
const PAUSE: Duration = Duration::from_millis(500);

/// The namespaces that have or need companions, each with the time of its next pass.
type Schedule = watch::Sender<HashMap<String, Instant>>;
/// The namespaces in which a workload has asked for a policy, which may turn out to be a blueprint.
type Requesting = watch::Sender<HashSet<String>>;

/// Runs on the leader, after the first sync.
pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    let (schedule, requesting) = (&Schedule::default(), &Requesting::default());
    let listed = cluster.settings.companions.as_deref().unwrap_or_default();
    let scopes = listed
        .iter()
        .map(|namespace| Some(namespace.as_str()))
        .chain(listed.is_empty().then_some(None));
    let watches = scopes.map(|namespace| {
        Scope {
            cluster: &cluster,
            schedule,
            requesting,
            namespace,
        }
        .follow_all()
    });
    tokio::select! {
        _ = join_all(watches) => Ok(()),
        outcome = follow_policies(&cluster, schedule, requesting) => outcome,
        outcome = work(&cluster, schedule) => outcome,
    }
}

/// Makes the passes that are due, a few namespaces side by side, so that a slow one holds up no other.
async fn work(cluster: &Cluster, schedule: &Schedule) -> Result<()> {
    let (mut changes, events) = (schedule.subscribe(), &Events::new(cluster));
    let turns = &Semaphore::new(PASSES_AT_ONCE);
    let (mut passes, mut busy) = (FuturesUnordered::new(), HashSet::new());
    let pass = |namespace: String| async move {
        let turn = turns.acquire().await;
        let started = Instant::now();
        let again = pass::run(cluster, &namespace, events).await;
        drop(turn);
        schedule.send_modify(|all| match again {
            // Something changed meanwhile.
            _ if all.get(&namespace).is_some_and(|at| *at >= started) => {}
            Some(wait) => drop(all.insert(namespace.clone(), Instant::now() + wait)),
            None => drop(all.remove(&namespace)),
        });
        sleep(PAUSE).await;
        namespace
    };
    loop {
        let (now, mut next) = (Instant::now(), None);
        for (namespace, at) in changes.borrow_and_update().iter() {
            if *at > now {
                next = Some(next.unwrap_or(*at).min(*at));
            } else if busy.insert(namespace.clone()) {
                passes.push(pass(namespace.clone()));
            }
        }
        tokio::select! {
            changed = changes.changed() => changed?,
            () = sleep_until(next.unwrap_or(now)), if next.is_some() => {}
            Some(namespace) = passes.next() => drop(busy.remove(&namespace)),
        }
    }
}

async fn follow_policies(
    cluster: &Cluster,
    schedule: &Schedule,
    requesting: &Requesting,
) -> Result<()> {
    let mut changes = cluster.policies.subscribe();
    loop {
        let mut affected: HashSet<String> = schedule.borrow().keys().cloned().collect();
        for policy in cluster
            .policies
            .current()
            .iter()
            .filter(|policy| policy.blueprint.is_some())
        {
            match &policy.origin.namespace {
                Some(home) => {
                    affected.extend(cluster.keeps_companions_in(home).then(|| home.to_string()))
                }
                None => affected.extend(requesting.borrow().iter().cloned()),
            }
        }
        schedule.send_modify(|all| {
            all.extend(
                affected
                    .into_iter()
                    .map(|namespace| (namespace, Instant::now())),
            )
        });
        changes.changed().await?;
    }
}

/// One namespace to watch, or all.
#[derive(Clone, Copy)]
struct Scope<'a> {
    cluster: &'a Cluster,
    schedule: &'a Schedule,
    requesting: &'a Requesting,
    namespace: Option<&'a str>,
}

impl Scope<'_> {
    async fn follow_all(self) {
        let companions = [
            ("companion services", "Service"),
            ("companion configmaps", "ConfigMap"),
            ("companion secrets", "Secret"),
            ("companion claims", "PersistentVolumeClaim"),
            ("companion serviceaccounts", "ServiceAccount"),
        ];
        let stubs = [
            ("stub deployments", Kind::DEPLOYMENT),
            ("stub statefulsets", Kind::STATEFUL_SET),
        ];
        tokio::join!(
            join_all(companions.map(|(what, kind)| self.follow_companions(what, kind))),
            join_all(stubs.map(|(what, kind)| self.follow_workloads(what, kind))),
        );
    }

    async fn follow_companions(self, what: &'static str, kind: &str) {
        let query = core(kind, self.namespace).labelled(Some(COMPANION_OF));
        let mut handle = |change: Change| {
            if let Some(object) = change.into_object() {
                self.notice(object.namespace().into(), true);
            }
        };
        self.cluster.watch(what, query, &mut handle).await
    }

    async fn follow_workloads(self, what: &'static str, kind: Kind) {
        let query = Query::of(kind.collection(self.namespace))
            .keep(&["metadata", "annotations", USE])
            .keep(&pod_metadata(kind, &["annotations", USE]));
        let mut handle = |change: Change| {
            if let Some(object) = change.into_object() {
                self.notice_workload(kind, &object);
            }
        };
        self.cluster.watch(what, query, &mut handle).await
    }

    fn notice_workload(self, kind: Kind, object: &ApiObject) {
        let namespace = object.namespace().to_owned();
        let workload = Workload::stored(kind, &object.json);
        let candidate = Candidate::new(&workload, &NULL);
        if candidate.names(USE).next().is_some() {
            self.requesting
                .send_if_modified(|all| all.insert(namespace.clone()));
        }
        let policies = self.cluster.policies.current();
        let is_stub = candidate
            .names(USE)
            .flat_map(|name| policies.named(&namespace, name))
            .any(|policy| policy.blueprint.is_some());
        self.notice(namespace, is_stub);
    }

    /// Any change beside companions matters, since a workload may be the last that refers to one.
    fn notice(self, namespace: String, is_ours: bool) {
        self.schedule.send_if_modified(|all| {
            let matters = is_ours || all.contains_key(&namespace);
            all.extend(matters.then(|| (namespace, Instant::now())));
            matters
        });
    }
}
