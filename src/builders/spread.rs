//! Soft topology spread, by the workload's own selector.

use super::Step;
use crate::json::Json;
use crate::k8s::{Invalid, names};
use crate::model::Kind;
use crate::object;

pub fn compile(topology_keys: &[String]) -> Result<Step, Invalid> {
    for (index, key) in topology_keys.iter().enumerate() {
        names::require_label_key(key, format!("[{index}]"))?;
    }
    let keys: Vec<Json> = topology_keys.iter().map(Json::from).collect();
    Ok(Box::new(move |draft| {
        let workload = draft.workload();
        // A DaemonSet's pods have their nodes, and a Job has no selector yet.
        if !matches!(workload.kind, Kind::DEPLOYMENT | Kind::STATEFUL_SET)
            || workload.selector().is_empty()
        {
            return;
        }
        let constraint = |key| {
            object! {"maxSkew" => 1, "topologyKey" => key, "whenUnsatisfiable" => "ScheduleAnyway", "labelSelector" => workload.selector()}
        };
        draft.want_pod(
            &object! {"topologySpreadConstraints" => keys.iter().map(constraint).collect::<Json>()},
        );
    }))
}
