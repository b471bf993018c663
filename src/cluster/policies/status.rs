//! Each policy's status.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, PolicyObject};
use crate::cluster::tasks::code;
use crate::cluster::{Cluster, Counts, MANAGER};
use crate::policy::{Mode, Policy};

/// The field that tells the commands whether the server runs with `--restart-on-change`.
pub const TRACKS_CONFIG: &str = "tracksConfig";
/// Lets the watch bring our own writes back before the next pass.
const PAUSE: Duration = Duration::from_millis(200);
const MESSAGE_CHARS: usize = 1024;

/// What fitout makes of the policy.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The generation that this status is about.
    observed_generation: Option<i64>,
    /// Ready is True when the stored spec is in force.
    conditions: Vec<Condition>,
    /// The mode of the version in force.
    mode: Option<Mode>,
    /// How many workloads get newer defaults from this policy at their next rollout.
    waiting: Option<u32>,
    /// How many workloads break this policy's rules.
    violating: Option<u32>,
    /// While the stored spec is invalid: the earlier one that stays in force, as JSON.
    last_good_spec: Option<String>,
    /// Whether the server runs with --restart-on-change.
    tracks_config: bool,
}

/// One aspect of the policy's state.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    /// Ready.
    r#type: String,
    /// True or False.
    status: String,
    /// InForce, Invalid, or LastGoodInForce.
    reason: String,
    /// What is wrong, or what has no effect.
    message: String,
    /// The generation that this condition is about.
    observed_generation: Option<i64>,
    /// When the condition's status last changed.
    last_transition_time: String,
}

impl Status {
    fn of(entry: &Entry, stored: &Status, counts: Option<Counts>, cluster: &Cluster) -> Status {
        let (status, reason, message) = match (&entry.stored.fault, entry.stored.in_force()) {
            (Some(fault), Some(_)) => (
                "False",
                "LastGoodInForce",
                format!("{fault}; the last good version stays in force"),
            ),
            (Some(fault), None) => (
                "False",
                "Invalid",
                format!("{fault}; the policy is not in force"),
            ),
            (None, Some(policy))
                if policy.restarts.is_some() && !cluster.settings.restart_on_change =>
            {
                (
                    "True",
                    "InForce",
                    "restartOnChange does nothing until fitout runs with --restart-on-change"
                        .into(),
                )
            }
            (None, Some(ref policy)) if let Some(source) = unverifiable(policy, cluster) => (
                "True",
                "InForce",
                format!(
                    "images.signatures passes no new image of {source} until its registry is among --registries"
                ),
            ),
            (None, _) => ("True", "InForce", String::new()),
        };
        let since = stored
            .conditions
            .first()
            .filter(|ready| ready.status == status);
        let ready = Condition {
            r#type: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message: message.chars().take(MESSAGE_CHARS).collect(),
            observed_generation: entry.metadata.generation,
            last_transition_time: since.map_or_else(
                || format!("{:.0}", Timestamp::now()),
                |ready| ready.last_transition_time.clone(),
            ),
        };
        Status {
            observed_generation: entry.metadata.generation,
            conditions: vec![ready],
            tracks_config: cluster.settings.restart_on_change,
            mode: entry.stored.in_force().map(|policy| policy.mode),
            waiting: counts.map(|counts| counts.waiting).or(stored.waiting),
            violating: counts.map(|counts| counts.violating).or(stored.violating),
            last_good_spec: entry
                .stored
                .fault
                .as_ref()
                .and(entry.stored.good.as_ref())
                .map(|(_, spec)| spec.to_string()),
        }
    }
}

/// A source whose images must be signed, but whose registry is never asked.
fn unverifiable<'a>(policy: &'a Policy, cluster: &Cluster) -> Option<&'a String> {
    let images = cluster.settings.images.as_ref();
    let mut sources = policy.rules.signed_sources.iter();
    sources.find(|source| images.is_none_or(|images| !images.registries.lists(source)))
}

pub async fn write(cluster: Arc<Cluster>) -> Result<()> {
    let (mut policies, mut census) = (
        cluster.stored_policies.0.subscribe(),
        cluster.census.subscribe(),
    );
    let params = PatchParams {
        field_manager: Some(MANAGER.into()),
        ..PatchParams::default()
    };
    loop {
        let (entries, counted) = (
            policies.borrow_and_update().clone(),
            census.borrow_and_update().clone(),
        );
        let mut failure = None;
        for (key, entry) in &entries {
            let stored = serde_json::from_value(entry.status.to_value()).unwrap_or_default();
            let counts = counted
                .as_ref()
                .map(|counted| counted.get(key).copied().unwrap_or_default());
            let status = Status::of(entry, &stored, counts, &cluster);
            if status != stored {
                // The uid keeps this from landing on a new policy of the same name.
                let patch = Patch::Merge(
                    serde_json::json!({"metadata": {"uid": entry.metadata.uid}, "status": status}),
                );
                let query = PolicyObject::query(key.namespace.as_deref());
                let request = query
                    .requests()
                    .patch_subresource("status", &key.name, &params, &patch);
                let error = query.send(&cluster.client, request).await.err();
                failure = failure.or(error.filter(|error| code(error) != Some(404)));
            }
        }
        failure.map_or(Ok(()), Err)?;
        tokio::time::sleep(PAUSE).await;
        tokio::select! {
            changed = policies.changed() => changed?,
            changed = census.changed() => changed?,
        }
    }
}
