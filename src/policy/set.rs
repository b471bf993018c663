//! All policies in force, indexed so that a request pays only for those that might match it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::conditions::FailedCondition;
use super::matching::{Applicability, Candidate, Mismatch};
use super::{Invalid, Policy, StoredPolicy};
use crate::json::{Json, Text};
use crate::k8s::selector::{Operator, Selector};
use crate::model::annotations::USE;
use crate::model::facts::Facts;
use crate::model::{Kind, PolicyId, PolicyKey, group_of};

/// Policies by a label that they require: key, then value.
type ByLabel = HashMap<Text, HashMap<Text, Vec<usize>>>;

#[derive(Default)]
pub struct PolicySet {
    /// The policies in order of precedence: cluster policies, then namespaced ones, each by name.
    policies: Vec<Arc<Policy>>,
    by_name: HashMap<Text, Vec<usize>>,
    // Each policy that is not on request is in just one of the following.
    by_namespace: HashMap<Text, Vec<usize>>,
    by_label: ByLabel,
    by_pod_annotation: ByLabel,
    by_namespace_label: ByLabel,
    others: Vec<usize>,
    reads_marks: bool,
    /// Each custom kind that a policy names, once, with the first template path that any gives for it.
    custom_kinds: Vec<Kind>,
    /// The stored policies that are not in force, each with its fault.
    invalid: BTreeMap<PolicyKey, Invalid>,
}

/// This stands for any value in [`ByLabel`]. No label has it.
const ANY: &str = "*";

/// A label that the selector cannot match without, and its possible values: none if any will do.
fn anchor(selector: &Selector) -> Option<(&String, &[String])> {
    let exact = selector
        .match_labels
        .iter()
        .map(|(key, value)| (key, std::slice::from_ref(value)));
    let listed = selector
        .match_expressions
        .iter()
        .filter(|requirement| matches!(requirement.operator, Operator::In | Operator::Exists));
    exact
        .chain(listed.map(|requirement| (&requirement.key, &requirement.values[..])))
        .next()
}

fn look_up(index: &ByLabel, labels: &Json, found: &mut Vec<usize>) {
    if !index.is_empty() {
        for (by_value, value) in labels
            .members()
            .iter()
            .filter_map(|(key, value)| Some((index.get(key)?, value)))
        {
            found.extend(
                [value.text(), ANY]
                    .into_iter()
                    .filter_map(|value| by_value.get(value))
                    .flatten(),
            );
        }
    }
}

fn custom_kinds(policies: &[Arc<Policy>]) -> Vec<Kind> {
    let mut named = Vec::new();
    for policy in policies {
        let custom = policy.kinds().iter().filter(|kind| kind.is_custom());
        named.extend(custom.map(|&kind| (kind, policy.matching.gives_template_path(kind))));
    }
    named.sort_by_key(|(kind, gives_path)| (kind.group(), kind.name(), !gives_path));
    named.dedup_by_key(|(kind, _)| (kind.group(), kind.name()));
    named.into_iter().map(|(kind, _)| kind).collect()
}

impl PolicySet {
    /// Of two policies with one kind, namespace and name, the later counts.
    pub fn new(policies: impl IntoIterator<Item = Arc<Policy>>) -> PolicySet {
        let sorted: BTreeMap<_, _> = policies
            .into_iter()
            .map(|policy| (policy.origin.key(), policy))
            .collect();
        let mut set = PolicySet::default();
        for (position, policy) in sorted.into_values().enumerate() {
            set.index(position, &policy);
            set.policies.push(policy);
        }
        set.custom_kinds = custom_kinds(&set.policies);
        set
    }

