//! The requests in which earlier additions stay as they are.

use std::cell::LazyCell;

use super::authorship::SplitWorkload;
use super::injected::is_as_built;
use super::mutate::{Mutation, build_anew, set_digest};
use crate::builders::restart_on_change::{self, digest_in};
use crate::json::{Json, MemberIndex, Text};
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{Kind, Lookups, owners};

impl Mutation<'_> {
    /// The stored template exactly, but for a new config digest. Our labels on the workload come back too; an
    /// owner reference does not, since the garbage collector removes one to orphan the workload.
    pub(super) fn keep(&self, stored: &SplitWorkload) -> Json {
        let mut kept = self.incoming.editable.clone();
        kept.set(TEMPLATE, stored.editable.get(TEMPLATE));
        let digest = digest_in(self.request.object.template());
        // Where we keep the digest current, anyone else's is a stale one, from an export or an undo.
        let is_stale = self.restarts().is_some()
            && self.request.field_manager != restart_on_change::FIELD_MANAGER;
        if digest.is_set() && !is_stale && digest != digest_in(kept.get(TEMPLATE)) {
            set_digest(&mut kept, digest.clone());
        }
        let [all, authors] =
            [&stored.editable, &stored.author].map(|editable| editable.at(&[METADATA, "labels"]));
        if all != authors {
            let mut authors = MemberIndex::new(authors);
            let mut present = MemberIndex::new(self.request.object.labels());
            for (key, value) in all.members() {
                if authors.find(key).is_none() && present.find(key).is_none() {
                    let labels = kept.entry_at(&[METADATA, "labels"]).members_mut();
                    labels.push((key.clone(), value.clone()));
                }
            }
        }
        kept
    }

    /// The stored additions on the author's new part. A suspended Job may change where it runs, and nothing else.
    pub(super) fn carry_over(&self, stored: &SplitWorkload) -> Json {
        let object = &self.request.object;
        if object.is_being_deleted() || stored.readable_record().is_none() {
            return self.incoming.editable.clone();
        }
        let carried = self.with_build(object, &self.incoming.author, None, |build| {
            build.keeping(&[], stored, |_| true)
        });
        let mut editable = carried.editable;
        let [before, now, whole] = [&stored.author, &self.incoming.author, &stored.editable]
            .map(|version| version.at(&[TEMPLATE, "spec"]));
        for (field, value) in whole.members() {
            if before.get(field) == now.get(field) {
                editable.entry_at(&[TEMPLATE, "spec"]).set(field, value);
            }
        }

        editable.set(METADATA, self.incoming.editable.get(METADATA));
        editable
    }

    /// Whether a controller has copied an admitted template into this workload, as Flagger does.
    pub(super) fn is_copy(&self) -> bool {
        self.request.object.has_controller()
            && self.incoming.record.is_some()
            && self.manifest.has_sent_record()
    }

    /// Whether this is a Job made by hand from a CronJob whose reserved sidecar is not today's. Nothing tells that from
    /// an author's own under a made-up owner, so the Job is built anew, which suits both.
    pub(super) fn is_outdated_job(&self) -> bool {
        let object = &self.request.object;
        let is_from_cron_job = self.stored.is_none()
            && object.kind == Kind::JOB
            && owners::claim_a_maker(
                object.kind,
                object.object.at(&[METADATA, "ownerReferences"]),
            );
        let Some(record) = self.incoming.readable_record().filter(|_| is_from_cron_job) else {
            return false;
        };
        let (ruling, lookups) = (self.ruling(), Lookups::default());
        let is_reserved = |name: &&Text| {
            let mut enforced = ruling.iter().filter(|policy| policy.is_enforced());
            enforced.any(|policy| policy.rules.reserved_containers.contains(name.as_str()))
        };
        let built = LazyCell::new(|| build_anew(object, self.policies, self.facts));
        let reserved = record.containers().filter(is_reserved);
        reserved
            .filter_map(|name| lookups.container(object.pod(), name))
            .any(|container| !is_as_built(container, object.kind, built.at(&[TEMPLATE, "spec"])))
    }

    /// Withdraws a reference to a policy that is gone, which an old export brings. The garbage collector would
    /// delete the workload for it. One that is stored already is the policy's deletion at work.
    pub(super) fn drop_dangling_owners(&self, editable: &mut Json) {
        const OWNERS: [&str; 2] = [METADATA, "ownerReferences"];
        let lookups = Lookups::default();
        let lists = |version: &Json, owner: &Json| {
            lookups
                .index_of(version.get(METADATA), OWNERS[1], owner.get("uid").text())
                .is_some()
        };
        let dangles = |owner: &Json| {
            let is_stored = self
                .stored
                .as_ref()
                .is_some_and(|stored| lists(&stored.editable, owner));
            if !owners::is_policy(owner) || is_stored || lists(&self.incoming.author, owner) {
                return false;
            }
            let mut named = self.policies.named(self.facts.namespace, owner.name());
            let exists =
                named.any(|policy| policy.origin.uid.as_deref() == owner.get("uid").as_str());
            if !exists {
                self.facts.seek_policy(owner.name());
            }
            !exists
        };
        let all = editable.at(&OWNERS).items();
        if all.iter().any(dangles) {
            let others: Json = all.iter().filter(|owner| !dangles(owner)).collect();
            editable.entry(METADATA).set(
                "ownerReferences",
                Some(others).filter(|others| !others.is_empty()),
            );
        }
    }
}
