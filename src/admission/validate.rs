//! `/validate`: the rules, on the final object. The record may word a message, but never decides a verdict.

use std::cell::{LazyCell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::RandomState;

use super::{Request, Verdict};
use crate::builders::ownership::{foreign_controller, is_controlled_by_cron_job};
use crate::engine::draft::policy_name;
use crate::engine::record;
use crate::json::{Json, Text};
use crate::model::facts::{Facts, Need};
use crate::model::path::Path;
use crate::model::{Kind, Violation, Workload};
use crate::policy::matching::Candidate;
use crate::policy::{Policy, PolicySet};
use crate::rules::{Finding, Standing};

/// How many of one policy's violations are listed, of the denied and of the tolerated. The rest are counted.
const LISTED: usize = 100;

pub fn validate(
    request: &Request,
    policies: &PolicySet,
    facts: &dyn Facts,
) -> Result<Verdict, Need> {
    let matching = |workload| policies.matching(candidate(workload, &request.namespace), facts);
    let (current, mut verdict) = (matching(&request.object)?, Verdict::default());
    let is_scheduled = is_scheduled_job(request);
    let former = OnceCell::new();
    let wording = Wording {
        workload: &request.object,
        additions: OnceCell::new(),
    };
    for &policy in current.iter().filter(|policy| !policy.rules.is_empty()) {
        // It was judged in its CronJob, and a denial now would reach nobody.
        if is_scheduled && policy.matching.kinds().contains(&Kind::CronJob) {
            continue;
        }
        verdict.policies.push(policy.id.clone());
        let shelter = LazyCell::new(|| {
            let Some(old) = &request.old else {
                return Shelter::Nothing;
            };
            let former = former.get_or_init(|| matching(old));
            former.as_ref().map_or(Shelter::Nothing, |former| {
                Shelter::of(policy, old, former, &request.object)
            })
        });
        let (mut denied, mut tolerated) = (Listing::default(), Listing::default());
        check(policy, &request.object, &current, &mut |finding| {
            let exceptions = &policy.rules.exceptions;
            let standing = exceptions.standing(
                &request.namespace,
                &request.object.name,
                finding.rule,
                facts.now(),
            );
            if standing != Standing::Excepted {
                let passes = !policy.is_enforced() || shelter.covers(finding, &request.object);
                let listing = if passes { &mut tolerated } else { &mut denied };
                listing.add(|| wording.violation(policy, finding, standing));
            }
        });
        verdict.violations.extend(denied.finish());
        for violation in tolerated.finish() {
            verdict.tolerate(
                violation,
                if policy.is_enforced() {
                    "existing"
                } else {
                    "Warn mode"
                },
            );
        }
    }
    former.into_inner().transpose().map(|_| verdict)
}

fn candidate<'a>(workload: &'a Workload, namespace: &'a str) -> Candidate<'a> {
    Candidate {
        kind: workload.kind,
        namespace,
        labels: &workload.labels,
        annotations: &workload.annotations,
        pod_annotations: workload.template.at(&["metadata", "annotations"]),
    }
}

/// Whether the CronJob controller is behind this Job. Anyone can write an owner reference, so the user counts too.
fn is_scheduled_job(request: &Request) -> bool {
    const CONTROLLERS: [&str; 2] = [
        "system:serviceaccount:kube-system:cronjob-controller",
        "system:kube-controller-manager",
    ];

    request.object.kind == Kind::Job
        && is_controlled_by_cron_job(&request.object.owner_references)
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

/// Runs a policy's rules on a workload that the `matching` policies are for.
fn check(
    policy: &Policy,
    workload: &Workload,
    matching: &[&Policy],
    sink: &mut dyn FnMut(&Finding),
) {
    let is_injected = |name: &str| {
        let is_owned = foreign_controller(&workload.owner_references).is_some();
        let adds = |other: &&Policy| {
            other.is_enforced() && (!is_owned || other.matching.include_operator_owned)
        };
        // A namespaced policy cannot free a name that a cluster policy reserves.
        let mut adders = matching
            .iter()
            .copied()
            .filter(adds)
            .filter(|other| other.rank() <= policy.rank());
        let has_name = |names: &[Text]| names.iter().any(|own| own == name);
        adders.clone().any(|other| has_name(&other.injected))
            || adders
                .find_map(|other| other.blueprint.as_ref())
                .is_some_and(|built| has_name(&built.container_names()))
    };
    policy.rules.check(workload, &is_injected, sink);
}

/// The violations of one policy that an update may keep.
enum Shelter {
    Nothing,
    Everything,
    These(HashSet<u64>, RandomState),
}

impl Shelter {
    /// `former` are the policies that match the old version. Exceptions play no part: they may have expired.
    fn of(policy: &Policy, old: &Workload, former: &[&Policy], new: &Workload) -> Shelter {
        if former.iter().all(|other| other.id != policy.id) {
            return Shelter::Nothing;
        }
        if old.labels == new.labels && old.template == new.template {
            return Shelter::Everything;
        }
        let (mut known, key) = (HashSet::new(), RandomState::new());
        check(policy, old, former, &mut |finding| {
            known.extend(finding.identities(old.pod(), &key))
        });
        Shelter::These(known, key)
    }

    fn covers(&self, finding: &Finding, workload: &Workload) -> bool {
        match self {
            Shelter::Nothing => false,
            Shelter::Everything => true,
            Shelter::These(known, key) => finding
                .identities(workload.pod(), key)
                .iter()
                .all(|identity| known.contains(identity)),
        }
    }
}

#[derive(Default)]
struct Listing {
    violations: Vec<Violation>,
    count: usize,
}

impl Listing {
    fn add(&mut self, violation: impl FnOnce() -> Violation) {
        self.violations
            .extend((self.count <= LISTED).then(violation));
        self.count += 1;
    }

    fn finish(mut self) -> Vec<Violation> {
        let unlisted = self.count - self.violations.len();
        if let Some(last) = self.violations.last_mut().filter(|_| unlisted > 0) {
            last.message = format!(
                "this and {unlisted} more fields break policy {} too",
                last.policy
            );
        }
        self.violations
    }
}

struct Wording<'a> {
    workload: &'a Workload<'a>,
    /// The policy behind each of our additions, by the record.
    additions: OnceCell<HashMap<Path, Text>>,
}

impl Wording<'_> {
    fn violation(&self, policy: &Policy, finding: &Finding, standing: Standing) -> Violation {
        let (path, rule) = (finding.place.path(), finding.rule);
        let mut message = String::with_capacity(192);
        let _infallible = message.write_fmt(finding.problem);
        if record::is_in_container(&path) && path[4] != "name" {
            let _infallible = write!(message, " in container {:?}", path[3].as_str());
        }
        message.extend([" by policy ", policy.name()]);
        // An exception needs the name of a rule that is one of a group.
        if rule.contains('.') {
            message.extend([" (", rule, ")"]);
        }
        if let Standing::Expired(end) = standing {
            let _infallible = write!(message, ", whose exception expired at {end}");
        }
        let _infallible = match self.added_by(&path) {
            Some(source) => {
                write!(
                    message,
                    "; it comes from the defaults of policy {source}, so change those"
                )
            }
            None => write!(message, "; {}", finding.fix),
        };
        Violation {
            field: finding.place.field(self.workload.kind),
            policy: policy.name().into(),
            policy_id: policy.id.clone(),
            rule: rule.into(),
            message,
        }
    }

    fn added_by(&self, path: &[Text]) -> Option<&str> {
        let additions = self.additions.get_or_init(|| {
            let additions = record::additions(&self.workload.editable());
            additions
                .into_iter()
                .map(|addition| (addition.path, addition.policy))
                .collect()
        });
        (1..=path.len())
            .find_map(|length| additions.get(&path[..length]))
            .map(|id| policy_name(id))
    }
}
