//! Which workloads a policy is for.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Policy;
use crate::json::Json;
use crate::k8s::selector::Selector;
use crate::k8s::{Invalid, require};
use crate::model::annotations::{SKIP, USE};
use crate::model::facts::Facts;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{Kind, Workload};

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

/// A workload as matching sees it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    workload: &'a Workload<'a>,
    /// The editable without our additions.
    author: &'a Json,
    has_controller: bool,
}

/// The labels and pod annotations of one view of a workload.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Marks<'a> {
    pub labels: &'a Json,
    pub pod_annotations: &'a Json,
}

/// Whether each half of a policy applies to a workload, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Applicability {
    pub defaults: Result<(), Mismatch>,
    pub rules: Result<(), Mismatch>,
}

impl<'a> Candidate<'a> {
    pub fn new(workload: &'a Workload<'a>, author: &'a Json) -> Self {
        Candidate {
            workload,
            author,
            has_controller: workload.has_controller(),
        }
    }

    /// The same candidate, as if it had a controller exactly when `other` has one.
    #[must_use]
    pub fn controlled_as(self, other: &Workload) -> Self {
        Candidate {
            has_controller: other.has_controller(),
            ..self
        }
    }

    /// What the author wrote, and what the workload has with our additions.
    pub(super) fn views(self) -> [Marks<'a>; 2] {
        let of = |labels, template: &'a Json| Marks {
            labels,
            pod_annotations: template.at(&[METADATA, "annotations"]),
        };
        [
            of(
                self.author.at(&[METADATA, "labels"]),
                self.author.get(TEMPLATE),
            ),
            of(self.workload.labels(), self.workload.template()),
        ]
    }

    /// The policy names in [`USE`] or [`SKIP`], on the workload or on its pod template.
    pub fn names(self, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let places = [
            self.workload.annotations(),
            self.workload.template().at(&[METADATA, "annotations"]),
        ];
        let lists = places.map(|annotations| annotations.get(annotation).text());
        lists
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty())
    }

    /// Whether the authors of two versions wrote the same labels, and name the same policies.
    pub fn has_same_choices(self, other: Candidate) -> bool {
        let [own, others] =
            [self.author, other.author].map(|author| author.at(&[METADATA, "labels"]));
        own == others
            && [USE, SKIP]
                .iter()
                .all(|list| self.names(list).eq(other.names(list)))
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
            .unwrap_or(&[Kind::DEPLOYMENT, Kind::STATEFUL_SET])
    }

    /// Whether anything that a policy could add to a workload bears on this match.
    pub(super) fn reads_marks(&self) -> bool {
        !self.selector.is_empty() || !self.pod_annotations.is_empty()
    }

    fn check_marks(&self, marks: Marks) -> Result<(), Mismatch> {
        let is_annotated = |(key, value): (&String, &String)| {
            marks.pod_annotations.get(key).as_str() == Some(value)
        };
        if !self.selector.matches(marks.labels) {
            Err(Mismatch::Selector)
        } else if !self.pod_annotations.iter().all(is_annotated) {
            Err(Mismatch::PodAnnotations)
        } else {
            Ok(())
        }
    }
}

impl Policy {
    /// The one answer to whether this policy applies to a workload in a namespace that it reaches.
    ///
    /// Defaults go by the author's part alone, or one pass would not settle them (promise 4). Rules apply if
    /// either view matches, so that one policy's label lifts no other's rule (promise 9).
    pub fn applicability(&self, candidate: Candidate, facts: &Facts) -> Applicability {
        let terms = &self.matching;
        let neither = |mismatch| Applicability {
            defaults: Err(mismatch),
            rules: Err(mismatch),
        };
        let is_named = |annotation| candidate.names(annotation).any(|name| name == self.name());
        if !terms.kinds().contains(&candidate.workload.kind) {
            return neither(Mismatch::Kind);
        }
        if terms.on_request && !is_named(USE) {
            return neither(Mismatch::NotRequested);
        }
        if terms.skippable && is_named(SKIP) {
            return neither(Mismatch::Skipped);
        }
        let [authored, whole] = candidate.views();
        let mut defaults = terms.check_marks(authored);
        if let (Err(mismatch), Err(_)) = (defaults, terms.check_marks(whole)) {
            return neither(mismatch);
        }
        if !terms.namespace_selector.is_empty()
            && !terms.namespace_selector.matches(&facts.namespace_labels())
        {
            return neither(Mismatch::NamespaceSelector);
        }
        if defaults.is_ok() && !terms.include_operator_owned && candidate.has_controller {
            defaults = Err(Mismatch::OperatorOwned);
        }
        Applicability {
            defaults,
            rules: Ok(()),
        }
    }
}
