//! Gets each policy its dry run, at a pace that no namespace can raise and in an order that none can jump.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Policies;
use super::dry_run::{Unanswered, dry_run};
use super::entry::{self, Entry, EntryContent};
use super::object::PolicyObject;
use super::vetted::{Check, PATIENCE, Vetted};
use crate::cluster::Cluster;
use crate::json::Text;
use crate::k8s::Invalid;
use crate::model::PolicyKey;
use crate::policy::{DryRun, Policy, Size};

/// The pause after a dry run that nobody waits for.
const PAUSE: Duration = Duration::from_millis(200);
/// The pause after a namespaced policy's first dry run.
const TENANT_PAUSE: Duration = Duration::from_millis(20);
const TICK: Duration = Duration::from_secs(1);

/// Each lane has one dry run under way at most, and waits for no other.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Files,
    Cluster,
    Namespaced,
}

/// Turns at the dry runs that reviews wait for. A namespace always takes the same one, so it cannot hold them all.
#[derive(Default)]
pub struct Turns([tokio::sync::Mutex<()>; 8], RandomState);

pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    tokio::try_join!(
        serve(&cluster, Lane::Files),
        serve(&cluster, Lane::Cluster),
        serve(&cluster, Lane::Namespaced),
    )?;
    Ok(())
}

impl Policies {
    fn lane(&self, lane: Lane) -> impl Iterator<Item = (&PolicyKey, &Vetted)> {
        let files = self.files.iter().filter(move |_| lane == Lane::Files);
        let stored = self.stored.iter().filter(move |(key, _)| match lane {
            Lane::Files => false,
            Lane::Cluster => key.namespace.is_none(),
            Lane::Namespaced => key.namespace.is_some(),
        });
        files.chain(stored.filter_map(|(key, entry)| Some((key, entry.vetted()?))))
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut Vetted> {
        let stored = self.stored.values_mut().filter_map(Entry::vetted_mut);
        self.files.values_mut().chain(stored)
    }
}

async fn serve(cluster: &Cluster, lane: Lane) -> Result<()> {
    let mut changes = cluster.stored_policies.all.subscribe();
    let mut last_namespace: Option<Text> = None;
    loop {
        // The leader renews an answer for all, through the status. A file has none.
        let (now, renews) = (Instant::now(), lane == Lane::Files || cluster.is_leader());
        let is_due = |vetted: &Vetted| match vetted.check {
            Check::Needless => false,
            Check::Answered(_) => renews && vetted.due <= now,
            Check::Pending { .. } | Check::Unanswered(_) => vetted.due <= now,
        };
        let next = changes
            .borrow_and_update()
            .lane(lane)
            .filter(|(_, vetted)| is_due(vetted))
            .min_by_key(|(key, vetted)| {
                let has_had_turn = key.namespace <= last_namespace;
                (
                    !vetted.is_pending(),
                    has_had_turn,
                    key.namespace.clone(),
                    vetted.due,
                )
            })
            .and_then(|(key, vetted)| {
                Some((
                    key.clone(),
                    vetted.written.clone().ok()?,
                    vetted.is_pending(),
                ))
            });
        let Some((key, policy, is_first)) = next else {
            let _changed_or_due = tokio::time::timeout(TICK, changes.changed()).await;
            continue;
        };
        let outcome = dry_run(&cluster.client, &cluster.namespace, &policy).await;
        cluster.change_policies(|all| {
            let vetted = match lane {
                Lane::Files => all.files.get_mut(&key),
                _ => all.stored.get_mut(&key).and_then(Entry::vetted_mut),
            };
            let is_same = |now: &Arc<Policy>| now.spec == policy.spec;
            if let Some(vetted) = vetted.filter(|now| now.written.as_ref().is_ok_and(is_same)) {
                vetted.note(outcome);
            }
            entry::make_room(&mut all.stored, key.namespace.as_deref());
        });
        last_namespace = key.namespace;
        if !is_first {
            tokio::time::sleep(PAUSE).await;
        } else if lane == Lane::Namespaced {
            tokio::time::sleep(TENANT_PAUSE).await;
        }
    }
}

/// Reads evicted policies again once there is room for them.
pub async fn readmit(cluster: Arc<Cluster>) -> Result<()> {
    let fits = |entry: &Entry| matches!(entry.content, EntryContent::Evicted { fits: true, .. });
    let mut changes = cluster.stored_policies.all.subscribe();
    loop {
        let keys: Vec<PolicyKey> = {
            let all = changes.borrow_and_update();
            let fitting = all.stored.iter().filter(|(_, entry)| fits(entry));
            fitting.map(|(key, _)| key.clone()).collect()
        };
        for key in keys {
            let query = PolicyObject::query(key.namespace.as_deref());
            if let Some(object) = query.get(&cluster.client, &key.name).await? {
                let read = Entry::new(object.into(), None);
                cluster.change_policies(|all| {
                    // The watch may have brought a newer version meanwhile.
                    if let Some(entry) = all.stored.get_mut(&key).filter(|entry| fits(entry)) {
                        *entry = read;
                    }
                    entry::make_room(&mut all.stored, key.namespace.as_deref());
                });
            }
            tokio::time::sleep(TENANT_PAUSE).await;
        }
        changes.changed().await?;
    }
}

impl Cluster {
    /// Waits for the verdicts on what was read at the start. Past our patience, the rest comes into force without.
    pub(in crate::cluster) async fn await_verdicts(&self) {
        let mut changes = self.stored_policies.all.subscribe();
        let settled = changes.wait_for(|all| {
            all.stored.values().all(Entry::is_settled)
                && !all.files.values().any(Vetted::is_pending)
        });
        if tokio::time::timeout(PATIENCE, settled).await.is_err() {
            self.change_policies(|all| {
                for vetted in all.all_mut().filter(|vetted| vetted.is_pending()) {
                    vetted.set_check(Check::Unanswered(Unanswered::Late));
                }
            });
        }
    }

    /// A dry run for a review, which can wait only so long.
    pub async fn dry_run_within(
        &self,
        time: Duration,
        policy: &Arc<Policy>,
    ) -> Result<DryRun, Unanswered> {
        if !policy.has_trials {
            return Ok(DryRun::default());
        }
        let Turns(turns, hasher) = &self.stored_policies.turns;
        let in_turn = async {
            let _turn = match &policy.origin.namespace {
                Some(name) => Some(
                    turns[hasher.hash_one(name) as usize % turns.len()]
                        .lock()
                        .await,
                ),
                None => None,
            };
            dry_run(&self.client, &self.namespace, policy).await
        };
        let outcome = tokio::time::timeout(time, in_turn).await;
        outcome.unwrap_or(Err(Unanswered::Late))
    }

    /// Refuses a version for which its namespace has no room. One that does not grow always passes.
    pub fn check_room(&self, policy: &Policy) -> Result<(), Invalid> {
        let Some(namespace) = &policy.origin.namespace else {
            return Ok(());
        };
        let (all, key) = (self.stored_policies.all.borrow(), policy.origin.key());
        let stored = all.stored.get(&key);
        if stored.is_some_and(|stored| policy.size.is_within(stored.size())) {
            return Ok(());
        }
        let neighbours = all.stored.range(entry::keys_in(namespace));
        let others = neighbours.filter(|(other, _)| **other != key);
        let taken: Size = others.map(|(_, entry)| entry.size()).sum();
        (taken + Size::EMPTY_POLICY + policy.size).check_namespace()
    }
}
