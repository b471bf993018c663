//! Where a stored workload stands under today's policies, and what its next rollout would bring.

use std::collections::HashMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::input::known::{Known, lacking};
use super::input::live::Stored;
use crate::admission::{self, Request, Verdict};
use crate::engine::draft::policy_name;
use crate::engine::record::{Addition, additions};
use crate::json::Json;
use crate::k8s::api_defaults;
use crate::k8s::pod::CONTAINER_LISTS;
use crate::model::{Kind, Violation, Workload, path, write_editable};
use crate::policy::PolicySet;

pub struct Outlook {
    /// The whole object as the next rollout would store it, if that differs.
    pub next: Option<Json>,
    pub changes: Vec<Change>,
    pub violations: Vec<Broken>,
    /// The verdict on the defaults, with only the warnings that the fields above do not repeat.
    pub verdict: Verdict,
}

/// A rule that a workload breaks today, or would break with the waiting defaults.
#[derive(Serialize)]
pub struct Broken {
    #[serde(flatten)]
    pub violation: Violation,
    pub when: When,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum When {
    /// A rollout leaves it as it is.
    Today,
    UntilRollout,
    /// It is new, so the request would be rejected.
    Rejected,
}

impl fmt::Display for Broken {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let remark = match self.when {
            When::Today => "",
            When::UntilRollout => " (the next rollout mends this)",
            When::Rejected => " (this would be rejected)",
        };
        write!(formatter, "{}{remark}", self.violation)
    }
}

impl Outlook {
    pub fn of(
        stored: &Stored,
        namespace: &str,
        policies: &PolicySet,
        facts: &Known,
        explains: bool,
    ) -> Result<Outlook> {
        let (kind, workload) = (stored.kind, stored.workload());
        let editable = workload.editable();
        let mut request = Request {
            explains,
            ..Request::unchanged(namespace, workload)
        };
        let mut verdict = admission::mutate(&request, policies, facts).map_err(lacking)?;
        let today = admission::validate(&request, policies, facts)
            .map_err(lacking)?
            .tolerated;

        let (mut next, mut changes, mut afterwards) = (None, Vec::new(), None);
        if let Some(waiting) = &verdict.waiting {
            let whole = next.insert(stored.object.clone());
            write_editable(kind, waiting, whole);
            restore_api_defaults(
                whole.entry_at(kind.template_keys()).entry("spec"),
                request.object.pod(),
            );
            changes = Change::between(kind, &editable, waiting);
            request.object = Workload::stored(kind, whole);
            afterwards = Some(admission::validate(&request, policies, facts).map_err(lacking)?);
            verdict
                .warnings
                .retain(|warning| warning != Verdict::WAITING);
        }
        let is_mended = |old: &Violation| {
            let same =
                |other: &Violation| other.policy == old.policy && other.message == old.message;
            afterwards.as_ref().is_some_and(|verdict| {
                !verdict
                    .tolerated
                    .iter()
                    .chain(&verdict.violations)
                    .any(same)
            })
        };
        let mut violations = Broken::all(verdict.tolerated.clone(), When::Today);
        for violation in today
            .into_iter()
            .filter(|violation| !verdict.tolerated.contains(violation))
        {
            let when = if is_mended(&violation) {
                When::UntilRollout
            } else {
                When::Today
            };
            violations.push(Broken { violation, when });
        }
        violations.extend(Broken::all(
            afterwards.unwrap_or_default().violations,
            When::Rejected,
        ));
        for violation in verdict.tolerated.iter().map(Violation::to_string) {
            verdict
                .warnings
                .retain(|warning| !warning.starts_with(&violation));
        }
        Ok(Outlook {
            next,
            changes,
            violations,
            verdict,
        })
    }
}

/// Where a value of ours is withdrawn, the API server puts its own default back.
fn restore_api_defaults(pod: &mut Json, before: &Json) {
    for (field, _) in before.members() {
        if pod.get(field).is_null() {
            pod.set(field, api_defaults::of(field, &Json::Null));
        }
    }
    for list in CONTAINER_LISTS {
        if pod.get(list).is_array() {
            pod.entry(list)
                .items_mut()
                .iter_mut()
                .for_each(api_defaults::complete_container);
        }
    }
}

impl Broken {
    pub fn all(violations: Vec<Violation>, when: When) -> Vec<Broken> {
        violations
            .into_iter()
            .map(|violation| Broken { violation, when })
            .collect()
    }
}

/// One of our additions coming, changing or going.
#[derive(Serialize)]
pub struct Change {
    pub action: &'static str,
    pub field: String,
    pub policy: String,
}

impl Change {
    pub fn between(kind: Kind, before: &Json, after: &Json) -> Vec<Change> {
        let change = |action, addition: &Addition| Change {
            action,
            field: path::display(kind, &addition.path),
            policy: policy_name(&addition.policy).into(),
        };
        let before = additions(before);
        let mut left: HashMap<_, _> = before
            .iter()
            .map(|addition| (&addition.path, addition))
            .collect();
        let mut changes = Vec::new();
        for new in &additions(after) {
            match left.remove(&new.path) {
                None => changes.push(change("add", new)),
                Some(old) if old.policy != new.policy => {
                    changes.extend([change("withdraw", old), change("add", new)])
                }
                Some(old) if old.value.digest() != new.value.digest() => {
                    changes.push(change("change", new))
                }
                Some(_) => {}
            }
        }
        changes.extend(
            before
                .iter()
                .filter(|old| left.contains_key(&old.path))
                .map(|old| change("withdraw", old)),
        );
        changes
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} {} (policy {})",
            self.action, self.field, self.policy
        )
    }
}
