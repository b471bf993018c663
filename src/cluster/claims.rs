//! Notes on each claim the ids that fitout gave the workload that uses it, so that they outlive the workload.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use kube::api::{Patch, PatchParams};
use tokio::sync::Notify;
use tracing::warn;

use super::reading::{ApiObject, Change, Query};
use super::tasks::{code, describe};
use super::{Cluster, MANAGER, resources};
use crate::engine::held_ids::ClaimNote;
use crate::engine::record;
use crate::json::Text;
use crate::k8s::names;
use crate::k8s::pod::{self, ContainerList};
use crate::model::annotations::{CLAIM_IDS, NEW_IDS};
use crate::model::neighbours::Referent;
use crate::model::path::{METADATA, SECURITY_CONTEXT};
use crate::model::{Kind, Workload};
use crate::object;
use crate::policy::PolicySet;

/// The most claims of one workload that get a note, and the longest note. Both bound what is kept in memory.
const MOST_CLAIMS: usize = 32;
const LONGEST_NOTE: usize = 2048;
/// How many claims of one namespace are written before the others have their turn.
const WRITES_A_TURN: usize = 16;
const RETRY: Duration = Duration::from_secs(5);
/// Until this age a claim without a note counts as empty, so its use without ids needs a note too.
const YOUNG: SignedDuration = SignedDuration::from_mins(2);
/// Beside Deployments and StatefulSets. Most Pods and ReplicaSets are copies, which must not speak for a claim.
const OTHER_NOTED_KINDS: [Kind; 3] = [Kind::DAEMON_SET, Kind::CRON_JOB, Kind::JOB];
/// They are equal once every pod is of the present template, and ready.
const POD_COUNTS: [&str; 3] = ["replicas", "updatedReplicas", "readyReplicas"];
/// A pod without a readiness probe is ready from its start until it fails on another user's data. One that stays
/// ready for this long is taken to work.
const PROVEN_AFTER: Duration = Duration::from_secs(30);
const PROOF_CHECKED_EVERY: Duration = Duration::from_secs(2);

/// How a workload fares without any user set. One that starts as root may have taken the data over.
#[derive(Clone, Copy, PartialEq)]
enum WithoutIds {
    /// It has ids, or not all of its pods are ready.
    Unproven,
    /// All its pods have been ready since then.
    ReadySince(Instant),
    Works,
}

/// A workload that has storage.
struct ClaimUser {
    note: ClaimNote,
    without_ids: WithoutIds,
    named: Vec<Text>,
    /// The names of the claims that its templates give, but for the ordinal.
    stems: Vec<Text>,
}

struct ClaimState {
    note: Option<ClaimNote>,
    version: Text,
    may_pass_as_empty: bool,
}

#[derive(Default)]
struct NamespaceClaims {
    users: BTreeMap<(Kind, Text), ClaimUser>,
    claims: BTreeMap<Text, ClaimState>,
}

#[derive(Default)]
struct ClaimBook {
    namespaces: HashMap<Text, NamespaceClaims>,
    changed: BTreeSet<Text>,
}

struct Noter<'a> {
    cluster: &'a Cluster,
    book: Mutex<ClaimBook>,
    wake: Notify,
}

/// Runs on the leader, after the first sync.
pub async fn run(cluster: Arc<Cluster>) -> Result<()> {
    let mut policies = cluster.policies.subscribe();
    loop {
        let kinds = kinds_with_ids(&policies.borrow_and_update());
        let noter = Noter {
            cluster: &cluster,
            book: Mutex::default(),
            wake: Notify::new(),
        };
        let other_kinds = async {
            policies
                .wait_for(|set| kinds_with_ids(set) != kinds)
                .await
                .map(drop)
        };
        tokio::select! {
            _ = futures::future::join_all(kinds.iter().map(|kind| noter.follow_workloads(*kind))) => {}
            () = noter.follow_claims() => {}
            () = noter.await_proofs() => {}
            () = noter.write_notes() => {}
            changed = other_kinds => changed?,
        }
    }
}

