//! Soft topology spread, by the workload's own selector.
//!
//! A pod with any constraint loses the scheduler's default ones, and a node that lacks one constraint's label is
//! left out of them all. So a careless constraint spreads worse than none.

use super::Step;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::{Invalid, names};
use crate::model::{KeyPath, Kind, Workload};
use crate::{array, object};

const HOSTNAME: &str = "kubernetes.io/hostname";
const FIELD: &str = "topologySpreadConstraints";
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
        let mut constraints = Vec::new();
        for key in &keys {
            if key != HOSTNAME && draft.facts().no_node_has(key) {
                draft.stand_back(KeyPath::in_pod(&[FIELD, key]), "no node has this label");
            } else {
                constraints.push(constraint(workload, key, 1));
            }
        }
        let displaces_defaults = !constraints.is_empty() && draft.pod().get(FIELD).is_empty();
        if displaces_defaults && keys.iter().all(|key| key != HOSTNAME) {
            constraints.push(constraint(workload, HOSTNAME, DEFAULT_NODE_SKEW));
        }
        draft.want_pod(&object! {FIELD => constraints});
    }))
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

/// Keeps pods on different nodes by a preferred anti-affinity too, where we spread them over nodes beside another
/// key that some nodes may lack. It runs after every policy, so that it takes the place of no policy's affinity.
pub(super) fn keep_apart(draft: &mut Draft) {
    let constraints = draft.pod().get(FIELD).items();
    if constraints.len() < 2 || draft.pod().get("affinity") != draft.authors_pod().get("affinity") {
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
        let term =
            object! {"labelSelector" => draft.workload().selector(), "topologyKey" => HOSTNAME};
        let preferred = array![object! {"weight" => 1, "podAffinityTerm" => term}];
        draft.want_in_affinity(&object! {"podAntiAffinity" => object! {"preferredDuringSchedulingIgnoredDuringExecution" => preferred}});
    }
}
