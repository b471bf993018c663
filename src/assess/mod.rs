//! Where a stored workload stands under today's policies: what waits for its next rollout, what it violates,
//! and why. The census, `plan`, `explain` and `rollout` all ask here, so they give one answer.

mod pending;
mod reach;

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use crate::admission::{self, Request, Verdict};
use crate::json::Json;
use crate::k8s::api_defaults;
use crate::k8s::pod::ContainerList;
use crate::model::facts::Facts;
use crate::model::{Effect, Note, PolicyId, Violation, Warning, Workload, owners};
use crate::policy::PolicySet;
pub use pending::{PendingChange, pending_changes};
pub use reach::Reach;

/// Why a workload is not assessed. No rollout would bring it anything, so it counts nowhere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exclusion {
    BeingDeleted,
    /// Its owner, a workload too, is assessed in its place.
    MadeByWorkload,
    /// It refers to the template of another workload, which is assessed in its place.
    NoTemplate,
    /// The API server does not send it to the webhook.
    OutOfReach,
}

impl Exclusion {
    /// What the workload itself shows.
    pub fn evident_in(workload: &Workload) -> Option<Exclusion> {
        if workload.is_being_deleted() {
            Some(Exclusion::BeingDeleted)
        } else if owners::claim_a_maker(workload.kind, workload.owner_references()) {
            Some(Exclusion::MadeByWorkload)
        } else if !workload.has_template() {
            Some(Exclusion::NoTemplate)
        } else {
            None
        }
    }

    pub fn of(workload: &Workload, reach: &Reach, facts: &Facts) -> Option<Exclusion> {
        Exclusion::evident_in(workload)
            .or_else(|| (!reach.includes(workload, facts)).then_some(Exclusion::OutOfReach))
    }
}

#[derive(Default)]
pub struct Assessment {
    /// The whole object as the next rollout would store it, if anything is waiting.
    pub next: Option<Json>,
    pub changes: Vec<PendingChange>,
    pub violations: Vec<Breach>,
    /// The warnings that the fields above do not repeat.
    pub warnings: Vec<Warning>,
    /// Whether a policy in Warn mode has defaults for the workload.
    pub has_forecast: bool,
}

/// A rule that a workload breaks today, or would break with the waiting defaults.
#[derive(Serialize)]
pub struct Breach {
    #[serde(flatten)]
    pub violation: Violation,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum When {
    /// A rollout leaves it as it is.
    Today,
    UntilRollout,
    /// It is new, so the request would be rejected.
    Rejected,
}

impl Breach {
    pub fn all(violations: impl IntoIterator<Item = Violation>, when: When) -> Vec<Breach> {
        violations
            .into_iter()
            .map(|violation| Breach { violation, when })
            .collect()
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let remark = match self.when {
            When::Today => "",
            When::UntilRollout => " (the next rollout mends this)",
            When::Rejected => " (this would be rejected)",
        };
        write!(formatter, "{}{remark}", self.violation)
    }
}

impl Assessment {
    /// With `explains`, the warnings also note the defaults that something else got to first.
    pub fn of(
        stored: &Workload,
        policies: &PolicySet,
        facts: &Facts,
        explains: bool,
    ) -> Assessment {
        let mut request = Request {
            explains,
            ..Request::unchanged(facts.namespace, stored.clone())
        };
        let defaults = admission::mutate(&request, policies, facts);
        let today = admission::validate(&request, policies, facts);

        let only_warns = |id| {
            policies
                .by_id(facts.namespace, id)
                .is_some_and(|policy| !policy.is_enforced())
        };
        let mut assessment = Assessment {
            has_forecast: defaults.policies.iter().any(only_warns),
            violations: Breach::all(defaults.tolerated().cloned(), When::Today),
            ..Assessment::default()
        };
        let mut afterwards = None;
        if let Some(waiting) = &defaults.waiting {
            request.object = stored.with_editable(waiting);
            if !stored.kind.is_custom() {
                restore_api_defaults(&mut request.object, stored);
            }
            afterwards = Some(admission::validate(&request, policies, facts));
            let restarting = admission::restarting_policy(stored, policies, facts)
                .filter(|_| facts.surroundings().tracks_content);
            assessment.changes =
                pending_changes(stored, &request.object, restarting.map(|policy| &policy.id));
            assessment.next = Some(request.object.object);
        }
        assessment.add_violations(&today, afterwards);
        let warnings = defaults.warnings.into_iter().chain(today.warnings);
        assessment.warnings = warnings
            .filter(|warning| !matches!(warning, Warning::Waiting | Warning::Tolerated(..)))
            .collect();
        assessment
    }

    /// Adds what the rules find today and, if anything is waiting, after the next rollout.
    fn add_violations(&mut self, today: &Verdict, afterwards: Option<Verdict>) {
        let listed: HashSet<_> = self
            .violations
            .iter()
            .map(|breach| breach.violation.id())
            .collect();
        let later = || {
            afterwards
                .iter()
                .flat_map(|verdict| verdict.tolerated().chain(&verdict.violations))
        };
        let lasting: HashSet<_> = later().map(Violation::id).collect();
        let cut_short: HashSet<_> = later()
            .filter(|violation| violation.unlisted > 0)
            .map(|violation| &violation.policy)
            .collect();
        for violation in today
            .tolerated()
            .filter(|violation| !listed.contains(&violation.id()))
        {
            let is_mended = afterwards.is_some()
                && !lasting.contains(&violation.id())
                && !cut_short.contains(&violation.policy);
            let when = if is_mended {
                When::UntilRollout
            } else {
                When::Today
            };
            self.violations.push(Breach {
                violation: violation.clone(),
                when,
            });
        }
        self.violations.extend(Breach::all(
            afterwards.unwrap_or_default().violations,
            When::Rejected,
        ));
    }

    /// Why `security` leaves some containers free to run as root.
    pub fn left_root(&self) -> impl Iterator<Item = &Note> {
        self.warnings.iter().filter_map(|warning| match warning {
            Warning::Note(note) if note.effect == Effect::LeftRoot => Some(note),
            _ => None,
        })
    }

    /// The policies that have something waiting.
    pub fn waiting_for(&self) -> HashSet<&PolicyId> {
        self.changes.iter().map(|change| &change.policy).collect()
    }

    /// The policies that the workload violates today.
    pub fn violated(&self) -> HashSet<&PolicyId> {
        let today = self
            .violations
            .iter()
            .filter(|breach| breach.when != When::Rejected);
        today.map(|breach| &breach.violation.policy).collect()
    }
}

/// Where a value of ours is withdrawn, the API server puts its own default back.
fn restore_api_defaults(next: &mut Workload, before: &Workload) {
    let pod = next
        .object
        .entry_at(before.kind.template_keys())
        .entry("spec");
    for (field, _) in before.pod().members() {
        if pod.get(field).is_null() {
            pod.set(field, api_defaults::of(field, &Json::Null));
        }
    }
    for list in ContainerList::ALL.map(ContainerList::field) {
        if pod.get(list).is_array() {
            pod.entry(list)
                .items_mut()
                .iter_mut()
                .for_each(api_defaults::complete_container);
        }
    }
}