fn kinds_with_ids(policies: &PolicySet) -> BTreeSet<Kind> {
    let giving = policies
        .iter()
        .filter(|policy| policy.has_defaults())
        .flat_map(|policy| policy.matching.kinds());
    giving
        .copied()
        .filter(|kind| OTHER_NOTED_KINDS.contains(kind))
        .chain([Kind::DEPLOYMENT, Kind::STATEFUL_SET])
        .collect()
}

impl Noter<'_> {
    fn book(&self) -> MutexGuard<'_, ClaimBook> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn edit(&self, namespace: &str, edit: impl FnOnce(&mut NamespaceClaims)) {
        let mut book = self.book();
        let usage = book.namespaces.entry(namespace.into()).or_default();
        edit(usage);
        if usage.users.is_empty() && usage.claims.is_empty() {
            book.namespaces.remove(namespace);
        } else {
            book.changed.insert(namespace.into());
            self.wake.notify_one();
        }
    }

    async fn follow_workloads(&self, kind: Kind) {
        let pod = |keys: &[&'static str]| [kind.template_keys(), &["spec"], keys].concat();
        let mut query = Query::of(kind.collection(None))
            .keep_each(
                &resources::pod_metadata(kind, &["annotations"]),
                &[record::ANNOTATION, NEW_IDS],
            )
            .keep(&[METADATA, "generation"])
            .keep(&["status", "observedGeneration"])
            .keep_each(&["status"], &POD_COUNTS)
            .keep(&pod(&[SECURITY_CONTEXT]))
            .keep(&pod(&["volumes", "persistentVolumeClaim"]))
            .keep(&["spec", "volumeClaimTemplates", METADATA, "name"]);
        for list in ContainerList::ALL {
            query = query.keep_each(&pod(&[list.field()]), &["name", SECURITY_CONTEXT]);
        }
        let mut handle = |change| match change {
            Change::ListStarted => {
                for usage in self.book().namespaces.values_mut() {
                    usage.users.retain(|(own, _), _| *own != kind);
                }
            }
            Change::ListEnded => {}
            Change::Listed(object) | Change::Stored(object) => {
                self.set_user(kind, &object, ClaimUser::of(kind, &object))
            }
            Change::Deleted(object) => self.set_user(kind, &object, None),
        };
        self.cluster.watch("claim users", query, &mut handle).await
    }

    fn set_user(&self, kind: Kind, object: &ApiObject, user: Option<ClaimUser>) {
        let key = (kind, Text::from(object.name()));
        let is_known = self
            .book()
            .namespaces
            .get(object.namespace())
            .is_some_and(|usage| usage.users.contains_key(&key));
        match user {
            Some(user) => self.edit(object.namespace(), |usage| usage.set_user(key, user)),
            None if is_known => {
                self.edit(object.namespace(), |usage| drop(usage.users.remove(&key)))
            }
            None => {}
        }
    }

    async fn follow_claims(&self) {
        let query = claims(None)
            .keep(&[METADATA, "annotations", CLAIM_IDS])
            .keep(&[METADATA, "creationTimestamp"])
            .keep(&["spec", "volumeName"]);
        let mut handle = |change| match change {
            Change::ListStarted => self
                .book()
                .namespaces
                .values_mut()
                .for_each(|usage| usage.claims.clear()),
            Change::ListEnded => {}
            Change::Listed(claim) | Change::Stored(claim) => {
                self.edit(claim.namespace(), |usage| {
                    drop(
                        usage
                            .claims
                            .insert(claim.name().into(), ClaimState::of(&claim)),
                    )
                });
            }
            Change::Deleted(claim) => self.edit(claim.namespace(), |usage| {
                drop(usage.claims.remove(claim.name()))
            }),
        };
        self.cluster
            .watch("persistentvolumeclaims", query, &mut handle)
            .await
    }

    /// No event tells that a workload has stayed ready.
    async fn await_proofs(&self) {
        loop {
            tokio::time::sleep(PROOF_CHECKED_EVERY).await;
            let book = &mut *self.book();
            for (namespace, usage) in &mut book.namespaces {
                if usage.settle_proofs(Instant::now()) {
                    book.changed.insert(namespace.clone());
                    self.wake.notify_one();
                }
            }
        }
    }

    async fn write_notes(&self) {
        loop {
            self.wake.notified().await;
            let changed = std::mem::take(&mut self.book().changed);
            for namespace in changed {
                let due = self
                    .book()
                    .namespaces
                    .get(&namespace)
                    .map(NamespaceClaims::due)
                    .unwrap_or_default();
                for (name, version, note) in due {
                    if let Err(error) = self.write(&namespace, &name, &version, &note).await {
                        warn!(
                            namespace = namespace.as_str(),
                            claim = name.as_str(),
                            error = describe(&error),
                            "cannot note a claim's ids, and will try again"
                        );
                        self.book().changed.insert(namespace.clone());
                        break;
                    }
                }
            }
            // Each write comes back through the watch, which brings the namespace's next turn. A failure does not.
            if !self.book().changed.is_empty() {
                let _woken_or_due = tokio::time::timeout(RETRY, self.wake.notified()).await;
                self.wake.notify_one();
            }
        }
    }

    async fn write(
        &self,
        namespace: &str,
        name: &str,
        version: &str,
        note: &ClaimNote,
    ) -> Result<()> {
        let annotations = object! {CLAIM_IDS => serde_json::to_string(note)?};
        let patch = Patch::Merge(
            object! {METADATA => object! {"resourceVersion" => version, "annotations" => annotations}},
        );
        let (query, params) = (
            claims(Some(namespace)),
            PatchParams {
                field_manager: Some(MANAGER.into()),
                ..PatchParams::default()
            },
        );
        match query
            .send(
                &self.cluster.client,
                query.requests().patch(name, &params, &patch),
            )
            .await
        {
            // The watch brings whatever has become of the claim.
            Err(error) if matches!(code(&error), Some(404 | 409)) => Ok(()),
            written => Ok(written.map(drop)?),
        }
    }
}

