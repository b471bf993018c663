//! Labels, resources, probes and containers that must be there.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Findings, Inspection, Place, Provenance, Rule, check_each};
use crate::json::{Json, MemberIndex};
use crate::k8s::pod::ContainerList;
use crate::k8s::resources::Bound;
use crate::k8s::{Invalid, limit_range, names, pod, require};
use crate::model::path::{METADATA, TEMPLATE};

/// Labels, resources, probes and containers that must be there.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Require {
    /// Labels that the workload must have, with a value that is not empty.
    pub labels: Vec<String>,
    /// Labels that its pod template must have, with a value that is not empty.
    pub pod_labels: Vec<String>,
    /// Annotations that the workload must have, with a value that is not empty.
    pub annotations: Vec<String>,
    /// Annotations that its pod template must have, with a value that is not empty.
    pub pod_annotations: Vec<String>,
    /// Resources that every container must request. A limit counts, since Kubernetes then requests the same,
    /// and so do the pod's own resources field and a default of the namespace's LimitRange.
    pub requests: Vec<String>,
    /// Resources that every container, or else the pod's own resources field, must limit.
    pub limits: Vec<String>,
    /// Probes that every container and native sidecar must have. A container that a policy injects needs none, nor does a pod that is meant to end, as a Job's is.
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
        check_each("annotations", &self.annotations, require_annotation_key)?;
        check_each(
            "podAnnotations",
            &self.pod_annotations,
            require_annotation_key,
        )?;
        check_each("requests", &self.requests, require_resource_name)?;
        check_each("limits", &self.limits, require_resource_name)?;
        check_each("containers", &self.containers, names::require_dns_label)?;
        Ok(vec![
            keys("require.labels", &self.labels, &[METADATA, "labels"]),
            keys(
                "require.podLabels",
                &self.pod_labels,
                &[TEMPLATE, METADATA, "labels"],
            ),
            keys(
                "require.annotations",
                &self.annotations,
                &[METADATA, "annotations"],
            ),
            keys(
                "require.podAnnotations",
                &self.pod_annotations,
                &[TEMPLATE, METADATA, "annotations"],
            ),
            for_each(
                "require.requests",
                &self.requests,
                |name, inspection, report| {
                    resource(Bound::Request, name, inspection, report);
                },
            ),
            for_each(
                "require.limits",
                &self.limits,
                |name, inspection, report| {
                    resource(Bound::Limit, name, inspection, report);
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

fn require_annotation_key(key: &str, field: String) -> Result<(), Invalid> {
    names::require_label_key(&key.to_lowercase(), field)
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

/// Requires keys of the labels or annotations at `path`, which starts as a path in the editable does.
fn keys(name: &'static str, wanted: &[String], path: &'static [&'static str]) -> Rule {
    let wanted: BTreeSet<String> = wanted.iter().cloned().collect();
    let what = if path.ends_with(&["labels"]) {
        "this label"
    } else {
        "this annotation"
    };
    Rule::new(name, !wanted.is_empty(), move |inspection, report| {
        let map = match path {
            [TEMPLATE, below @ ..] => inspection.template.below(below),
            _ => Place::root(path, inspection.workload.object.at(path)),
        };
        let mut present = MemberIndex::new(map.json());
        for key in &wanted {
            if present
                .find(key)
                .is_none_or(|value| value.text().is_empty())
            {
                report.require(&map.child(key), what, "add it, with a value");
            }
        }
    })
}

fn resource(bound: Bound, name: &str, inspection: &Inspection, report: &mut Findings) {
    let pod = inspection.pod;
    // A limit counts as a request.
    let has = |holder: &Place| {
        [bound, Bound::Limit]
            .iter()
            .any(|side| holder.at(&["resources", side.field(), name]).is_set())
    };
    let is_supplied = LazyCell::new(|| {
        bound == Bound::Request
            && limit_range::default(&inspection.facts.constraints().ranges, bound, name).is_some()
    });
    if !has(pod) {
        pod.for_listed_containers(|place, container| {
            // The API server refuses resources on an ephemeral container.
            if container.list != ContainerList::Ephemeral && !has(place) && !*is_supplied {
                report.require(
                    &place.below(&["resources", bound.field(), name]),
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
        if container.keeps_running()
            && container.get(field).is_null()
            && (inspection.provenance)(container) != Provenance::Policy
        {
            report.require(&place.child(field), "this probe", "add it");
        }
    });
}
