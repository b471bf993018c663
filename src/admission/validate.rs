//! `/validate`: the rules, on the final object. The record may word a message or bring a rule to bear, but it
//! never lifts one (promise 9).

use std::cell::{LazyCell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::existing::ExistingViolations;
use super::{Request, Verdict, authors_part, injected, mutate};
use crate::engine::record;
use crate::expression::Scene;
use crate::json::{Json, Text};
use crate::k8s::pod::{self, Container};
use crate::model::facts::Facts;
use crate::model::path::TEMPLATE;
use crate::model::view::{Occasion, View};
use crate::model::{KeyPath, PolicyId, RuleId, Tolerance, Violation, Warning, Workload};
use crate::policy::matching::{Applicability, Candidate};
use crate::policy::{Policy, PolicySet};
use crate::rules::{Exemption, Finding, Grants, Provenance, RuleScope};

/// How many of one policy's violations are listed, of the denied and of the tolerated. The rest are counted.
const LISTED: usize = 100;

pub fn validate(request: &Request, policies: &PolicySet, facts: &Facts) -> Verdict {
    if request.is_from_controller() {
        return Verdict::default();
    }
    facts.budget.renew();
    let occasion = &request.occasion();
    let former = LazyCell::new(|| {
        request
            .old
            .as_ref()
            .map(|old| Judged::new(old, occasion, policies, facts, &|_, _| true))
    });
    let stored_images = LazyCell::new(|| {
        let stored = request.old.iter().flat_map(|old| pod::images(old.pod()));
        stored.collect::<HashSet<_>>()
    });
    let is_kept = |policy: &Policy, image: &str| {
        stored_images.contains(image) && former.iter().any(|old| old.is_ruled_by(policy))
    };
    let current = Judged {
        trust: Trust::of(request),
        ..Judged::new(&request.object, occasion, policies, facts, &is_kept)
    };
    let foreseen = LazyCell::new(|| current.foresee(request, policies));
    let foreseen = LazyCell::new(|| {
        (*foreseen).as_ref().map(|workload| Judged {
            as_if_enforced: true,
            trust: Trust::Built,
            ..Judged::new(workload, occasion, policies, facts, &is_kept)
        })
    });
    let mut verdict = Verdict::default();
    for policy in current.ruling() {
        verdict.policies.push(policy.id.clone());
        if policy.is_enforced() {
            let existing =
                LazyCell::new(|| ExistingViolations::of(policy, (*former).as_ref(), &current));
            let (denied, tolerated) = current.violations(policy, |finding, exemption| {
                existing.covers(finding, exemption)
            });
            verdict.violations.extend(denied);
            verdict.warnings.extend(
                tolerated
                    .into_iter()
                    .map(|violation| Warning::Tolerated(violation, Tolerance::Existing)),
            );
        }
    }
    // Warnings come last, so that what their expressions spend can deny nothing.
    for policy in current.ruling() {
        if !policy.is_enforced() {
            // Warn predicts Enforce, under which the policy's defaults would be there too.
            let (_, warned) = (*foreseen)
                .as_ref()
                .unwrap_or(&current)
                .violations(policy, |_, _| true);
            verdict.warnings.extend(
                warned
                    .into_iter()
                    .map(|violation| Warning::Tolerated(violation, Tolerance::WarnMode)),
            );
        } else if let Some(foreseen) = &*foreseen {
            let today = ExistingViolations::of(policy, Some(&current), foreseen);
            let (new, _) = foreseen.violations(policy, |finding, exemption| {
                finding.is_momentary() || today.covers(finding, exemption)
            });
            verdict
                .warnings
                .extend(new.into_iter().map(Warning::Foreseen));
        }
    }
    verdict
}

/// How far the record is believed when it says that a container is a policy's.
#[derive(Clone, Copy)]
enum Trust<'a> {
    /// `/mutate` has just written the record, or kept the stored template with it, if a policy has defaults.
    Built,
    /// `/mutate` let the template pass, so the record holds only for what is still as in this stored pod spec.
    Unchanged(&'a Json),
    /// Every container that could be a look-alike is reported, so that an update may keep any of them as it is.
    None,
}

impl<'a> Trust<'a> {
    fn of(request: &'a Request<'a>) -> Self {
        match &request.old {
            Some(old) if mutate::is_fixed(request) => Trust::Unchanged(old.pod()),
            _ => Trust::Built,
        }
    }
}

/// One version of a workload, with the policies that apply to it.
pub(super) struct Judged<'a> {
    pub workload: &'a Workload<'a>,
    pub view: View<'a>,
    occasion: &'a Occasion<'a>,
    policies: &'a PolicySet,
    facts: &'a Facts<'a>,
    /// The author's part, or null if no policy could tell it from the whole.
    author: Json,
    trust: Trust<'a>,
    applicable: Vec<(&'a Policy, Applicability)>,
    /// Whether the stored workload had this image under this policy.
    is_kept: &'a dyn Fn(&Policy, &str) -> bool,
    /// Whether the workload has the defaults of the policies in Warn mode too.
    as_if_enforced: bool,
    defaulting_if_uncontrolled: OnceCell<Vec<&'a Policy>>,
    /// The policy behind each of our additions, by the record.
    additions: OnceCell<HashMap<KeyPath, PolicyId>>,
    /// The editable that the policies would build for it, whatever its record and its owners say, and their additions.
    built: OnceCell<(Json, HashMap<KeyPath, PolicyId>)>,
}

impl<'a> Judged<'a> {
    fn new(
        workload: &'a Workload<'a>,
        occasion: &'a Occasion<'a>,
        policies: &'a PolicySet,
        facts: &'a Facts<'a>,
        is_kept: &'a dyn Fn(&Policy, &str) -> bool,
    ) -> Self {
        // Withdrawing is a good part of a review's work, so it is done only where a policy could tell.
        let author = if policies.reads_marks() {
            authors_part(workload)
        } else {
            Json::Null
        };
        let applicable = policies.applicable(Candidate::new(workload, &author).on(occasion), facts);
        Judged {
            workload,
            view: View::whole(workload, facts.namespace),
            occasion,
            policies,
            facts,
            author,
            trust: Trust::None,
            applicable,
            is_kept,
            as_if_enforced: false,
            defaulting_if_uncontrolled: OnceCell::new(),
            additions: OnceCell::new(),
            built: OnceCell::new(),
        }
    }

    /// The policies that have rules for the workload.
    fn ruling(&self) -> impl Iterator<Item = &'a Policy> {
        let ruling = self.applicable.iter().filter(|(policy, applies)| {
            applies.rules.is_ok() && policy.rules.has_any(applies.rule_scope)
        });
        ruling.map(|(policy, _)| *policy)
    }

    pub fn is_ruled_by(&self, policy: &Policy) -> bool {
        self.ruling().any(|other| other.id == policy.id)
    }

    fn defaulting(&self) -> impl Iterator<Item = &'a Policy> + Clone {
        let defaulting = self
            .applicable
            .iter()
            .filter(|(policy, applies)| applies.defaults.is_ok() && policy.has_defaults());
        defaulting.map(|(policy, _)| *policy)
    }

    /// The workload with the defaults of the policies in Warn mode; `None` if none has any for it.
    fn foresee(&self, request: &Request<'a>, policies: &PolicySet) -> Option<Workload<'a>> {
        if self.defaulting().all(Policy::is_enforced) {
            return None;
        }
        Some(
            request
                .object
                .with_editable(&mutate::foresee(request, policies, self.facts)?),
        )
    }

    /// Gives `sink` all that is wrong by one policy's rules, exceptions aside.
    pub fn check(&self, policy: &Policy, sink: &mut dyn FnMut(&Finding)) {
        let mut applicable = self.applicable.iter();
        let applies = applicable
            .find(|(other, _)| other.id == policy.id)
            .map(|(_, applies)| applies);
        let scope = applies.map_or(RuleScope::All, |applies| applies.rule_scope);
        let provenance = |container: Container| self.provenance(container, policy);
        let is_kept = |image: &str| (self.is_kept)(policy, image);
        policy.rules.check(
            self.workload,
            self.facts,
            scope,
            &provenance,
            &is_kept,
            sink,
        );
        let scene = Scene {
            view: &self.view,
            facts: self.facts,
            occasion: Some(self.occasion),
        };
        let failed = applies.and_then(|applies| applies.failed.as_deref());
        let failed = failed.map(|failed| (failed.name.as_str(), &failed.failure));
        policy.rules.check_expressions(&scene, scope, failed, sink);
    }

    /// Whose a container is whose name `reserver` reserves.
    fn provenance(&self, container: Container, reserver: &Policy) -> Provenance {
        let name = container.name();
        let is_added_by = |defaulting: Vec<&Policy>| {
            // A namespaced policy cannot free a name that a cluster policy reserves.
            let mut adders = defaulting.into_iter().filter(|other| {
                (other.is_enforced() || self.as_if_enforced) && other.rank() <= reserver.rank()
            });
            let has_name = |names: &[Text]| names.iter().any(|own| own == name);
            adders.clone().any(|other| has_name(&other.injected))
                || adders
                    .find_map(|other| other.blueprint.as_ref())
                    .is_some_and(|built| has_name(&built.container_names()))
        };
        // Nor can it take the place of a cluster policy's container that has stood back.
        let is_among = |additions: &HashMap<KeyPath, PolicyId>| {
            let adder = additions.get(&KeyPath::in_container(container, &[]));
            adder.is_some_and(|adder| !adder.is_namespaced() || reserver.id.is_namespaced())
        };
        if is_added_by(self.defaulting().collect()) {
            if self.believes_record_on(container) && is_among(self.additions()) {
                return Provenance::Policy;
            }
        } else {
            let defaulting = self.defaulting_if_uncontrolled.get_or_init(|| {
                let uncontrolled = Candidate::new(self.workload, &self.author).uncontrolled();
                self.policies.defaulting(uncontrolled, self.facts)
            });
            if !is_added_by(defaulting.clone()) {
                return Provenance::Author;
            }
        }
        if matches!(self.trust, Trust::None) {
            return Provenance::LookAlike;
        }
        let (built, additions) = self.built.get_or_init(|| {
            let built = mutate::build_anew(self.workload, self.policies, self.facts);
            let additions = policy_by_place(&built);
            (built, additions)
        });
        let built = built.at(&[TEMPLATE, "spec"]);
        if is_among(additions) && injected::is_as_built(container, self.workload.kind, built) {
            Provenance::Policy
        } else {
            Provenance::LookAlike
        }
    }

    /// Whether the record can be believed on a container that a policy has defaults for.
    fn believes_record_on(&self, container: Container) -> bool {
        match self.trust {
            Trust::Built => true,
            Trust::Unchanged(stored) => pod::container(stored, container.name())
                .is_some_and(|stored| stored.json == container.json),
            Trust::None => false,
        }
    }

    pub fn grants<'g>(&'g self, policy: &'g Policy) -> Grants<'g> {
        policy.rules.exceptions.of(self.workload, self.facts)
    }

    /// One policy's violations: those for which `passes` is false, and then the others.
    fn violations(
        &self,
        policy: &Policy,
        passes: impl Fn(&Finding, Exemption) -> bool,
    ) -> (Vec<Violation>, Vec<Violation>) {
        let (mut failing, mut passing) = (Vec::<Violation>::new(), Vec::new());
        let grants = LazyCell::new(|| self.grants(policy));
        self.check(policy, &mut |finding| {
            let exemption = grants.exemption(finding);
            if exemption == Exemption::Excepted {
                return;
            }
            let listed = if passes(finding, exemption) {
                &mut passing
            } else {
                &mut failing
            };
            match listed.get_mut(LISTED) {
                Some(last) => last.unlisted += 1,
                None => listed.push(self.violation(policy, finding, exemption)),
            }
        });
        (failing, passing)
    }

    fn violation(&self, policy: &Policy, finding: &Finding, exemption: Exemption) -> Violation {
        let (path, rule) = (finding.place.path(), finding.rule);
        let mut advice = String::with_capacity(192);
        let _infallible = advice.write_fmt(finding.problem);
        if let Some((container, field)) = path.container_field()
            && field != "name"
        {
            let _infallible = write!(advice, " in container {:?}", container.as_str());
        }
        advice.extend([" by policy ", policy.name()]);
        // An exception needs the name of a rule that is one of a group.
        if rule.group().is_some() {
            advice.extend([" (", rule.as_str(), ")"]);
        }
        if let Exemption::Expired(end) = exemption {
            let _infallible = write!(advice, ", whose exception expired at {end}");
        }
        let _infallible = match self
            .added_by(&path)
            .filter(|_| *rule != RuleId::RESERVED_NAMES)
        {
            Some(source) => write!(
                advice,
                "; it comes from the defaults of policy {source}, so change those"
            ),
            None if finding.fix.is_empty() => Ok(()),
            None => write!(advice, "; {}", finding.fix),
        };
        Violation::new(
            finding.field(self.workload.kind),
            policy.id.clone(),
            rule.clone(),
            finding.about(),
            advice,
        )
    }

    fn additions(&self) -> &HashMap<KeyPath, PolicyId> {
        self.additions
            .get_or_init(|| policy_by_place(&self.workload.editable()))
    }

    fn added_by(&self, path: &KeyPath) -> Option<&PolicyId> {
        (1..=path.len()).find_map(|length| self.additions().get(&path[..length]))
    }
}

fn policy_by_place(editable: &Json) -> HashMap<KeyPath, PolicyId> {
    record::additions(editable)
        .into_iter()
        .map(|addition| (addition.path, addition.policy))
        .collect()
}
