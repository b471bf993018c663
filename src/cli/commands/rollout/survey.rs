//! What a restart would bring. A dry run asks the running webhook, so the answer holds wherever its policies come
//! from, and a workload that it never sees is never restarted for nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use kube::api::PatchParams;

use super::health::{self, Health};
use crate::admission::restarting_policy;
use crate::assess::{Exclusion, pending_changes};
use crate::builders::restart_on_change::digest_in;
use crate::cli::input::live::{ApiRefusal, ClusterSnapshot, Connection, StoredWorkload};
use crate::engine::record::Record;
use crate::json::Json;
use crate::model::Kind;
use crate::object;

/// In `managedFields` it shows which workloads an earlier run was the last to restart.
const FIELD_MANAGER: &str = "fitout-rollout";

pub enum Turn {
    /// An earlier run restarted it, and it is still not healthy. Going on would spread whatever broke it.
    Await,
    /// A restart would bring something from the policies of these names.
    Restart(BTreeSet<String>),
    Skip(&'static str),
    /// Admission or RBAC would refuse the restart.
    Refused(String),
}

/// As `kubectl rollout restart`, but with a finer time, so that two within a second differ.
pub async fn restart(
    cluster: &Connection,
    stored: &StoredWorkload,
    dry_run: bool,
) -> Result<StoredWorkload> {
    let mut patch = Json::Null;
    *patch
        .entry_at(stored.kind.template_keys())
        .entry_at(&["metadata", "annotations"]) =
        object! {"kubectl.kubernetes.io/restartedAt" => format!("{:.3}", jiff::Timestamp::now())};
    let params = PatchParams {
        dry_run,
        field_manager: Some(FIELD_MANAGER.into()),
        ..PatchParams::default()
    };
    Ok(StoredWorkload {
        kind: stored.kind,
        object: cluster
            .merge(&stored.collection(), stored.name(), &params, &patch)
            .await?,
    })
}

/// Whether an earlier run made the last change to its template, and it is not healthy.
pub fn is_unfinished(stored: &StoredWorkload) -> bool {
    let managers = stored
        .object
        .at(&["metadata", "managedFields"])
        .items()
        .iter();
    let of_template =
        managers.filter(|entry| entry.at(&["fieldsV1", "f:spec", "f:template"]).is_set());
    // Times are whole seconds in UTC, and a tie counts as ours.
    let last = of_template
        .map(|entry| {
            (
                entry.get("time").text(),
                entry.get("manager").text() == FIELD_MANAGER,
            )
        })
        .max();
    last.is_some_and(|(_, is_ours)| is_ours) && health::of(stored) != Health::Healthy
}

/// What a command needs to tell whether a workload has its turn.
pub struct Survey<'a> {
    pub cluster: &'a Connection,
    /// The policies, if we may read them. Only they tell which one a config digest is for.
    pub snapshot: Option<ClusterSnapshot>,
    /// The names of the policies to roll out; none for all.
    pub only: &'a [String],
}

/// `None` if there is nothing to do, or nothing for any of the policies in `only`.
pub async fn step(survey: &Survey<'_>, stored: &StoredWorkload) -> Result<Option<Turn>> {
    let Survey {
        cluster,
        snapshot,
        only,
    } = survey;
    let before = stored.workload();
    if stored.kind.has_fixed_template() || Exclusion::evident_in(&before).is_some() {
        return Ok(None);
    }
    let after = match restart(cluster, stored, true).await {
        Ok(after) => after.workload(),
        Err(error) => {
            return match ApiRefusal::code_of(&error) {
                Some(ApiRefusal::NOT_FOUND) => Ok(None),
                Some(400 | ApiRefusal::FORBIDDEN | 422) => {
                    Ok(Some(Turn::Refused(error.to_string())))
                }
                _ => Err(error.context(format!("cannot try a restart of {}", stored.title()))),
            };
        }
    };
    let restarting = match snapshot {
        Some(ClusterSnapshot {
            policies, facts, ..
        }) if digest_in(after.template()).is_set() => facts
            .resolve(stored.namespace(), |facts| {
                Some(restarting_policy(&before, policies, facts)?.id.clone())
            })?,
        _ => None,
    };
    let changes = pending_changes(&before, &after, restarting.as_ref());
    let policies: BTreeSet<_> = changes
        .iter()
        .map(|change| change.policy.to_string())
        .collect();
    let is_waiting = if only.is_empty() {
        !policies.is_empty()
            || Record::text_in(before.template()) != Record::text_in(after.template())
            || digest_in(before.template()).is_set() != digest_in(after.template()).is_set()
    } else {
        only.iter().any(|name| policies.contains(name))
    };
    Ok(match (is_waiting, obstacle(stored)) {
        (true, Some(obstacle)) => Some(Turn::Skip(obstacle)),
        (true, None) => Some(Turn::Restart(policies)),
        (false, None) if is_unfinished(stored) => Some(Turn::Await),
        (false, _) => None,
    })
}

fn obstacle(stored: &StoredWorkload) -> Option<&'static str> {
    let spec = stored.object.get("spec");
    if stored.kind.is_custom() {
        Some("only its own controller knows when it is healthy; restart it with that one's tools")
    } else if matches!(
        stored.kind,
        Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER
    ) {
        Some("a new template would replace none of its pods")
    } else if spec.get("paused").is_true() {
        Some("it is paused")
    } else {
        (spec.at(&["updateStrategy", "type"]).text() == "OnDelete")
            .then_some("its update strategy is OnDelete, so a restart would replace no pod")
    }
}
