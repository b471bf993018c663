//! Soft topology spread, by the workload's own selector.
//!
//! A pod with any constraint loses the scheduler's default ones, and a node that lacks one constraint's label is
//! left out of them all. So a careless constraint spreads worse than none.

use std::collections::BTreeSet;

use super::Step;
use crate::engine::draft::Draft;
use crate::json::{Json, Text};
use crate::k8s::{Invalid, names};
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Kind, Workload};
use crate::{array, object};

const HOSTNAME: &str = "kubernetes.io/hostname";
const FIELD: &str = "topologySpreadConstraints";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
/// Tells a Deployment's revisions apart in an anti-affinity, which has no `matchLabelKeys` before Kubernetes 1.31.
const REVISION_LABEL: &str = "fitout.dev/revision";
/// The skew that the scheduler allows between nodes by default.
const DEFAULT_NODE_SKEW: i64 = 3;

pub fn compile(topology_keys: &[String]) -> Result<Step, Invalid> {
    for (index, key) in topology_keys.iter().enumerate() {
        names::require_label_key(key, index)?;
    }
    let keys = topology_keys.to_vec();
    Ok(Box::new(move |draft| {
        let workload = draft.workload();
        // A DaemonSet's pods have their nodes, and a Job has no selector yet.
        if !matches!(workload.kind, Kind::DEPLOYMENT | Kind::STATEFUL_SET)
            || workload.selector().is_empty()
        {
            return;
        }
        let mut usable = Vec::new();
        for key in &keys {
            if key != HOSTNAME && draft.facts().no_node_has(key) {
                draft.stand_back(KeyPath::in_pod(&[FIELD, key]), "no node has this label");
            } else {
                usable.push(key.as_str());
            }
        }
        if usable.iter().any(|key| needs_affinities(draft, key)) {
            usable.iter().for_each(|key| draft.defer_spreading(key));
        } else {
            want_constraints(draft, &usable);
        }
    }))
}

/// Whether only some nodes have this label, so that a constraint of ours would rule the others out.
fn needs_affinities(draft: &Draft, key: &str) -> bool {
    let mut authors = draft.authors_pod().get(FIELD).items().iter();
    key != HOSTNAME
        && draft.facts().some_node_lacks(key)
        && authors.all(|own| own.get("topologyKey").text() != key)
}

fn want_constraints(draft: &mut Draft, keys: &[&str]) {
    let workload = draft.workload();
    let mut constraints = Vec::from_iter(keys.iter().map(|key| constraint(workload, key, 1)));
    let displaces_defaults = !keys.is_empty() && draft.pod().get(FIELD).is_empty();
    if displaces_defaults && !keys.contains(&HOSTNAME) {
        constraints.push(constraint(workload, HOSTNAME, DEFAULT_NODE_SKEW));
    }
    draft.want_pod(&object! {FIELD => constraints});
}

fn constraint(workload: &Workload, key: &str, skew: i64) -> Json {
    const REVISION: &str = "pod-template-hash";
    // The pods that a rollout is about to stop would otherwise count, and leave their zones empty.
    let selector = workload.selector();
    let mut keys = selector
        .get("matchExpressions")
        .items()
        .iter()
        .map(|term| term.get("key").text());
    let selects_revision =
        selector.get("matchLabels").get(REVISION).is_set() || keys.any(|key| key == REVISION);
    object! {
        "maxSkew" => skew,
        "topologyKey" => key,
        "whenUnsatisfiable" => "ScheduleAnyway",
        "labelSelector" => selector,
        "matchLabelKeys" => (workload.kind == Kind::DEPLOYMENT && !selects_revision).then(|| array![REVISION]),
    }
}

/// Does by preferred affinities what constraints cannot. It runs after every policy, so that it takes the place of
/// no policy's affinity.
pub(super) fn finish(draft: &mut Draft) {
    let keys = draft.resume_spreading();
    if keys.is_empty() {
        keep_apart(draft);
    } else {
        prefer_empty_domains(draft, &keys);
    }
}

