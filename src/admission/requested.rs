//! The policies that a workload names in `fitout.dev/use` and `fitout.dev/skip`.

use std::collections::HashSet;

use super::Verdict;
use super::authorship::SplitWorkload;
use super::mutate::Mutation;
use crate::engine::record::Record;
use crate::json::Json;
use crate::model::annotations::{self, SKIP, USE};
use crate::model::{PolicyId, RuleId, Tolerance, Violation, Warning};
use crate::policy::Policy;

/// Each missing policy costs two reads and a message. One that is newly named is enough to deny.
const MISSING_SOUGHT: usize = 16;

impl Mutation<'_> {
    /// Whether the update's own labels or annotations change which policies add to it.
    pub(super) fn opts_in_or_out(&self, stored: &SplitWorkload) -> bool {
        let (new, Some(old)) = (self.candidate(), self.old_candidate()) else {
            return false;
        };
        if new.has_same_choices(old) {
            return false;
        }
        let enforced = |policies: &[&Policy]| -> Vec<PolicyId> {
            let enforced = policies.iter().filter(|policy| policy.is_enforced());
            enforced.map(|policy| policy.id.clone()).collect()
        };
        if enforced(&self.policies.defaulting(old, self.facts)) != enforced(&self.matching) {
            return true;
        }
        // A policy that is not in force matches neither version, so its name alone has to tell.
        let [now, before] = [new, old].map(|version| version.names(USE).collect::<HashSet<_>>());
        let recorded = stored.readable_record().map_or(&[][..], Record::policies);
        let recorded: HashSet<_> = recorded.iter().map(|id| id.name().as_str()).collect();
        let was_used = |name: &str| recorded.contains(name);
        now.difference(&before).any(|name| self.is_missing(name))
            || before
                .difference(&now)
                .any(|name| self.is_missing(name) && was_used(name))
    }

    fn is_missing(&self, name: &str) -> bool {
        self.policies
            .named(self.facts.namespace, name)
            .next()
            .is_none()
    }

    pub(super) fn check_named_policies(&self, verdict: &mut Verdict) {
        let (candidate, lost_blueprint) = (self.candidate(), self.lost_blueprint());
        let named_before: HashSet<_> = self
            .old_candidate()
            .iter()
            .flat_map(|old| old.names(USE))
            .collect();
        let missing = candidate
            .distinct_names(USE)
            .filter(|name| self.is_missing(name));
        let (old, new): (Vec<_>, Vec<_>) = missing.partition(|name| named_before.contains(name));
        for &name in new
            .iter()
            .take(MISSING_SOUGHT)
            .chain(old.iter().take(MISSING_SOUGHT))
        {
            self.facts.seek_policy(name);
            let advice = match self.policies.fault_of(self.facts.namespace, name) {
                Some(fault) => {
                    format!("policy {name:?} is invalid: {fault}; mend it, or remove it from {USE}")
                }
                None => {
                    format!("policy {name:?} does not exist; create it, or remove it from {USE}")
                }
            };
            let violation = unbuildable(PolicyId::Cluster(name.into()), advice);
            if !named_before.contains(name) {
                verdict.violations.push(violation);
            } else if lost_blueprint.is_none() {
                verdict.tolerate(violation, Tolerance::Existing);
            }
        }
        verdict.violations.extend(lost_blueprint);
        for name in candidate.distinct_names(SKIP) {
            let mut named = self.policies.named(self.facts.namespace, name);
            if let Some(policy) = named.find(|policy| !policy.matching.skippable) {
                verdict.warnings.push(Warning::NotSkippable {
                    policy: policy.id.clone(),
                });
            }
        }
    }

    /// Without its blueprint a stub would be stripped to nothing (promise 7).
    pub(super) fn lost_blueprint(&self) -> Option<Violation> {
        let id = self
            .stored
            .as_ref()?
            .readable_record()?
            .blueprint
            .as_ref()?;
        let is_built = self
            .matching
            .iter()
            .any(|policy| policy.blueprint.is_some());
        if is_built || self.candidate().names(USE).all(|used| id.name() != used) {
            return None;
        }
        let advice = format!(
            "policy {id} no longer has a blueprint for this workload; \
             restore the policy, or take the template over with fitout eject"
        );
        Some(unbuildable(id.clone(), advice))
    }
}

fn unbuildable(policy: PolicyId, advice: String) -> Violation {
    Violation::new(
        annotations::field(USE),
        policy,
        RuleId::UNBUILDABLE,
        Json::Null,
        advice,
    )
}
