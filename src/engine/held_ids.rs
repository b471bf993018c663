//! The ids that fitout gave a workload with stored data, in a form that outlives its template.
//!
//! The record holds those that the author's own have displaced, and each claim holds all of them. Both are
//! stored formats, and a tenant can write both, so only the fields below are ever taken from one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::engine::record::Addition;
use crate::json::{Json, Text};
use crate::k8s::pod::ContainerList;
use crate::model::annotations::{CLAIM_IDS, NEW_IDS};
use crate::model::path::{METADATA, SECURITY_CONTEXT};
use crate::model::{KeyPath, Lookups, PolicyId, Workload};
use crate::object;

pub const IDS: [&str; 3] = ["runAsUser", "runAsGroup", "fsGroup"];
/// The sysctl that lets a user other than root listen on a port below 1024.
pub const LOW_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";

pub fn low_ports_sysctl() -> Json {
    object! {"name" => LOW_PORTS, "value" => "0"}
}

pub fn is_id(path: &KeyPath) -> bool {
    path.security_field()
        .is_some_and(|field| IDS.contains(&field))
}

/// Whether an addition has to stay for as long as the ids do. Without its policy, an fsGroup makes the kubelet
/// open a database's files to the group at each start.
pub fn goes_with_ids(path: &KeyPath) -> bool {
    match path.security_field() {
        Some("fsGroupChangePolicy") => true,
        Some("sysctls") => path.leaf() == LOW_PORTS,
        _ => is_id(path),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct HeldIds {
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<PolicyId>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pod: BTreeMap<Text, Json>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    containers: BTreeMap<Text, BTreeMap<Text, Json>>,
}

impl HeldIds {
    /// The ids among some additions; none unless one of them is a user or a group.
    pub fn of<'a>(additions: impl IntoIterator<Item = &'a Addition>) -> HeldIds {
        let mut held = HeldIds::default();
        for addition in additions
            .into_iter()
            .filter(|addition| goes_with_ids(&addition.path))
        {
            let fields = match addition.path.container() {
                Some(place) => held.containers.entry(place.name.clone()).or_default(),
                None => &mut held.pod,
            };
            let value = if addition.path.leaf() == LOW_PORTS {
                addition.value.get("value")
            } else {
                &addition.value
            };
            fields.insert(addition.path.leaf().into(), value.clone());
            if is_id(&addition.path) {
                held.by.get_or_insert_with(|| addition.policy.clone());
            }
        }
        if held.is_empty() {
            HeldIds::default()
        } else {
            held
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by.is_none()
    }

    /// The additions that give these ids. `pod` tells which list each container is in.
    pub fn additions(&self, pod: &Json) -> Vec<Addition> {
        let Some(policy) = &self.by else {
            return Vec::new();
        };
        let on_pod = self.pod.iter().map(|entry| (KeyPath::in_pod(&[]), entry));
        let lookups = Lookups::default();
        let on_containers = self.containers.iter().flat_map(|(name, fields)| {
            let list = lookups
                .container(pod, name)
                .map_or(ContainerList::Regular, |found| found.list);
            fields
                .iter()
                .map(move |entry| (KeyPath::in_pod(&[list.field(), name]), entry))
        });
        let addition = |(holder, (field, value)): (KeyPath, (&Text, &Json))| {
            let is_number = value
                .as_i64()
                .is_some_and(|id| (0..=i32::MAX.into()).contains(&id));
            let (steps, value): (&[&str], _) = match (field.as_str(), holder.container()) {
                ("runAsUser" | "runAsGroup", _) | ("fsGroup", None) if is_number => {
                    (&[field], value.clone())
                }
                ("fsGroupChangePolicy", None)
                    if matches!(value.text(), "OnRootMismatch" | "Always") =>
                {
                    (&[field], value.clone())
                }
                (LOW_PORTS, None) => (&["sysctls", LOW_PORTS], low_ports_sysctl()),
                _ => return None,
            };
            Some(Addition {
                path: holder.join(&[SECURITY_CONTEXT]).join(steps),
                value,
                policy: policy.clone(),
            })
        };
        on_pod.chain(on_containers).filter_map(addition).collect()
    }
}

/// What the annotation `fitout.dev/ids` of a claim says.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimNote {
    /// The name of the workload that last used the claim.
    pub workload: Text,
    /// That workload's value of `fitout.dev/new-ids`.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub new_ids: Text,
    #[serde(flatten)]
    pub ids: HeldIds,
}

/// The value of `fitout.dev/new-ids` on a pod template, cut to a length that any annotation has room for.
pub fn new_ids_of(template: &Json) -> &str {
    let value = template.at(&[METADATA, "annotations", NEW_IDS]).text();
    &value[..value.floor_char_boundary(63)]
}

impl ClaimNote {
    /// The note for the claims of a stored workload.
    pub fn of(workload: &Workload) -> ClaimNote {
        let record = Record::read(workload.template()).and_then(Result::ok);
        let additions = record
            .map(|record| record.additions_and_held(&workload.editable()))
            .unwrap_or_default();
        ClaimNote {
            workload: workload.name().into(),
            new_ids: new_ids_of(workload.template()).into(),
            ids: HeldIds::of(&additions),
        }
    }

    pub fn on(claim: &Json) -> Option<ClaimNote> {
        serde_json::from_str(claim.at(&[METADATA, "annotations", CLAIM_IDS]).as_str()?).ok()
    }

    /// Whether this note is to take the place of a claim's present one.
    pub fn supersedes(&self, present: &ClaimNote) -> bool {
        if self.workload != present.workload {
            // Workloads that share a claim must not take turns at it.
            return present.new_ids.is_empty() && !self.new_ids.is_empty();
        }
        // A workload loses its record when it is replaced while fitout is out, but its data keeps its owner.
        let has_let_go = !self.new_ids.is_empty() && self.new_ids != present.new_ids;
        has_let_go || !self.ids.is_empty() && self.ids != present.ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forged_note_gives_nothing_but_ids() {
        let text = r#"{"workload":"db","by":"platform","pod":{"runAsUser":7,"fsGroup":"x","seLinuxOptions":{}},
            "containers":{"app":{"privileged":true,"fsGroup":1,"runAsGroup":8}}}"#;
        let additions = serde_json::from_str::<ClaimNote>(text)
            .unwrap()
            .ids
            .additions(&Json::Null);
        let given = Vec::from_iter(
            additions
                .iter()
                .map(|addition| (addition.path.leaf(), addition.value.as_i64())),
        );
        assert_eq!(given, [("runAsUser", Some(7)), ("runAsGroup", Some(8))]);
    }
}