fn has_filled_affinity(draft: &Draft) -> bool {
    draft.pod().get("affinity") != draft.authors_pod().get("affinity")
}

fn away_from(selector: &Json, key: &str) -> Json {
    object! {"weight" => 1, "podAffinityTerm" => object! {"labelSelector" => selector, "topologyKey" => key}}
}

/// Spreads by keys of which some need affinities.
///
/// The scheduler gives equal weight to three scores: no pod on the node, no pod in its domain, and having a domain
/// at all. So an empty domain comes first, and then any empty node.
fn prefer_empty_domains(draft: &mut Draft, keys: &BTreeSet<Text>) {
    let is_taken = |kind| {
        !draft
            .authors_pod()
            .at(&["affinity", kind, PREFERRED])
            .is_empty()
    };
    if has_filled_affinity(draft) || is_taken("nodeAffinity") || is_taken("podAntiAffinity") {
        let reason = "some nodes lack a label to spread by, and the pod has other affinities; the scheduler's own spreading applies";
        return draft.stand_back(KeyPath::in_pod(&[FIELD]), reason);
    }
    let (partial, mut common): (Vec<_>, Vec<_>) = keys
        .iter()
        .map(Text::as_str)
        .partition(|key| needs_affinities(draft, key));
    if !common.contains(&HOSTNAME) {
        common.push(HOSTNAME);
    }
    want_constraints(draft, &common);
    let selector = revision_selector(draft);
    let apart: Json = partial
        .iter()
        .map(|key| away_from(&selector, key))
        .collect();
    let has_label = |key: &str| {
        let term =
            object! {"matchExpressions" => array![object! {"key" => key, "operator" => "Exists"}]};
        object! {"weight" => 1, "preference" => term}
    };
    draft.want_in_affinity(&object! {
        "nodeAffinity" => object! {PREFERRED => partial.into_iter().map(has_label).collect::<Json>()},
        "podAntiAffinity" => object! {PREFERRED => apart},
    });
}

/// The workload's selector, narrowed for a Deployment to the pods of this template, which it labels for that.
fn revision_selector(draft: &mut Draft) -> Json {
    let mut selector = draft.workload().selector().clone();
    if draft.workload().kind == Kind::DEPLOYMENT {
        let digest = format!(
            "{:08x}",
            draft.inputs().author.get(TEMPLATE).digest() as u32
        );
        draft.want_template(
            &object! {METADATA => object! {"labels" => object! {REVISION_LABEL => digest}}},
        );
        let revision = draft.template().at(&[METADATA, "labels", REVISION_LABEL]);
        selector.entry("matchLabels").set(REVISION_LABEL, revision);
    }
    selector
}

/// Keeps pods on different nodes by an anti-affinity too, where we spread them over nodes beside another key that
/// some nodes may lack: the author's, or one of ours while the nodes are unknown.
fn keep_apart(draft: &mut Draft) {
    let constraints = draft.pod().get(FIELD).items();
    if constraints.len() < 2 || has_filled_affinity(draft) {
        return;
    }
    let by_node = constraint(draft.workload(), HOSTNAME, 1);
    // An anti-affinity counts the pods of the last revision too, so where it is not needed it only does harm.
    let may_be_lacking = |constraint: &Json| {
        let key = constraint.get("topologyKey").text();
        key != HOSTNAME && (!names::is_label_key(key) || !draft.facts().every_node_has(key))
    };
    if constraints.contains(&by_node)
        && constraints.iter().any(may_be_lacking)
        && !draft.authors_pod().get(FIELD).items().contains(&by_node)
        && draft.resume_filler_of(FIELD)
    {
        let apart = array![away_from(draft.workload().selector(), HOSTNAME)];
        draft.want_in_affinity(&object! {"podAntiAffinity" => object! {PREFERRED => apart}});
    }
}
