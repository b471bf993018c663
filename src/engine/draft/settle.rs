//! Runs the builders until nothing that they add clashes, and writes the record.
//!
//! The merge is optimistic. Its result is checked once, as a whole; if something clashes, the weakest fill
//! involved is withheld and the builders run again, so that each of them sees the pod as it will really be.

use std::collections::BTreeMap;

use super::budget::{Budget, Excess, ROUNDS};
use super::{Draft, DraftInputs, Withheld};
use crate::engine::clash::{self, MergedPod};
use crate::engine::record::{self, Record};
use crate::json::{Json, Text};
use crate::k8s::pod;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Note, PolicyId, RuleId, Violation};

pub struct Built {
    /// The result, with the record if anything was added.
    pub editable: Json,
    pub notes: Vec<Note>,
    pub violations: Vec<Violation>,
}

pub fn settle(inputs: &DraftInputs, build: impl Fn(&mut Draft)) -> Built {
    let (mut withheld, mut budget, mut rounds) = (Withheld::new(), Budget::default(), 0);
    loop {
        let mut draft = Draft::new(inputs, &withheld, budget);
        draft.keep_held_ids();
        build(&mut draft);
        draft.keep_held_mounts();
        if let Some((excess, policy)) = &draft.merge.budget.passed {
            return refusal(inputs, *excess, policy);
        }
        let blamed = draft.blame();
        let Some(policy) = blamed.keys().map(|(policy, _)| policy).max() else {
            return draft.finish();
        };
        rounds += 1;
        if rounds == ROUNDS {
            return refusal(inputs, Excess::Rounds, policy);
        }
        budget = draft.merge.budget.for_next_round();
        withheld.extend(blamed);
    }
}

fn refusal(inputs: &DraftInputs, excess: Excess, policy: &PolicyId) -> Built {
    let field = KeyPath::new(&[TEMPLATE]).field(inputs.workload.kind);
    let advice = format!(
        "with those of policy {policy}, the defaults {excess}; make the workload or the policy smaller"
    );
    Built {
        editable: inputs.author.clone(),
        notes: Vec::new(),
        violations: vec![Violation::new(
            field,
            policy.clone(),
            RuleId::UNBUILDABLE,
            Json::Null,
            advice,
        )],
    }
}

impl Draft<'_> {
    /// The weakest fill of each clash (promise 2).
    fn blame(&self) -> Withheld {
        let (merge, mut blamed) = (&self.merge, self.non_root_without_user());
        if merge.fills.is_empty() {
            return blamed;
        }
        let mut fields: Vec<&str> = Vec::new();
        for fill in &merge.fills {
            let field = fill.path.top_field().unwrap_or_default();
            if !fields.contains(&field) {
                fields.push(field);
            }
        }
        let is_added = |container: &&Json| merge.added.contains_key(container.name());
        let added: Vec<_> = pod::containers(self.pod())
            .map(|container| container.json)
            .filter(is_added)
            .collect();
        let mut clashes = clash::find(&MergedPod {
            workload: merge.inputs.workload,
            template: self.template(),
            author: merge.inputs.author.get(TEMPLATE),
            filled: Some(&fields),
            added: &added,
        });
        clashes.extend_from_slice(&self.raised);
        if clashes.is_empty() {
            return blamed;
        }
        let by_path: BTreeMap<&[Text], usize> = merge
            .fills
            .iter()
            .enumerate()
            .map(|(i, fill)| (&fill.path[..], i))
            .collect();
        for clash in clashes {
            let involved = clash.places.iter().flat_map(|place| {
                let around = (1..place.len()).filter_map(|length| by_path.get(&place[..length]));
                let within = by_path
                    .range::<&[Text], _>(&place[..]..)
                    .take_while(|(path, _)| path.starts_with(place));
                around.chain(within.map(|(_, index)| index))
            });
            if let Some(&index) = involved.max_by_key(|&&index| (merge.fills[index].rank, index)) {
                let fill = &merge.fills[index];
                blamed
                    .entry((fill.policy.clone(), fill.path.clone()))
                    .or_insert(clash.reason);
            }
        }
        blamed
    }

    fn finish(mut self) -> Built {
        let held = self.displaced_ids();
        let mut merge = self.merge;
        // The record keeps its keys sorted, which is quick only if they come in order.
        if merge.fills.len() > 256 {
            merge.fills.sort_by(|a, b| a.path[..].cmp(&b.path[..]));
        }
        if !merge.fills.is_empty() || !held.is_empty() {
            let mut fills = Vec::with_capacity(merge.fills.len());
            for fill in &merge.fills {
                let container = fill.path.container();
                let is_whole = container.is_some_and(|place| place.steps.is_empty());
                let adder = container
                    .filter(|_| !is_whole)
                    .and_then(|place| merge.added.get(place.name));
                // What a policy adds to a container of its own is recorded with that.
                if adder.is_some_and(|(policy, _)| *policy == fill.policy) {
                    continue;
                }
                let digest = if is_whole {
                    record::digest(merge.lookups.find(&self.editable, &fill.path))
                } else {
                    fill.digest
                };
                fills.push((fill, digest, adder.is_some()));
            }
            let mut policies: Vec<PolicyId> = Vec::new();
            for (fill, ..) in &fills {
                if let Err(index) = policies.binary_search(&fill.policy) {
                    policies.insert(index, fill.policy.clone());
                }
            }
            let mut record = Record::new(policies, self.blueprint);
            record.held = held;
            for (fill, digest, is_inner) in fills {
                record.add(&fill.path, &fill.policy, digest, is_inner);
            }
            for path in &merge.were_empty {
                record.mark_was_empty(path);
            }
            self.editable
                .entry_at(&[TEMPLATE, METADATA, "annotations"])
                .set(record::ANNOTATION, record.encode());
        }
        Built {
            editable: self.editable,
            notes: merge.notes,
            violations: self.violations,
        }
    }
}
