//! Which kinds the policies need one phase to be called for, and where.

use std::collections::{BTreeMap, BTreeSet};

use crate::admission::Phase;
use crate::json::Text;
use crate::model::Kind;
use crate::policy::{Policy, PolicySet};

#[derive(Debug, PartialEq)]
pub enum Extent {
    Everywhere,
    /// Only namespaced policies ask for the kind, and each speaks for its own namespace.
    Within(BTreeSet<Text>),
}

/// The kinds for which a policy has anything to do in a phase.
pub fn kinds_of(policy: &Policy, phase: Phase) -> &[Kind] {
    match phase {
        Phase::Mutate if policy.has_defaults() => policy.matching.kinds(),
        Phase::Validate if !policy.rules.is_empty() => policy.kinds(),
        _ => &[],
    }
}

/// The usual kinds are always there: they may name a policy that is too new to be known, or carry the additions
/// of one that is gone.
pub fn of(policies: &PolicySet, phase: Phase) -> BTreeMap<Kind, Extent> {
    let mut demand = BTreeMap::from(Kind::USUAL.map(|kind| (kind, Extent::Everywhere)));
    for policy in policies.iter() {
        let kinds = kinds_of(policy, phase).iter();
        for kind in kinds.filter_map(|kind| policies.kind(kind.group(), kind.name())) {
            let extent = demand
                .entry(kind)
                .or_insert(Extent::Within(BTreeSet::new()));
            match (&policy.origin.namespace, extent) {
                (None, extent) => *extent = Extent::Everywhere,
                (Some(own), Extent::Within(namespaces)) => drop(namespaces.insert(own.clone())),
                (Some(_), Extent::Everywhere) => {}
            }
        }
    }
    demand
}