    /// This set with stored policies added, of which some may not compile. Its own take precedence.
    #[must_use]
    pub fn with_stored<'s>(
        &self,
        stored: impl IntoIterator<Item = (&'s PolicyKey, &'s StoredPolicy)>,
    ) -> PolicySet {
        let (mut policies, mut invalid) = (Vec::new(), self.invalid.clone());
        for (key, policy) in stored {
            policies.extend(policy.in_force());
            invalid.extend(policy.fatal_fault().map(|fault| (key.clone(), fault)));
        }
        PolicySet {
            invalid,
            ..PolicySet::new(policies.into_iter().chain(self.iter().cloned()))
        }
    }

    /// Why a stored policy of this name, which reaches the namespace, is not in force.
    pub fn fault_of(&self, namespace: &str, name: &str) -> Option<&Invalid> {
        let mut keys = [Some(namespace.into()), None]
            .into_iter()
            .map(|namespace| PolicyKey {
                namespace,
                name: name.into(),
            });
        keys.find_map(|key| self.invalid.get(&key))
    }

    /// The kind of this group and name, if it is built in or a policy names it.
    pub fn kind(&self, group: &str, name: &str) -> Option<Kind> {
        let mut custom = self.custom_kinds.iter().copied();
        Kind::find(group, name).or_else(|| custom.find(|kind| kind.is(group, name)))
    }

    /// The kind that a manifest or an owner reference names, if it is built in or a policy names it.
    pub fn kind_of(&self, object: &Json) -> Option<Kind> {
        self.kind(group_of(object)?, object.get("kind").text())
    }

    /// The kinds that any part of any policy is for, sorted.
    pub fn kinds(&self) -> Vec<Kind> {
        let mut kinds = Vec::from(Kind::BUILT_IN);
        kinds.retain(|kind| self.iter().any(|policy| policy.kinds().contains(kind)));
        kinds.extend(&self.custom_kinds);
        kinds
    }

    /// Whether some policy selects by what another could add: labels or pod annotations.
    pub fn reads_marks(&self) -> bool {
        self.reads_marks
    }

    fn index(&mut self, position: usize, policy: &Policy) {
        let matching = &policy.matching;
        self.by_name
            .entry(policy.origin.name.clone())
            .or_default()
            .push(position);
        self.reads_marks |= matching.reads_marks();
        if matching.on_request {
            // Such a policy is found by its name, in fitout.dev/use.
            return;
        }
        let annotation = matching
            .pod_annotations
            .iter()
            .next()
            .map(|(key, value)| (key, std::slice::from_ref(value)));
        let anchors = [
            (&mut self.by_label, anchor(&matching.selector)),
            (&mut self.by_pod_annotation, annotation),
            (
                &mut self.by_namespace_label,
                anchor(&matching.namespace_selector),
            ),
        ];
        if let Some(namespace) = &policy.origin.namespace {
            self.by_namespace
                .entry(namespace.clone())
                .or_default()
                .push(position);
        } else if let Some((index, (key, values))) = anchors
            .into_iter()
            .find_map(|(index, anchor)| Some((index, anchor?)))
        {
            for value in values
                .iter()
                .map(String::as_str)
                .chain(values.is_empty().then_some(ANY))
            {
                index
                    .entry(key.into())
                    .or_default()
                    .entry(value.into())
                    .or_default()
                    .push(position);
            }
        } else {
            self.others.push(position);
        }
    }

    /// Every policy, in order of precedence.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.policies.iter()
    }

    pub fn len(&self) -> usize {
        self.policies.len()
    }

    pub fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }

    /// The cluster policy and this namespace's policy of that name, as far as they exist.
    pub fn named<'s>(&'s self, namespace: &str, name: &str) -> impl Iterator<Item = &'s Policy> {
        let all = self
            .by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&position| &*self.policies[position]);
        all.filter(move |policy| policy.reaches(namespace))
    }

    /// The policy that a record in this namespace calls `id`.
    pub fn by_id(&self, namespace: &str, id: &PolicyId) -> Option<&Policy> {
        self.named(namespace, id.name())
            .find(|policy| policy.id == *id)
    }

    /// The policies that the index does not rule out, in order of precedence.
    fn shortlist(&self, candidate: Candidate, facts: &Facts) -> impl Iterator<Item = &Policy> {
        let mut positions = self.others.clone();
        positions.extend(self.by_namespace.get(facts.namespace).into_iter().flatten());
        positions.extend(
            candidate
                .distinct_names(USE)
                .filter_map(|name| self.by_name.get(name))
                .flatten(),
        );
        for marks in candidate.marks() {
            look_up(&self.by_label, marks.labels, &mut positions);
            look_up(
                &self.by_pod_annotation,
                marks.pod_annotations,
                &mut positions,
            );
        }
        if !self.by_namespace_label.is_empty() {
            look_up(
                &self.by_namespace_label,
                &facts.namespace_labels(),
                &mut positions,
            );
        }
        positions.sort_unstable();
        positions.dedup();
        let found = positions
            .into_iter()
            .map(|position| &*self.policies[position]);
        found.filter(|policy| policy.reaches(facts.namespace))
    }

    /// The policies of which either half applies, in order of precedence.
    pub fn applicable(&self, candidate: Candidate, facts: &Facts) -> Vec<(&Policy, Applicability)> {
        let views = candidate.views(facts.namespace);
        self.shortlist(candidate, facts)
            .map(|policy| (policy, policy.applicability_in(candidate, &views, facts)))
            .filter(|(_, applies)| applies.defaults.is_ok() || applies.rules.is_ok())
            .collect()
    }

    /// The policies that have defaults for a workload, in order of precedence. Those in Warn mode count.
    pub fn defaulting(&self, candidate: Candidate, facts: &Facts) -> Vec<&Policy> {
        self.defaulting_and_failed(candidate, facts).0
    }

    /// As [`PolicySet::defaulting`], and then those whose defaults stand back because a condition failed.
    pub fn defaulting_and_failed(
        &self,
        candidate: Candidate,
        facts: &Facts,
    ) -> (Vec<&Policy>, Vec<(&Policy, FailedCondition)>) {
        let views = candidate.views(facts.namespace);
        let (mut defaulting, mut failed) = (Vec::new(), Vec::new());
        for policy in self
            .shortlist(candidate, facts)
            .filter(|policy| policy.has_defaults())
        {
            match policy.applicability_in(candidate, &views, facts).defaults {
                Ok(()) => defaulting.push(policy),
                Err(Mismatch::FailedCondition(condition)) => failed.push((policy, *condition)),
                Err(_) => {}
            }
        }
        (defaulting, failed)
    }
}

impl Policy {
    /// Whether it is a cluster policy or one of this namespace.
    pub fn reaches(&self, namespace: &str) -> bool {
        self.origin
            .namespace
            .as_ref()
            .is_none_or(|own| own == namespace)
    }
}
