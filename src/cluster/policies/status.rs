//! Each policy's status.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::obstacle::Obstacle;
use super::vetted::Vetted;
use super::{Entry, PolicyObject};
use crate::cluster::tasks::code;
use crate::cluster::{Cluster, Counts, MANAGER};
use crate::json::printable;
use crate::policy::{DryRun, Mode};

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
    /// Ready is True when all of the stored spec is in force.
    conditions: Vec<Condition>,
    /// The mode of the version in force.
    mode: Option<Mode>,
    /// How many workloads get newer defaults from this policy at their next rollout.
    waiting: Option<u32>,
    /// How many workloads break this policy's rules.
    violating: Option<u32>,
    /// While the stored spec is invalid: the earlier one that stays in force, as JSON.
    last_good_spec: Option<String>,
    /// What the API server said to a dry run of the policy's defaults.
    dry_run: Option<DryRun>,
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
    /// InForce, or the gravest obstacle, such as Invalid, LastGoodInForce or DroppedFields.
    reason: String,
    /// What is wrong, or what has no effect.
    message: String,
    /// The generation that this condition is about.
    observed_generation: Option<i64>,
    /// When the condition's status last changed.
    last_transition_time: String,
}

/// What a status tells the other replicas about one generation.
#[derive(PartialEq)]
pub(super) struct Shared<'a> {
    /// It lacks the generation, as a replica's own does.
    pub answer: Option<DryRun>,
    pub last_good: Option<&'a str>,
}

impl Shared<'_> {
    pub fn agrees_with(&self, vetted: &Vetted) -> bool {
        let in_force = vetted.stored.good.as_ref();
        let in_force = in_force.map(|policy| without_controls(&policy.spec));
        (self.answer.is_none() || self.answer.as_ref() == vetted.answer())
            && (self.last_good.is_none() || self.last_good == in_force.as_deref())
    }
}

/// The same JSON with the control characters escaped that its writer lets through.
fn without_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_control() {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

impl Status {
    pub(super) fn shared(&self, generation: Option<i64>) -> Shared<'_> {
        let answer = self.dry_run.clone();
        let answer = answer.filter(|answer| answer.generation == generation);
        let is_current = self.observed_generation == generation;
        Shared {
            answer: answer.map(|answer| DryRun {
                generation: None,
                ..answer
            }),
            last_good: self.last_good_spec().filter(|_| is_current),
        }
    }

    pub(super) fn last_good_spec(&self) -> Option<&str> {
        self.last_good_spec.as_deref()
    }

    fn of(
        entry: &Entry,
        obstacles: &[Obstacle],
        counts: Option<Counts>,
        cluster: &Cluster,
    ) -> Status {
        let (stored, policy, generation) = (&*entry.status, entry.stored(), entry.generation);
        let is_ready = obstacles.iter().all(Obstacle::leaves_ready);
        let status = if is_ready { "True" } else { "False" };
        let reason = obstacles.first().map_or("InForce", Obstacle::reason);
        let message = Vec::from_iter(obstacles.iter().map(Obstacle::to_string)).join(". ");
        let since = stored
            .conditions
            .first()
            .filter(|ready| ready.status == status);
        let ready = Condition {
            r#type: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message: printable(&message).chars().take(MESSAGE_CHARS).collect(),
            observed_generation: generation,
            last_transition_time: since.map_or_else(
                || format!("{:.0}", Timestamp::now()),
                |ready| ready.last_transition_time.clone(),
            ),
        };
        Status {
            observed_generation: generation,
            conditions: vec![ready],
            tracks_config: cluster.settings.restart_on_change,
            mode: policy.in_force().map(|policy| policy.mode),
            waiting: counts.map(|counts| counts.waiting).or(stored.waiting),
            violating: counts.map(|counts| counts.violating).or(stored.violating),
            last_good_spec: (policy.fault.as_ref().and(policy.good.as_ref()))
                .map(|good| without_controls(&good.spec)),
            dry_run: entry
                .vetted()
                .and_then(Vetted::answer)
                .map(|answer| DryRun {
                    generation,
                    ..answer.clone()
                }),
        }
    }
}

pub async fn write(cluster: Arc<Cluster>) -> Result<()> {
    let (mut policies, mut census) = (
        cluster.stored_policies.all.subscribe(),
        cluster.census.subscribe(),
    );
    let mut registered = cluster.registered.subscribe();
    let params = PatchParams {
        field_manager: Some(MANAGER.into()),
        ..PatchParams::default()
    };
    loop {
        let counted = census.borrow_and_update().clone();
        let mut changed = Vec::new();
        {
            let all = policies.borrow_and_update();
            for (key, entry) in all.stored.iter().filter(|(_, entry)| entry.is_settled()) {
                let counts = counted
                    .as_ref()
                    .map(|counted| counted.get(key).copied().unwrap_or_default());
                let (is_displaced, in_force) =
                    (all.files.contains_key(key), entry.stored().in_force());
                if !is_displaced && in_force.is_some_and(|policy| !cluster.has_registered(&policy))
                {
                    continue;
                }
                let obstacles = Obstacle::all(entry, is_displaced, &cluster);
                let status = Status::of(entry, &obstacles, counts, &cluster);
                if status != *entry.status {
                    changed.push((key.clone(), entry.uid.clone(), status));
                }
            }
        }
        let mut failure = None;
        for (key, uid, status) in changed {
            // The uid keeps this from landing on a new policy of the same name.
            let patch =
                Patch::Merge(serde_json::json!({"metadata": {"uid": uid}, "status": status}));
            let query = PolicyObject::query(key.namespace.as_deref());
            let request = query
                .requests()
                .patch_subresource("status", &key.name, &params, &patch);
            let error = query.send(&cluster.client, request).await.err();
            failure = failure.or(error.filter(|error| code(error) != Some(404)));
        }
        failure.map_or(Ok(()), Err)?;
        tokio::time::sleep(PAUSE).await;
        tokio::select! {
            changed = policies.changed() => changed?,
            changed = census.changed() => changed?,
            changed = registered.changed() => changed?,
        }
    }
}
