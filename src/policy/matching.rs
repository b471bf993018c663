//! Which workloads a policy is for.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::conditions::{FailedCondition, NamedExpression};
use super::{Policy, kinds};
use crate::expression::{Failure, Scene};
use crate::json::{Json, Text};
use crate::k8s::selector::Selector;
use crate::k8s::{Invalid, require};
use crate::model::annotations::{SKIP, USE};
use crate::model::facts::Facts;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::view::{Occasion, View};
use crate::model::{Kind, Origin, Workload};
use crate::rules::RuleScope;

/// Which workloads a policy is for. All that is given must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    /// Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, ReplicationController or Pod; "*" for all of
    /// these; or a custom kind as GROUP/KIND. Omitted: Deployment and StatefulSet, but every built-in kind for the
    /// podSecurity and images rules.
    #[serde(rename = "kinds")]
    kind_names: Option<Vec<String>>,
    /// Where a custom kind has its pod template, if not at spec.template. Such as
    /// {example.com/Worker: spec.worker.template}.
    template_paths: BTreeMap<String, String>,
    /// The kinds that the names stand for, once the policy is compiled.
    #[serde(skip)]
    listed_kinds: Option<Vec<Kind>>,
    /// Selects by the labels of the workload's namespace.
    pub namespace_selector: Selector,
    /// Selects by the workload's own labels.
    pub selector: Selector,
    /// Annotations that the author's pod template must have, with exactly these values.
    pub pod_annotations: BTreeMap<String, String>,
    /// CEL expressions that must all be true. One that fails is a violation, and the defaults stand back.
    pub conditions: Vec<NamedExpression>,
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
    occasion: Option<&'a Occasion<'a>>,
}

/// A candidate as conditions see it. The policies of one review share this.
pub(super) struct CandidateViews<'a> {
    authored: View<'a>,
    whole: View<'a>,
    occasion: Option<&'a Occasion<'a>>,
}

/// The labels and pod annotations of one view of a workload.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Marks<'a> {
    pub labels: &'a Json,
    pub pod_annotations: &'a Json,
}

/// Whether each half of a policy applies to a workload, and if not, why.
#[derive(Clone, Debug, PartialEq)]
pub struct Applicability {
    pub defaults: Result<(), Mismatch>,
    pub rules: Result<(), Mismatch>,
    /// Which of the rules apply, if any do.
    pub rule_scope: RuleScope,
    /// The condition for whose failure the rules apply, which is itself a violation.
    pub failed: Option<Box<FailedCondition>>,
}

impl<'a> Candidate<'a> {
    pub fn new(workload: &'a Workload<'a>, author: &'a Json) -> Self {
        Candidate {
            workload,
            author,
            has_controller: workload.has_controller(),
            occasion: None,
        }
    }

    /// The same candidate in a request, which the conditions of a policy without defaults may read.
    #[must_use]
    pub fn on(self, occasion: &'a Occasion<'a>) -> Self {
        Candidate {
            occasion: Some(occasion),
            ..self
        }
    }

    pub(super) fn views(self, namespace: &'a str) -> CandidateViews<'a> {
        CandidateViews {
            authored: View::authored(self.workload, self.author, namespace),
            whole: View::whole(self.workload, namespace),
            occasion: self.occasion,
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

    /// The same candidate, as if it had no controller.
    #[must_use]
    pub fn uncontrolled(self) -> Self {
        Candidate {
            has_controller: false,
            ..self
        }
    }

    /// What the author wrote, and what the workload has with our additions.
    pub(super) fn marks(self) -> [Marks<'a>; 2] {
        let of = |labels, template: &'a Json| Marks {
            labels,
            pod_annotations: template.at(&[METADATA, "annotations"]),
        };
        [
            of(self.authors_labels(), self.author.get(TEMPLATE)),
            of(self.workload.labels(), self.workload.template()),
        ]
    }

    fn authors_labels(self) -> &'a Json {
        if self.workload.kind.is_pod() {
            self.author.at(&[TEMPLATE, METADATA, "labels"])
        } else {
            self.author.at(&[METADATA, "labels"])
        }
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
            .filter(|list| !list.is_empty())
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty())
    }

    /// As [`Candidate::names`], but each only once.
    pub fn distinct_names(self, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut seen = std::collections::BTreeSet::new();
        self.names(annotation)
            .filter(move |name| seen.insert(*name))
    }

    /// Whether the authors of two versions wrote the same labels, and name the same policies.
    pub fn has_same_choices(self, other: Candidate) -> bool {
        self.authors_labels() == other.authors_labels()
            && [USE, SKIP]
                .iter()
                .all(|list| self.names(list).eq(other.names(list)))
    }
}

/// Why a policy is not for a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Kind,
    NotRequested,
    Skipped,
    Selector,
    PodAnnotations,
    NamespaceSelector,
    OperatorOwned,
    Condition(Text),
    FailedCondition(Box<FailedCondition>),
}

