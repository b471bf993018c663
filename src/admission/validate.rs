//! `/validate`: the rules, on the final object. The record may word a message or bring a rule to bear, but it
//! never lifts one (promise 9).

use std::cell::{LazyCell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::{Request, Verdict, authors_part};
use crate::engine::record;
use crate::json::{Json, Text};
use crate::model::facts::Facts;
use crate::model::{
    KeyPath, Kind, PolicyId, Tolerance, Violation, ViolationId, Warning, Workload, owners,
};
use crate::policy::matching::{Applicability, Candidate};
use crate::policy::{Policy, PolicySet};
use crate::rules::{Exemption, Finding};

/// How many of one policy's violations are listed, of the denied and of the tolerated. The rest are counted.
const LISTED: usize = 100;

pub fn validate(request: &Request, policies: &PolicySet, facts: &Facts) -> Verdict {
    let current = Judged::new(&request.object, policies, facts);
    let former = LazyCell::new(|| {
        request
            .old
            .as_ref()
            .map(|old| Judged::new(old, policies, facts))
    });
    let foreseen = LazyCell::new(|| current.foresee(request, policies));
    let foreseen = LazyCell::new(|| {
        (*foreseen).as_ref().map(|workload| Judged {
            as_if_enforced: true,
            ..Judged::new(workload, policies, facts)
        })
    });
    let is_scheduled = is_scheduled_job(request);
    let mut verdict = Verdict::default();
    for policy in current.ruling() {
        // It was judged in its CronJob, and a denial now would reach nobody.
        if is_scheduled && policy.matching.kinds().contains(&Kind::CRON_JOB) {
            continue;
        }
        verdict.policies.push(policy.id.clone());
        if !policy.is_enforced() {
            // Warn predicts Enforce, under which the policy's defaults would be there too.
            let (_, warned) = (*foreseen)
                .as_ref()
                .unwrap_or(&current)
                .violations(policy, |_| true);
            verdict.warnings.extend(
                warned
                    .into_iter()
                    .map(|violation| Warning::Tolerated(violation, Tolerance::WarnMode)),
            );
            continue;
        }
        let existing =
            LazyCell::new(|| ExistingViolations::of(policy, (*former).as_ref(), current.workload));
        let (denied, tolerated) = current.violations(policy, |finding| {
            existing.covers(policy, finding, current.workload)
        });
        verdict.violations.extend(denied);
        verdict.warnings.extend(
            tolerated
                .into_iter()
                .map(|violation| Warning::Tolerated(violation, Tolerance::Existing)),
        );
        if let Some(foreseen) = &*foreseen {
            let today = ExistingViolations::of(policy, Some(&current), foreseen.workload);
            let (new, _) = foreseen.violations(policy, |finding| {
                today.covers(policy, finding, foreseen.workload)
            });
            verdict
                .warnings
                .extend(new.into_iter().map(Warning::Foreseen));
        }
    }
    verdict
}

/// Whether the CronJob controller is behind this Job. Anyone can write an owner reference, so the user counts too.
fn is_scheduled_job(request: &Request) -> bool {
    const CONTROLLERS: [&str; 2] = [
        "system:serviceaccount:kube-system:cronjob-controller",
        "system:kube-controller-manager",
    ];

    request.object.kind == Kind::JOB
        && owners::is_controlled_by_cron_job(request.object.owner_references())
        && request
            .user
            .and_then(|user| user.parse::<Json>().ok())
            .is_some_and(|user| {
                CONTROLLERS.contains(&user.get("username").text())
                    || user
                        .get("groups")
                        .items()
                        .iter()
                        .any(|group| group.text() == "system:masters")
            })
}

/// One version of a workload, with the policies that apply to it.
struct Judged<'a> {
    workload: &'a Workload<'a>,
    facts: &'a Facts<'a>,
    applicable: Vec<(&'a Policy, Applicability)>,
    /// Whether the workload has the defaults of the policies in Warn mode too.
    as_if_enforced: bool,
    /// The policy behind each of our additions, by the record.
    additions: OnceCell<HashMap<KeyPath, PolicyId>>,
}

impl<'a> Judged<'a> {
    fn new(workload: &'a Workload<'a>, policies: &'a PolicySet, facts: &'a Facts<'a>) -> Self {
        // Withdrawing is a good part of a review's work, so it is done only where a policy could tell.
        let author = if policies.reads_marks() {
            authors_part(workload)
        } else {
            Json::Null
        };
        let applicable = policies.applicable(Candidate::new(workload, &author), facts);
        Judged {
            workload,
            facts,
            applicable,
            as_if_enforced: false,
            additions: OnceCell::new(),
        }
    }

    /// The policies that have rules for the workload.
    fn ruling(&self) -> impl Iterator<Item = &'a Policy> {
        let ruling = self
            .applicable
            .iter()
            .filter(|(policy, applies)| applies.rules.is_ok() && !policy.rules.is_empty());
        ruling.map(|(policy, _)| *policy)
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
                .with_editable(&super::mutate::foresee(request, policies, self.facts)?),
        )
    }

    /// Gives `sink` all that is wrong by one policy's rules, exceptions aside.
    fn check(&self, policy: &Policy, sink: &mut dyn FnMut(&Finding)) {
        let is_injected = |name: &str| {
            let adds = |other: &&Policy| other.is_enforced() || self.as_if_enforced;
            // A namespaced policy cannot free a name that a cluster policy reserves.
            let mut adders = self
                .defaulting()
                .filter(adds)
                .filter(|other| other.rank() <= policy.rank());
            let has_name = |names: &[Text]| names.iter().any(|own| own == name);
            adders.clone().any(|other| has_name(&other.injected))
                || adders
                    .find_map(|other| other.blueprint.as_ref())
                    .is_some_and(|built| has_name(&built.container_names()))
        };
        policy
            .rules
            .check(self.workload, self.facts, &is_injected, sink);
    }

    /// One policy's violations: those for which `passes` is false, and then the others.
    fn violations(
        &self,
        policy: &Policy,
        passes: impl Fn(&Finding) -> bool,
    ) -> (Vec<Violation>, Vec<Violation>) {
        let (mut failing, mut passing) = (Vec::<Violation>::new(), Vec::new());
        self.check(policy, &mut |finding| {
            let now = self.facts.surroundings().now;
            let exemption = policy.rules.exceptions.exemption(
                self.facts.namespace,
                self.workload.name(),
                finding.rule,
                now,
            );
            if exemption == Exemption::Excepted {
                return;
            }
            let listed = if passes(finding) {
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
        let _infallible = match self.added_by(&path) {
            Some(source) => write!(
                advice,
                "; it comes from the defaults of policy {source}, so change those"
            ),
            None => write!(advice, "; {}", finding.fix),
        };
        Violation::new(
            finding.place.field(self.workload.kind),
            policy.id.clone(),
            rule.clone(),
            finding.place.json(),
            advice,
        )
    }

    fn added_by(&self, path: &KeyPath) -> Option<&PolicyId> {
        let additions = self.additions.get_or_init(|| {
            let additions = record::additions(&self.workload.editable());
            additions
                .into_iter()
                .map(|addition| (addition.path, addition.policy))
                .collect()
        });
        (1..=path.len()).find_map(|length| additions.get(&path[..length]))
    }
}

/// The violations of one policy that an update may keep (promise 7).
enum ExistingViolations {
    None,
    All,
    /// Each is there once for itself, and once for each container that inherits its value.
    These(HashSet<(ViolationId, Option<Text>)>),
}

impl ExistingViolations {
    /// Exceptions play no part, since they may have expired.
    fn of(policy: &Policy, old: Option<&Judged>, new: &Workload) -> ExistingViolations {
        let Some(old) = old.filter(|old| old.ruling().any(|other| other.id == policy.id)) else {
            return ExistingViolations::None;
        };
        if old.workload.labels() == new.labels() && old.workload.template() == new.template() {
            return ExistingViolations::All;
        }
        let mut known = HashSet::new();
        old.check(policy, &mut |finding| {
            known.extend(occurrences(policy, finding, old.workload))
        });
        ExistingViolations::These(known)
    }

    fn covers(&self, policy: &Policy, finding: &Finding, workload: &Workload) -> bool {
        match self {
            ExistingViolations::None => false,
            ExistingViolations::All => true,
            ExistingViolations::These(known) => occurrences(policy, finding, workload)
                .iter()
                .all(|one| known.contains(one)),
        }
    }
}

fn occurrences(
    policy: &Policy,
    finding: &Finding,
    workload: &Workload,
) -> Vec<(ViolationId, Option<Text>)> {
    let id = ViolationId::new(
        &policy.id,
        finding.rule,
        &finding.place.field(workload.kind),
        finding.place.json(),
    );
    let heirs = finding
        .heirs(workload.pod())
        .into_iter()
        .map(|name| Some(name.into()));
    heirs.chain([None]).map(|heir| (id.clone(), heir)).collect()
}