fn claims(namespace: Option<&str>) -> Query {
    resources::core(Referent::Claim.kind(), namespace)
}

impl ClaimUser {
    fn of(kind: Kind, object: &ApiObject) -> Option<ClaimUser> {
        let workload = Workload::stored(kind, &object.json);
        if object.unread.is_some() || !workload.has_storage() {
            return None;
        }
        let note = Some(ClaimNote::of(&workload)).filter(is_short)?;
        let is_name = |name: &&str| names::is_dns_subdomain(name);
        let stems = workload
            .claim_templates()
            .filter(is_name)
            .map(|template| format!("{template}-{}", workload.name()).into());
        let named = workload.named_claims().filter(is_name).map(Text::from);
        let without_ids = if note.ids.is_empty() && is_ready_as_its_images_users(&workload) {
            WithoutIds::ReadySince(Instant::now())
        } else {
            WithoutIds::Unproven
        };
        Some(ClaimUser {
            without_ids,
            note,
            named: named.take(MOST_CLAIMS).collect(),
            stems: stems.take(MOST_CLAIMS).collect(),
        })
    }
}

fn is_ready_as_its_images_users(workload: &Workload) -> bool {
    let (status, spec) = (workload.object.get("status"), workload.pod());
    let [pods, updated, ready] = POD_COUNTS.map(|count| status.get(count));
    status.get("observedGeneration") == workload.object.at(&[METADATA, "generation"])
        && !pods.is_zero()
        && pods == updated
        && pods == ready
        && pod::containers(spec).all(|container| container.effective(spec, "runAsUser").is_null())
}

fn is_short(note: &ClaimNote) -> bool {
    serde_json::to_string(note).is_ok_and(|text| text.len() <= LONGEST_NOTE)
}

impl ClaimState {
    fn of(claim: &ApiObject) -> ClaimState {
        let created = claim
            .json
            .at(&[METADATA, "creationTimestamp"])
            .text()
            .parse::<Timestamp>();
        let is_young =
            created.is_ok_and(|created| Timestamp::now().duration_since(created) < YOUNG);
        ClaimState {
            note: ClaimNote::on(&claim.json).filter(is_short),
            version: claim.version().into(),
            may_pass_as_empty: is_young || claim.json.at(&["spec", "volumeName"]).is_null(),
        }
    }
}

