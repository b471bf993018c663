//! Ids follow the data (promise 7): which ids a workload's storage holds it to.

use jiff::{SignedDuration, Timestamp};

use super::authorship::SplitWorkload;
use super::mutate::Mutation;
use crate::engine::draft::StorageLock;
use crate::engine::held_ids::{ClaimNote, new_ids_of};
use crate::engine::record::Record;
use crate::json::Json;
use crate::model::Workload;
use crate::model::facts::Facts;
use crate::model::neighbours::{BOUND_BY_CONTROLLER, Lookup, Referent};
use crate::model::path::METADATA;

/// A claim of this age or more may have been used by pods that no workload of ours made.
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(60);
/// Each of a StatefulSet's claims has the same note, so a few stand for all.
const ORDINALS_READ: i64 = 4;
const CLAIMS_READ: usize = 32;

impl Mutation<'_> {
    /// The lock that the request itself shows; `None` if the workload had no storage before.
    pub(super) fn evident_lock(&self, workload: &Workload) -> Option<StorageLock> {
        let Some((old, stored)) = self.request.old.as_ref().zip(self.stored.as_ref()) else {
            // A create that carries a record is a restore, and its data exists already.
            self.incoming.record.as_ref()?;
            return StorageLock::of_restored(workload, self.incoming.readable_record());
        };
        let mut lock = StorageLock::of(old, stored.readable_record(), workload)?;
        lock.rebuilt.clone_from(&stored.adopted);
        if self.lets_ids_go(old) {
            lock.release_ids();
        } else if !lock.has_ids() && self.may_have_lost_ids(stored) {
            let own = ClaimHistory::of(old, self.facts)
                .note
                .filter(|note| note.workload == old.name());
            lock.adopt(
                &own.map(|note| note.ids).unwrap_or_default(),
                workload.pod(),
            );
        }
        Some(lock)
    }

    /// An undo may bring back an earlier value of the annotation, and lets go of nothing.
    fn lets_ids_go(&self, old: &Workload) -> bool {
        let [before, now] = [old, &self.request.object].map(Workload::template);
        let is_undo = Record::text_in(now).is_set()
            && Record::text_in(now) != Record::text_in(before)
            && !self.manifest.has_requester();
        !new_ids_of(now).is_empty() && new_ids_of(now) != new_ids_of(before) && !is_undo
    }

    /// A replace while fitout was out takes the record, and the ids with it. Only the claims can tell.
    fn may_have_lost_ids(&self, stored: &SplitWorkload) -> bool {
        !self.has_same_template || stored.readable_record().is_none() && !self.matching.is_empty()
    }

    /// The lock on a workload that is new to its claims; `None` if they hold no data yet.
    pub(super) fn lock_by_claims(&self, built: &Workload) -> Option<StorageLock> {
        let history = ClaimHistory::of(built, self.facts);
        let new_ids = new_ids_of(built.template());
        let noted = history.note.as_ref().map_or("", |note| &note.new_ids);
        if !history.may_hold_data || !new_ids.is_empty() && new_ids != noted {
            return None;
        }
        Some(StorageLock::over_claims(
            built,
            &history.note.map(|note| note.ids).unwrap_or_default(),
        ))
    }
}

/// What a workload's claims say of their past.
#[derive(Default)]
struct ClaimHistory {
    may_hold_data: bool,
    /// The first note with ids, or else the last one.
    note: Option<ClaimNote>,
}

impl ClaimHistory {
    fn of(workload: &Workload, facts: &Facts) -> ClaimHistory {
        let first = workload
            .spec()
            .at(&["ordinals", "start"])
            .as_i64()
            .unwrap_or_default();
        let ordinals = first..first.saturating_add(workload.replicas().clamp(1, ORDINALS_READ));
        let templated = ordinals.flat_map(|ordinal| {
            workload
                .claim_templates()
                .map(move |template| (format!("{template}-{}-{ordinal}", workload.name()), true))
        });
        let named = workload.named_claims().map(|name| (name.to_owned(), false));
        let mut history = ClaimHistory::default();
        for (name, is_templated) in named.chain(templated).take(CLAIMS_READ) {
            let Lookup::Found(claim) = facts.referent(Referent::Claim, &name) else {
                continue;
            };
            let note = ClaimNote::on(&claim);
            // A StatefulSet makes a claim only for a pod.
            history.may_hold_data |= note.is_some() || is_templated || !is_fresh(&claim, facts);
            if note.is_some()
                && history
                    .note
                    .as_ref()
                    .is_none_or(|known| known.ids.is_empty())
            {
                history.note = note;
            }
        }
        history
    }
}

/// Whether a claim without a note is certain to be empty.
fn is_fresh(claim: &Json, facts: &Facts) -> bool {
    let (spec, surroundings) = (claim.get("spec"), facts.surroundings());
    let is_bound_for_it = claim
        .at(&[METADATA, "annotations", BOUND_BY_CONTROLLER])
        .is_set();
    let brings_data = spec.get("dataSource").is_set()
        || spec.get("dataSourceRef").is_set()
        || spec.get("volumeName").is_set() && !is_bound_for_it;
    let created = claim
        .at(&[METADATA, "creationTimestamp"])
        .text()
        .parse::<Timestamp>()
        .ok();
    // A workload that had used it since then would have left a note.
    let is_new = created
        .zip(surroundings.notes_claims_since)
        .is_some_and(|(created, since)| {
            created.as_second() >= since.as_second()
                && surroundings.now.duration_since(created) < FRESH_FOR
        });
    !brings_data && (spec.get("volumeName").is_null() || is_new)
}