impl Mismatch {
    fn is_over_budget(&self) -> bool {
        matches!(self, Mismatch::FailedCondition(failed) if matches!(failed.failure, Failure::OverBudget(_)))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Mismatch::Condition(name) => return write!(formatter, "the condition {name} is false"),
            Mismatch::FailedCondition(failed) => return failed.fmt(formatter),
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
    pub(super) fn compile(&mut self, origin: &Origin) -> Result<(), Invalid> {
        let names = self.kind_names.as_deref();
        let listed = kinds::compile(names.unwrap_or_default(), &self.template_paths, origin)?;
        self.listed_kinds = names.map(|_| listed);
        require(
            names.is_none_or(|names| !names.is_empty()),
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

    /// The kinds that the defaults and all of the rules are for.
    pub fn kinds(&self) -> &[Kind] {
        self.listed_kinds.as_deref().unwrap_or(&Kind::USUAL)
    }

    /// Whether the policy itself says where this custom kind has its template.
    pub fn gives_template_path(&self, kind: Kind) -> bool {
        self.template_paths.contains_key(&kind.listed_name())
    }

    /// Whether anything that a policy could add to a workload bears on this match.
    pub(super) fn reads_marks(&self) -> bool {
        !self.selector.is_empty() || !self.pod_annotations.is_empty() || !self.conditions.is_empty()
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
    /// The kinds that any part of it is for.
    pub fn kinds(&self) -> &[Kind] {
        if self.matching.listed_kinds.is_none() && self.rules.has_any(RuleScope::EveryKind) {
            &Kind::BUILT_IN
        } else {
            self.matching.kinds()
        }
    }

    /// The one answer to whether this policy applies to a workload in a namespace that it reaches.
    ///
    /// Defaults go by the author's part alone, or one pass would not settle them (promise 4). Rules apply if
    /// either view matches, so that one policy's label lifts no other's rule (promise 9).
    pub fn applicability(&self, candidate: Candidate, facts: &Facts) -> Applicability {
        self.applicability_in(candidate, &candidate.views(facts.namespace), facts)
    }

    pub(super) fn applicability_in(
        &self,
        candidate: Candidate,
        views: &CandidateViews,
        facts: &Facts,
    ) -> Applicability {
        let mut applies = self.by_fixed_terms(candidate, facts);
        if self.conditions.is_empty() || applies.rules.is_err() {
            return applies;
        }
        let check = |view| {
            let scene = Scene {
                view,
                facts,
                occasion: views.occasion,
            };
            self.conditions.check(scene, self.share)
        };
        let Err(on_authored) = check(&views.authored) else {
            return applies;
        };
        // A spent budget must not shed the defaults. The build refuses the workload instead.
        if !on_authored.is_over_budget() {
            applies.defaults = applies.defaults.and(Err(on_authored.clone()));
        }
        let on_whole = if self.rules.is_empty() {
            Err(on_authored.clone())
        } else {
            check(&views.whole)
        };
        match (on_authored, on_whole) {
            (_, Ok(())) => {}
            (_, Err(Mismatch::FailedCondition(failed)))
            | (Mismatch::FailedCondition(failed), _) => applies.failed = Some(failed),
            (mismatch, _) => applies.rules = Err(mismatch),
        }
        applies
    }

    /// The applicability by all of `match` but its conditions.
    fn by_fixed_terms(&self, candidate: Candidate, facts: &Facts) -> Applicability {
        let terms = &self.matching;
        let neither = |mismatch: Mismatch| Applicability {
            defaults: Err(mismatch.clone()),
            rules: Err(mismatch),
            rule_scope: RuleScope::All,
            failed: None,
        };
        let is_named = |annotation| candidate.names(annotation).any(|name| name == self.name());
        let is_among = |kinds: &[Kind]| {
            kinds
                .iter()
                .any(|kind| kind.is_same_as(candidate.workload.kind))
        };
        let is_listed = is_among(terms.kinds());
        if !is_listed && !is_among(self.kinds()) {
            return neither(Mismatch::Kind);
        }
        if terms.on_request && !is_named(USE) {
            return neither(Mismatch::NotRequested);
        }
        if terms.skippable && is_named(SKIP) {
            return neither(Mismatch::Skipped);
        }
        let [authored, whole] = candidate.marks();
        let mut defaults = terms.check_marks(authored);
        if let (Err(mismatch), Err(_)) = (&defaults, terms.check_marks(whole)) {
            return neither(mismatch.clone());
        }
        if !terms.namespace_selector.is_empty()
            && !terms.namespace_selector.matches(&facts.namespace_labels())
        {
            return neither(Mismatch::NamespaceSelector);
        }
        if !is_listed {
            return Applicability {
                defaults: Err(Mismatch::Kind),
                rules: Ok(()),
                rule_scope: RuleScope::EveryKind,
                failed: None,
            };
        }
        if defaults.is_ok() && !terms.include_operator_owned && candidate.has_controller {
            defaults = Err(Mismatch::OperatorOwned);
        }
        Applicability {
            defaults,
            rules: Ok(()),
            rule_scope: RuleScope::All,
            failed: None,
        }
    }
}
