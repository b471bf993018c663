//! Tells what happened to a companion, in the log and as an Event.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};
use tracing::{info, warn};

use super::objects::ObjectId;
use crate::cluster::tasks::record_event;
use crate::cluster::{Cluster, MANAGER};
use crate::model::Origin;

#[derive(Clone)]
pub struct Happening {
    /// `None` if the policy is gone.
    pub policy: Option<Origin>,
    pub companion: ObjectId,
    pub reason: &'static str,
    /// What follows the companion's kind and name.
    pub note: String,
    pub is_problem: bool,
}

pub struct Events {
    recorder: Recorder,
    /// Each namespace's problems as of its last pass, which need no repeating.
    known: Mutex<HashMap<String, HashSet<String>>>,
}

impl Events {
    pub fn new(cluster: &Cluster) -> Events {
        Events {
            recorder: Recorder::new(cluster.client.clone(), MANAGER.into()),
            known: Mutex::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, HashSet<String>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Publishes the reports of one pass.
    pub async fn publish(&self, namespace: &str, reports: Vec<Happening>) {
        let known = self.known().remove(namespace).unwrap_or_default();
        for Happening {
            policy,
            companion: (kind, name),
            reason,
            note,
            is_problem,
        } in reports
        {
            let note = format!("{kind} {name} {note}");
            if is_problem {
                self.known()
                    .entry(namespace.into())
                    .or_default()
                    .insert(note.clone());
                if known.contains(&note) {
                    continue;
                }
                warn!(namespace, reason, note, "a companion needs attention");
            } else {
                info!(namespace, reason, note, "changed a companion");
            }

            let reference = |api_version: &str, kind: &str, name: &str| ObjectReference {
                api_version: Some(api_version.into()),
                kind: Some(kind.into()),
                namespace: Some(namespace.into()),
                name: Some(name.into()),
                ..ObjectReference::default()
            };
            let companion = reference("v1", &kind, &name);
            // An Event lives in its subject's namespace, and a cluster policy has none.
            let policy = policy
                .filter(|policy| policy.namespace.is_some())
                .map(|policy| ObjectReference {
                    uid: policy.uid.as_deref().map(String::from),
                    ..reference(Origin::API_VERSION, policy.kind(), &policy.name)
                });
            let event = Event {
                type_: if is_problem {
                    EventType::Warning
                } else {
                    EventType::Normal
                },
                reason: reason.into(),
                note: Some(note),
                action: "KeepCompanion".into(),
                secondary: policy.is_some().then(|| companion.clone()),
            };
            record_event(&self.recorder, event, &policy.unwrap_or(companion)).await;
        }
    }
}
