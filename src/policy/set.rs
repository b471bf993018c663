//! All policies in force, indexed so that a request pays only for those that might match it.

use std::collections::HashMap;
use std::sync::Arc;

use super::Policy;
use super::matching::{Candidate, Mismatch, USE};
use crate::json::{Json, Text};
use crate::k8s::selector::{Operator, Selector};
use crate::model::facts::{Facts, Need};

/// Policies by a label that they require: key, then value.
type ByLabel = HashMap<Text, HashMap<Text, Vec<usize>>>;

#[derive(Default)]
pub struct PolicySet {
    /// In order of precedence: cluster policies, then namespaced ones, each by name.
    policies: Vec<Arc<Policy>>,
    by_name: HashMap<Text, Vec<usize>>,
    // Each policy that is not on request is in just one of the following.
    by_namespace: HashMap<Text, Vec<usize>>,
    by_label: ByLabel,
    by_pod_annotation: ByLabel,
    by_namespace_label: ByLabel,
    others: Vec<usize>,
}

/// In [`ByLabel`], for any value. No label has it.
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

impl PolicySet {
    /// Of two policies with one kind, namespace and name, the later counts.
    pub fn new(policies: impl IntoIterator<Item = Arc<Policy>>) -> PolicySet {
        let keyed = policies.into_iter().map(|policy| {
            (
                (policy.origin.namespace.clone(), policy.origin.name.clone()),
                policy,
            )
        });
        let sorted: std::collections::BTreeMap<_, _> = keyed.collect();
        let mut set = PolicySet::default();
        for (position, policy) in sorted.into_values().enumerate() {
            set.index(position, &policy);
            set.policies.push(policy);
        }
        set
    }

    fn index(&mut self, position: usize, policy: &Policy) {
        let matching = &policy.matching;
        self.by_name
            .entry(policy.origin.name.clone())
            .or_default()
            .push(position);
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
        if matching.on_request {
        } else if let Some(namespace) = &policy.origin.namespace {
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

    /// In order of precedence.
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
    pub fn by_id(&self, namespace: &str, id: &str) -> Option<&Policy> {
        self.named(namespace, crate::engine::draft::policy_name(id))
            .find(|policy| policy.id == id)
    }

    /// The policies that match, in order of precedence, whether or not the workload has a controller.
    pub fn matching(&self, candidate: Candidate, facts: &dyn Facts) -> Result<Vec<&Policy>, Need> {
        let mut positions = self.others.clone();
        positions.extend(
            self.by_namespace
                .get(candidate.namespace)
                .into_iter()
                .flatten(),
        );
        positions.extend(
            candidate
                .names(USE)
                .filter_map(|name| self.by_name.get(name))
                .flatten(),
        );
        look_up(&self.by_label, candidate.labels, &mut positions);
        look_up(
            &self.by_pod_annotation,
            candidate.pod_annotations,
            &mut positions,
        );
        let mut namespace_labels = None;
        if !self.by_namespace_label.is_empty() {
            let labels = namespace_labels.insert(facts.namespace_labels(candidate.namespace)?);
            look_up(&self.by_namespace_label, labels, &mut positions);
        }
        positions.sort_unstable();
        positions.dedup();
        let mut matching = Vec::with_capacity(positions.len());
        for policy in positions
            .into_iter()
            .map(|position| &*self.policies[position])
        {
            if policy.reaches(candidate.namespace)
                && policy
                    .mismatch_given(candidate, &mut namespace_labels, facts)?
                    .is_none()
            {
                matching.push(policy);
            }
        }
        Ok(matching)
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

    /// Why this policy, which reaches the namespace, does not match. A controller is not considered.
    pub fn mismatch(
        &self,
        candidate: Candidate,
        facts: &dyn Facts,
    ) -> Result<Option<Mismatch>, Need> {
        self.mismatch_given(candidate, &mut None, facts)
    }

    fn mismatch_given(
        &self,
        candidate: Candidate,
        labels: &mut Option<Json>,
        facts: &dyn Facts,
    ) -> Result<Option<Mismatch>, Need> {
        let (mismatch, selector) = (
            self.matching.mismatch(&self.origin.name, candidate),
            &self.matching.namespace_selector,
        );
        if mismatch.is_some() || selector.is_empty() {
            return Ok(mismatch);
        }
        let labels = match labels {
            Some(known) => known,
            None => labels.insert(facts.namespace_labels(candidate.namespace)?),
        };
        Ok((!selector.matches(labels)).then_some(Mismatch::NamespaceSelector))
    }
}
