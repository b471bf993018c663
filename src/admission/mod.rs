//! Deciding one request. No I/O, clock or async from here down.

mod adoption;
mod authorship;
mod build;
mod claims;
mod existing;
mod expressions;
mod forecast;
mod injected;
mod kept;
mod mutate;
mod requested;
mod validate;
mod verdict;
pub mod wire;

pub use mutate::{mutate, restarting_policy};

use crate::json::{Json, Text};
use crate::model::Workload;
use crate::model::facts::{FactSource, Facts, Needs};
use crate::model::view::{Occasion, View};
use crate::policy::PolicySet;
pub use authorship::authors_part;
pub use validate::validate;
pub use verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Mutate,
    Validate,
}

/// A create, or with `old` an update.
pub struct Request<'a> {
    pub namespace: Text,
    pub object: Workload<'a>,
    pub old: Option<Workload<'a>>,
    pub field_manager: Text,
    /// The review's `userInfo`, unparsed.
    pub user: Option<&'a str>,
    /// Whether to also note the defaults that the author or another policy got to first.
    pub explains: bool,
    /// Whether nobody waits for the answer, so that it may take look-ups that a real update would not.
    pub is_assessment: bool,
}

impl<'a> Request<'a> {
    pub fn create(namespace: &str, object: Workload<'a>) -> Self {
        Request {
            namespace: namespace.into(),
            object,
            old: None,
            field_manager: Text::default(),
            user: None,
            explains: false,
            is_assessment: false,
        }
    }

    /// An update that changes nothing. Its verdict shows what is waiting for a stored workload.
    pub fn unchanged(namespace: &str, stored: Workload<'a>) -> Self {
        Request {
            is_assessment: true,
            old: Some(stored.clone()),
            ..Request::create(namespace, stored)
        }
    }

    /// What expressions may know of it.
    fn occasion(&self) -> Occasion<'_> {
        let old = self.old.as_ref().filter(|_| !self.is_assessment);
        Occasion {
            old: old.map(|old| View::whole(old, &self.namespace)),
            user: self.user,
            is_assessment: self.is_assessment,
        }
    }

    /// Whether Kubernetes itself is making this from a stored workload, which was judged in its place. The leader's
    /// webhooks are not even called for such a request, but one that was registered by hand may be.
    fn is_from_controller(&self) -> bool {
        let controllers = self.object.kind.controllers();
        let user = self.user.filter(|_| !controllers.is_empty());
        user.and_then(|user| user.parse::<Json>().ok())
            .is_some_and(|user| controllers.contains(&user.get("username").text()))
    }
}

impl Phase {
    /// The name of its route, and its label in the metrics.
    pub fn name(self) -> &'static str {
        match self {
            Phase::Mutate => "mutate",
            Phase::Validate => "validate",
        }
    }

    /// The name of the chart's own entry in its webhook configuration.
    pub fn webhook_name(self) -> String {
        format!("{}.fitout.dev", self.name())
    }

    pub fn verdict(self, request: &Request, policies: &PolicySet, facts: &Facts) -> Verdict {
        match self {
            Phase::Mutate => mutate(request, policies, facts),
            Phase::Validate => validate(request, policies, facts),
        }
    }
}

/// Defaults and then rules, as a cluster runs them: the workload as it would be stored, and both verdicts in one.
pub fn admit<'a>(
    request: Request<'a>,
    policies: &PolicySet,
    facts: &Facts,
) -> (Workload<'a>, Verdict) {
    let mut verdict = mutate(&request, policies, facts);
    let request = match &verdict.admitted {
        Some(editable) => Request {
            object: request.object.with_editable(editable),
            ..request
        },
        None => request,
    };
    if verdict.is_allowed() {
        let rules = validate(&request, policies, facts);
        verdict.violations = rules.violations;
        verdict.warnings.extend(rules.warnings);
    }
    (request.object, verdict)
}

/// One phase's verdict from the facts at hand, or all the facts that it still needs.
pub fn decide(
    phase: Phase,
    request: &Request,
    policies: &PolicySet,
    source: &dyn FactSource,
) -> Result<Verdict, Needs> {
    Facts::decide(source, &request.namespace, |facts| {
        phase.verdict(request, policies, facts)
    })
}
