//! Labels, resources, probes and containers that must be there.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Findings, Inspection, Place, Rule, check_each};
use crate::json::{Json, MemberIndex};
use crate::k8s::pod::ContainerList;
use crate::k8s::{Invalid, names, pod, require};
use crate::model::path::{METADATA, TEMPLATE};

/// Labels, resources, probes and containers that must be there.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Require {
    /// Labels that the workload must have, with a value that is not empty.
    pub labels: Vec<String>,
    /// Labels that its pod template must have, with a value that is not empty.
    pub pod_labels: Vec<String>,
    /// Resources that every container must request. A limit counts, since Kubernetes then requests the same,
    /// and so does the pod's own resources field.
    pub requests: Vec<String>,
    /// Resources that every container, or else the pod's own resources field, must limit.
    pub limits: Vec<String>,
    /// Probes that every container and native sidecar must have. A pod that is meant to end, as a Job's is, needs none.
    pub probes: Vec<Probe>,
    /// Names of containers or init containers that must be present.
    pub containers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    Readiness,
    Liveness,
    Startup,
}

impl Require {
    pub(super) fn compile(&self) -> Result<Vec<Rule>, Invalid> {
        check_each("labels", &self.labels, names::require_label_key)?;
        check_each("podLabels", &self.pod_labels, names::require_label_key)?;
        check_each("requests", &self.requests, require_resource_name)?;
        check_each("limits", &self.limits, require_resource_name)?;
        check_each("containers", &self.containers, names::require_dns_label)?;
        Ok(vec![
            labels(
                "require.labels",
                &self.labels,
                |inspection, wanted, report| {
                    let labels = Place::root(&[METADATA, "labels"], inspection.workload.labels());
                    check_labels(&labels, wanted, report);
                },
            ),
            labels(
                "require.podLabels",
                &self.pod_labels,
                |inspection, wanted, report| {
                    check_labels(
                        &inspection.template.below(&[METADATA, "labels"]),
                        wanted,
                        report,
                    );
                },
            ),
            for_each(
                "require.requests",
                &self.requests,
                |name, inspection, report| {
                    resource(&["requests", "limits"], name, inspection.pod, report);
                },
            ),
            for_each(
                "require.limits",
                &self.limits,
                |name, inspection, report| {
                    resource(&["limits"], name, inspection.pod, report);
                },
            ),
            for_each("require.probes", &self.probes, probe),
            for_each(
                "require.containers",
                &self.containers,
                |name, inspection, report| {
                    if pod::container(inspection.pod, name)
                        .is_none_or(|found| found.list == ContainerList::Ephemeral)
                    {
                        // The name stands in as the value, so that one missing container shelters no other.
                        let missing = Json::from(name);
                        let list = &Place::root(&[TEMPLATE, "spec", "containers"], &missing);
                        report.add(
                            list,
                            format_args!("a container named {name:?} is required"),
                            "add it",
                        );
                    }
                },
            ),
        ])
    }
}

fn require_resource_name(name: &str, field: String) -> Result<(), Invalid> {
    let is_standard =
        matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
    let form = "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or an extended resource such as example.com/gpu";
    require(
        names::is_label_key(name) && (is_standard || name.contains('/')),
        field,
        form,
    )
}

fn for_each<T: Clone + Ord + Send + Sync + 'static>(
    name: &'static str,
    wanted: &[T],
    check: fn(&T, &Inspection, &mut Findings),
) -> Rule {
    let wanted: BTreeSet<T> = wanted.iter().cloned().collect();
    Rule::new(name, !wanted.is_empty(), move |inspection, report| {
        wanted
            .iter()
            .for_each(|item| check(item, inspection, report));
    })
}

fn labels(
    name: &'static str,
    wanted: &[String],
    check: fn(&Inspection, &BTreeSet<String>, &mut Findings),
) -> Rule {
    let wanted: BTreeSet<String> = wanted.iter().cloned().collect();
    Rule::new(name, !wanted.is_empty(), move |inspection, report| {
        check(inspection, &wanted, report)
    })
}

fn check_labels(labels: &Place, wanted: &BTreeSet<String>, report: &mut Findings) {
    let mut present = MemberIndex::new(labels.json());
    for key in wanted {
        if present
            .find(key)
            .is_none_or(|value| value.text().is_empty())
        {
            report.require(&labels.child(key), "this label", "add it, with a value");
        }
    }
}

/// Any of `lists` will do; the first is the one to ask for.
fn resource(lists: &[&str], name: &str, pod: &Place, report: &mut Findings) {
    let has = |holder: &Place| {
        lists
            .iter()
            .any(|list| holder.at(&["resources", list, name]).is_set())
    };
    if !has(pod) {
        pod.for_listed_containers(|place, container| {
            // The API server refuses resources on an ephemeral container.
            if container.list != ContainerList::Ephemeral && !has(place) {
                report.require(
                    &place.below(&["resources", lists[0], name]),
                    "a quantity",
                    "set one",
                );
            }
        });
    }
}

fn probe(probe: &Probe, inspection: &Inspection, report: &mut Findings) {
    if inspection.workload.runs_to_completion() {
        return;
    }
    let field = match probe {
        Probe::Readiness => "readinessProbe",
        Probe::Liveness => "livenessProbe",
        Probe::Startup => "startupProbe",
    };
    inspection.pod.for_listed_containers(|place, container| {
        if container.keeps_running() && container.get(field).is_null() {
            report.require(&place.child(field), "this probe", "add it");
        }
    });
}
