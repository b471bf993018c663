//! The closer look at one workload that seems stale, and the patch that restarts it.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::{Patch, PatchParams};
use kube::runtime::events::{Event, EventType, Recorder};
use serde_json::json;
use tracing::{info, warn};

use super::content::ConfigSource;
use super::ledger::{Stamp, WorkloadId};
use super::{RECHECK, RETRY, Restarter, TICK};
use crate::admission::restarting_policy;
use crate::builders::restart_on_change::digest::{self, UNSEEN};
use crate::builders::restart_on_change::{ANNOTATION, FIELD_MANAGER, Restarts, digest_in};
use crate::cluster::census::read_reach;
use crate::cluster::tasks::{record_event, written};
use crate::cluster::{ApiObject, MANAGER, Query};
use crate::json::Json;
use crate::k8s::references::{self, Reference};
use crate::model::Workload;

fn without_optional(node: &Json) -> Json {
    match node {
        Json::Array(items) => items.iter().map(without_optional).collect(),
        Json::Object(_) if node.get("optional").is_true() => Json::Null,
        Json::Object(members) => Json::object(
            members
                .iter()
                .map(|(key, value)| (key.clone(), without_optional(value))),
        ),
        _ => node.clone(),
    }
}

fn since_recorded_restart(object: &Json) -> Option<Duration> {
    let mut entries = object.at(&["metadata", "managedFields"]).items().iter();
    let entry = entries.find(|entry| entry.get("manager").text() == FIELD_MANAGER)?;
    let time: Timestamp = entry.get("time").text().parse().ok()?;
    // The time is rounded down to a second.
    let since = Duration::try_from(Timestamp::now().duration_since(time)).unwrap_or_default();
    Some(since.saturating_sub(Duration::from_secs(1)))
}

fn display(reference: &Reference) -> String {
    format!("{} {}", reference.kind.name(), reference.name)
}

impl Restarter<'_> {
    /// Gives the time until the next look, should the workload still seem stale by then.
    pub(super) async fn restart_if_stale(&self, id: &WorkloadId) -> Result<Duration> {
        let (kind, namespace, name) = (id.kind.name(), id.namespace.as_str(), id.name.as_str());
        let Some(object) = self.workload(id).await? else {
            return Ok(RECHECK);
        };
        let workload = Workload::stored(id.kind, &object);
        let stamp = Stamp::of(workload.template());
        let Some(known) = self.ledger(namespace, |ledger| ledger.known(id, &stamp)) else {
            return Ok(TICK);
        };
        let Some(restarts) = self
            .settings(namespace, &workload)
            .await?
            .filter(|_| !workload.is_being_deleted())
        else {
            return Ok(RECHECK);
        };
        let since = self
            .ledger(namespace, |ledger| ledger.since_restart(id))
            .or_else(|| since_recorded_restart(&object));
        if let Some(wait) = since.and_then(|since| restarts.min_interval.checked_sub(since)) {
            return Ok(wait.min(RECHECK));
        }

        let coverage = restarts.coverage(workload.annotations(), workload.template());
        let required = references::of(&without_optional(workload.pod()));
        let [uid, version] =
            ["uid", "resourceVersion"].map(|key| object.at(&["metadata", key]).clone());
        // The reads may take long, and the workload may be large.
        drop((workload, object));

        let (mut parts, mut changed, mut lacking) = (Vec::new(), Vec::new(), None);
        for (reference, heed) in coverage.objects() {
            let content = self.read(&ConfigSource::of(namespace, reference)).await?;
            let needed = required
                .binary_search_by_key(&(reference.kind, &reference.name), |one| {
                    (one.kind, &one.name)
                })
                .map(|index| &required[index]);
            let is_lacking = |needed: &&Reference| {
                content
                    .as_ref()
                    .is_none_or(|content| !content.has_keys_of(needed))
            };
            lacking = lacking.or(needed.ok().filter(is_lacking));
            // A missing object keeps its part, so that deleting it restarts nothing.
            let before = known.get(reference);
            parts.push(match content {
                Some(content) => {
                    let part = content.digest(&self.key, reference);
                    if heed.holds_for(content.mark) && before.is_some_and(|before| *before != part)
                    {
                        changed.push(display(reference));
                    }
                    part
                }
                None => before.cloned().unwrap_or_else(|| UNSEEN.into()),
            });
        }
        if changed.is_empty() {
            return Ok(RECHECK);
        }
        let changed = changed.join(", ");
        if let Some(missing) = lacking {
            let missing = display(missing);
            warn!(
                kind,
                namespace,
                name,
                changed,
                missing,
                "not restarting: new pods would lack an object or a key"
            );
            return Ok(RETRY * 3);
        }

        let digest = digest::write(&parts, &coverage.added);
        // The version keeps this digest off a template that has changed since it was read.
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": version},
            "spec": {"template": {"metadata": {"annotations": {ANNOTATION: digest}}}},
        }));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        let (client, identity) = (
            &self.cluster.client,
            Query::of(id.kind.collection(Some(namespace))),
        );
        let request = identity.requests().patch(name, &params, &patch);
        if !written(identity.send(client, request).await)? {
            return Ok(TICK);
        }
        self.ledger(namespace, |ledger| ledger.note_restart(id));
        info!(kind, namespace, name, changed, "restarted");
        self.announce(id, &uid, format!("Restarted for a change of {changed}"))
            .await;
        tokio::time::sleep(TICK).await;
        Ok(RETRY)
    }

    /// `None` if it is gone, or too large to read.
    pub(super) async fn workload(&self, id: &WorkloadId) -> Result<Option<Json>> {
        let query = Query::of(id.kind.collection(Some(&id.namespace)));
        let query = query.keep_each(&[], &["metadata", "spec"]);
        let object = query.get(&self.cluster.client, &id.name).await?;
        Ok(object.map(ApiObject::complete).and_then(Result::ok))
    }

    /// The settings of the first enforced policy that restarts this workload, as at admission.
    pub(super) async fn settings(
        &self,
        namespace: &str,
        workload: &Workload<'_>,
    ) -> Result<Option<Restarts>> {
        // Only a digest shows that the webhook is sent this workload. No policy is for one that it never sees.
        let reach = if digest_in(workload.template()).is_null() {
            Some(read_reach(self.cluster).await?)
        } else {
            None
        };
        self.cluster
            .resolve(namespace, |policies, facts| {
                if reach
                    .as_ref()
                    .is_some_and(|reach| !reach.includes(workload, facts))
                {
                    return None;
                }
                restarting_policy(workload, policies, facts)?
                    .restarts
                    .clone()
            })
            .await
    }

    async fn announce(&self, id: &WorkloadId, uid: &Json, note: String) {
        let event = Event {
            type_: EventType::Normal,
            reason: "ConfigChanged".into(),
            note: Some(note),
            action: "Restart".into(),
            secondary: None,
        };
        // A recorder that lived on would merge this with an earlier event, and keep that one's note.
        let recorder = Recorder::new(self.cluster.client.clone(), MANAGER.into());
        let subject = ObjectReference {
            api_version: Some(id.kind.api_version().to_string()),
            kind: Some(id.kind.name().into()),
            namespace: Some(id.namespace.to_string()),
            name: Some(id.name.to_string()),
            uid: uid.as_str().map(String::from),
            ..ObjectReference::default()
        };
        record_event(&recorder, event, &subject).await;
    }
}
