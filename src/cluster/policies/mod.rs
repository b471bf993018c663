//! The cluster's policies, each compiled once. One that turns bad keeps its last good version.

mod dry_run;
mod entry;
mod object;
mod obstacle;
pub mod status;
mod vetted;
pub mod vetting;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;

use super::reading::Change;
use super::{Cluster, LivePolicies};
use crate::model::PolicyKey;
use crate::policy::{Policy, StoredPolicy};
pub use dry_run::dry_run;
use entry::{Entries, Entry};
use object::PolicyObject;
use vetted::{Check, Vetted};

pub const VERSION: &str = "v1alpha1";
pub const CLUSTER_PLURAL: &str = "clusterworkloadpolicies";
pub const NAMESPACED_PLURAL: &str = "workloadpolicies";

/// The time for the dry run of a policy that a workload names before the cache has it.
const DRY_RUN_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Policies {
    stored: Entries,
    files: BTreeMap<PolicyKey, Vetted>,
}

pub struct Store {
    all: watch::Sender<Policies>,
    turns: vetting::Turns,
}

impl Store {
    /// From here on, the policies of files come into force through this store.
    pub fn new(live: &LivePolicies) -> Store {
        let mut all = Policies::default();
        all.take_files(&live.hold_files());
        Store {
            all: watch::Sender::new(all),
            turns: vetting::Turns::default(),
        }
    }
}

impl Policies {
    fn take_files(&mut self, policies: &[Arc<Policy>]) {
        let before = std::mem::take(&mut self.files);
        for policy in policies {
            let key = policy.origin.key();
            let before = before.get(&key);
            let earlier = before.and_then(|before| before.stored.in_force());
            let is_same = |old: &Arc<Policy>| old.spec == policy.spec;
            let same = before.filter(|before| before.written.as_ref().is_ok_and(is_same));
            let known = same.and_then(Vetted::answer).cloned();
            let vetted = Vetted::new(key.clone(), Ok(policy.clone()), earlier, known);
            self.files.insert(key, vetted);
        }
    }

    fn outcomes(&self) -> impl Iterator<Item = (&PolicyKey, &Arc<StoredPolicy>)> {
        let stored = self.stored.iter().map(|(key, entry)| (key, entry.stored()));
        stored.chain(self.files.iter().map(|(key, file)| (key, &file.stored)))
    }
}

/// The policies of a name that reach a namespace, for when they are too new for the cache.
pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
) -> Result<Vec<(PolicyKey, StoredPolicy)>> {
    let [wide, own] = [None, Some(namespace)].map(PolicyObject::query);
    let client = &cluster.client;
    let found = tokio::try_join!(wide.get(client, name), own.get(client, name))?;
    let mut policies = Vec::new();
    for object in [found.0, found.1].into_iter().flatten() {
        let object = PolicyObject::from(object);
        policies.push((object.key(), settle(cluster, object).await));
    }
    Ok(policies)
}

/// What the cache has made of this object, or will.
async fn settle(cluster: &Cluster, object: PolicyObject) -> StoredPolicy {
    let known = cluster
        .stored_policies
        .all
        .borrow()
        .stored
        .get(&object.key())
        .cloned();
    let version = (&object.metadata.uid, object.metadata.generation);
    let is_settled =
        |known: &&Entry| known.is_settled() && (&known.uid, known.generation) == version;
    if let Some(known) = known.as_ref().filter(is_settled) {
        return StoredPolicy::clone(known.stored());
    }
    let mut entry = Entry::new(object, known.as_ref());
    if let Some(vetted) = entry.vetted_mut()
        && let Ok(policy) = vetted.written.clone()
    {
        if let Err(fault) = cluster.check_room(&policy) {
            return StoredPolicy::new(Err(fault), || None);
        }
        if vetted.is_pending() {
            let outcome = cluster.dry_run_within(DRY_RUN_TIME, &policy).await;
            vetted.set_check(outcome.map_or_else(Check::Unanswered, Check::Answered));
        }
    }
    StoredPolicy::clone(entry.stored())
}

pub async fn follow(cluster: Arc<Cluster>) -> Result<()> {
    tokio::join!(
        follow_kind(&cluster, CLUSTER_PLURAL),
        follow_kind(&cluster, NAMESPACED_PLURAL),
        follow_files(&cluster),
    );
    Ok(())
}

async fn follow_files(cluster: &Cluster) {
    let mut offers = cluster.policies.offered_files();
    offers.mark_changed();
    while offers.changed().await.is_ok() {
        let offered = offers.borrow_and_update().clone().unwrap_or_default();
        cluster.change_policies(|all| all.take_files(&offered));
    }
}

async fn follow_kind(cluster: &Cluster, plural: &'static str) {
    let (store, is_namespaced) = (&cluster.stored_policies.all, plural == NAMESPACED_PLURAL);
    let entry = |object: PolicyObject| {
        let key = object.key();
        let before = store.borrow().stored.get(&key).cloned();
        (key, Entry::new(object, before.as_ref()))
    };
    let put = |all: &mut Entries, (key, entry): (PolicyKey, Entry)| {
        let namespace = key.namespace.clone();
        all.insert(key, entry);
        entry::make_room(all, namespace.as_deref());
    };
    let mut listed = Entries::new();
    let mut handle = |change| match change {
        Change::ListStarted => listed.clear(),
        Change::Listed(object) => put(&mut listed, entry(object.into())),
        Change::ListEnded => cluster.change_policies(|all| {
            let stored = &mut all.stored;
            stored.retain(|key, _| key.namespace.is_some() != is_namespaced);
            stored.append(&mut listed);
        }),
        Change::Stored(object) => {
            let changed = entry(object.into());
            cluster.change_policies(|all| put(&mut all.stored, changed));
        }
        Change::Deleted(object) => cluster.change_policies(|all| {
            let object = PolicyObject::from(object);
            all.stored.remove(&object.key());
            entry::make_room(&mut all.stored, object.metadata.namespace.as_deref());
        }),
    };
    let query = PolicyObject::query_of(plural, None);
    cluster.watch(plural, query, &mut handle).await
}

impl Cluster {
    fn change_policies(&self, edit: impl FnOnce(&mut Policies)) {
        self.stored_policies.all.send_modify(|all| {
            let before: Vec<_> = all.outcomes().map(|(_, one)| one.clone()).collect();
            edit(all);
            // A change to a policy's status calls for no new set.
            let after = all.outcomes().map(|(_, one)| Arc::as_ptr(one));
            if !before.iter().map(Arc::as_ptr).eq(after) {
                // A file's policy comes last, and so displaces the cluster's of the same name.
                let outcomes = all.outcomes();
                let outcomes = outcomes.map(|(key, one)| (key.clone(), StoredPolicy::clone(one)));
                self.policies.set_vetted(&outcomes.collect());
            }
        });
    }

    /// The policies whose spec is not in force for a fault, whether or not a last good version is.
    pub fn invalid_policies(&self) -> Vec<PolicyKey> {
        let all = self.stored_policies.all.borrow();
        all.outcomes()
            .filter(|(_, stored)| stored.fault.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }
}
