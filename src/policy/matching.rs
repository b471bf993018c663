//! Which workloads a policy is for.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::blueprints::USE;
use crate::json::Json;
use crate::k8s::selector::Selector;
use crate::k8s::{Invalid, require};
use crate::model::{Kind, Workload};

/// The annotation that names the policies that a workload opts out of.
pub const SKIP: &str = "fitout.dev/skip";

/// Which workloads a policy is for. All that is given must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    /// The kinds of workload. Omitted: Deployment and StatefulSet.
    pub kinds: Option<Vec<Kind>>,
    /// Selects by the labels of the workload's namespace.
    pub namespace_selector: Selector,
    /// Selects by the workload's own labels.
    pub selector: Selector,
    /// Annotations that the author's pod template must have, with exactly these values.
    pub pod_annotations: BTreeMap<String, String>,
    /// Only workloads that name the policy in their fitout.dev/use annotation.
    pub on_request: bool,
    /// A workload may opt out, of the rules too, by naming the policy in its fitout.dev/skip annotation.
    pub skippable: bool,
    /// Also change workloads that have a controller. Rules apply to them either way.
    pub include_operator_owned: bool,
}

/// What matching looks at.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
    pub labels: &'a Json,
    pub annotations: &'a Json,
    pub pod_annotations: &'a Json,
}

impl<'a> Candidate<'a> {
    /// The workload with the labels and template of `editable`, which may be only the author's part of it.
    pub fn new(workload: &'a Workload, namespace: &'a str, editable: &'a Json) -> Self {
        Candidate {
            kind: workload.kind,
            namespace,
            labels: editable.at(&["metadata", "labels"]),
            annotations: &workload.annotations,
            pod_annotations: editable.at(&["template", "metadata", "annotations"]),
        }
    }

    /// The policy names in [`USE`] or [`SKIP`], on the workload or on its pod template.
    pub fn names(self, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let lists = [self.annotations, self.pod_annotations]
            .map(|annotations| annotations.get(annotation).text());
        lists
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty())
    }
}

/// Why a policy is not for a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Kind,
    NotRequested,
    Skipped,
    Selector,
    PodAnnotations,
    NamespaceSelector,
    /// Its rules still apply.
    OperatorOwned,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Mismatch::Kind => "match.kinds does not list this kind",
            Mismatch::NotRequested => "it is on request, and fitout.dev/use does not name it",
            Mismatch::Skipped => "fitout.dev/skip names it",
            Mismatch::Selector => "match.selector does not select the workload's labels",
            Mismatch::PodAnnotations => "the pod template lacks match.podAnnotations",
            Mismatch::NamespaceSelector => "match.namespaceSelector does not select the namespace",
            Mismatch::OperatorOwned => {
                "the workload has a controller, and match.includeOperatorOwned is off"
            }
        })
    }
}

impl Match {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        require(
            self.kinds.as_ref().is_none_or(|kinds| !kinds.is_empty()),
            "kinds",
            "is empty; list a kind or leave it out",
        )?;
        self.namespace_selector
            .check()
            .map_err(|fault| fault.under("namespaceSelector"))?;
        self.selector
            .check()
            .map_err(|fault| fault.under("selector"))
    }

    pub fn kinds(&self) -> &[Kind] {
        self.kinds
            .as_deref()
            .unwrap_or(&[Kind::Deployment, Kind::StatefulSet])
    }

    /// All but the namespace's labels, which may take a read.
    pub(super) fn mismatch(&self, policy: &str, candidate: Candidate) -> Option<Mismatch> {
        let is_named = |annotation| candidate.names(annotation).any(|name| name == policy);
        let is_annotated = |(key, value): (&String, &String)| {
            candidate.pod_annotations.get(key).as_str() == Some(value)
        };
        if !self.kinds().contains(&candidate.kind) {
            Some(Mismatch::Kind)
        } else if self.on_request && !is_named(USE) {
            Some(Mismatch::NotRequested)
        } else if self.skippable && is_named(SKIP) {
            Some(Mismatch::Skipped)
        } else if !self.selector.matches(candidate.labels) {
            Some(Mismatch::Selector)
        } else if !self.pod_annotations.iter().all(is_annotated) {
            Some(Mismatch::PodAnnotations)
        } else {
            None
        }
    }
}