impl NamespaceClaims {
    /// A change that leaves the pods ready does not start their time anew.
    fn set_user(&mut self, key: (Kind, Text), mut user: ClaimUser) {
        if let Some(before) = self.users.get(&key)
            && ![before.without_ids, user.without_ids].contains(&WithoutIds::Unproven)
        {
            user.without_ids = before.without_ids;
        }
        self.users.insert(key, user);
    }

    /// Returns whether any workload has now been ready for long enough.
    fn settle_proofs(&mut self, now: Instant) -> bool {
        let mut is_any_new = false;
        for user in self.users.values_mut() {
            if matches!(user.without_ids, WithoutIds::ReadySince(since) if now >= since + PROVEN_AFTER)
            {
                user.without_ids = WithoutIds::Works;
                is_any_new = true;
            }
        }
        is_any_new
    }

    /// The next claims to write: each one's name and version, and its note.
    fn due(&self) -> Vec<(Text, Text, ClaimNote)> {
        let (mut by_name, mut by_stem) = (
            HashMap::<&str, &ClaimUser>::new(),
            HashMap::<&str, &ClaimUser>::new(),
        );
        for user in self.users.values() {
            by_stem.extend(user.stems.iter().map(|stem| (stem.as_str(), user)));
            for name in &user.named {
                // Of the workloads that share a claim, the one that its note names goes first.
                let noted = self.claims.get(name).and_then(|claim| claim.note.as_ref());
                if noted.is_some_and(|noted| noted.workload == user.note.workload)
                    || !by_name.contains_key(name.as_str())
                {
                    by_name.insert(name, user);
                }
            }
        }
        let due = self.claims.iter().filter_map(|(name, claim)| {
            let stem = name
                .rsplit_once('-')
                .filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
            let templated = stem.and_then(|(stem, _)| by_stem.get(stem));
            let user = templated.or(by_name.get(name.as_str()))?;
            let note = &user.note;
            let is_due = match &claim.note {
                Some(present)
                    if user.without_ids == WithoutIds::Works
                        && present.workload == note.workload =>
                {
                    present != note
                }
                Some(present) => note.supersedes(present),
                None => !note.ids.is_empty() || templated.is_none() && claim.may_pass_as_empty,
            };
            is_due.then(|| (name.clone(), claim.version.clone(), note.clone()))
        });
        due.take(WRITES_A_TURN).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::draft::testing::tree;

    fn report(usage: &mut NamespaceClaims, ready: u32) {
        let json = tree(&format!(
            "{{metadata: {{name: db, generation: 2}}, \
              spec: {{template: {{spec: {{containers: [{{name: db}}]}}}}, volumeClaimTemplates: [{{metadata: {{name: data}}}}]}}, \
              status: {{observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: {ready}}}}}"
        ));
        let user = ClaimUser::of(Kind::STATEFUL_SET, &ApiObject { json, unread: None });
        usage.set_user((Kind::STATEFUL_SET, "db".into()), user.unwrap());
    }

    #[test]
    fn a_claim_loses_its_ids_only_to_pods_that_stay_ready_without_them() {
        let note = r#"{"workload":"db","by":"platform","pod":{"runAsUser":1000}}"#;
        let claim = ClaimState {
            note: Some(serde_json::from_str(note).unwrap()),
            version: "1".into(),
            may_pass_as_empty: false,
        };
        let mut usage = NamespaceClaims::default();
        usage.claims.insert("data-db-0".into(), claim);
        let loses_ids_at = |usage: &mut NamespaceClaims, time| {
            usage.settle_proofs(time);
            usage.due().iter().any(|(_, _, note)| note.ids.is_empty())
        };

        let start = Instant::now();
        report(&mut usage, 1);
        assert!(!loses_ids_at(&mut usage, start + PROVEN_AFTER / 2));
        report(&mut usage, 0);
        assert!(!loses_ids_at(&mut usage, start + PROVEN_AFTER * 9));
        report(&mut usage, 1);
        assert!(!loses_ids_at(&mut usage, start + PROVEN_AFTER));

        let ready = Instant::now();
        report(&mut usage, 1);
        assert!(loses_ids_at(&mut usage, ready + PROVEN_AFTER));
    }
}
