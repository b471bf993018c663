//! What a namespace's stored workloads rely on.

use std::collections::HashSet;

use anyhow::Result;

use super::objects::{Identity, Objects, identity, policy_of};
use crate::cluster::resources::{pod_metadata, with_references};
use crate::cluster::{Pager, Query};
use crate::engine::record::Record;
use crate::json::{Json, Text};
use crate::k8s::{api_path, references};
use crate::model::{Kind, PolicyId};

#[derive(Default)]
pub struct Usage {
    /// The ids of the policies whose blueprint filled a workload.
    blueprints: HashSet<PolicyId>,
    /// The names of those whose pods may still run an earlier template.
    rolling: HashSet<Text>,
    referred_to: HashSet<Identity>,
    pod_labels: Vec<Json>,
    /// A workload could not be read, and may rely on anything.
    is_partial: bool,
}

impl Usage {
    pub async fn read(objects: &Objects<'_>) -> Result<Usage> {
        let mut usage = Usage::default();
        for kind in [Kind::DEPLOYMENT, Kind::STATEFUL_SET] {
            let query = with_references(kind, Some(objects.namespace))
                .keep(&["metadata", "generation"])
                .keep(&["spec", "serviceName"])
                .keep(&pod_metadata(kind, &[]))
                .keep_each(
                    &["status"],
                    &["observedGeneration", "replicas", "updatedReplicas"],
                );
            let mut pager = Pager::new(objects.client, query);
            while let Some(workload) = pager.next().await? {
                usage.is_partial |= workload.unread.is_some();
                usage.add(&workload.json);
            }
        }
        // `kubectl rollout undo` brings back an earlier revision, with the ConfigMaps that it mounted.
        let revisions = api_path::collection("apps/v1", Some(objects.namespace), "replicasets");
        let query = Query::of(revisions)
            .keep_each(
                &["spec", "template", "spec", "volumes"],
                &["name", "configMap"],
            )
            .keep(&[
                "spec",
                "template",
                "spec",
                "containers",
                "volumeMounts",
                "name",
            ]);
        let mut pager = Pager::new(objects.client, query);
        while let Some(revision) = pager.next().await? {
            usage.is_partial |= revision.unread.is_some();
            usage.add_references(revision.json.at(&["spec", "template"]));
        }
        Ok(usage)
    }

    fn add_references(&mut self, template: &Json) {
        for reference in references::of(template.get("spec")) {
            self.referred_to
                .insert((reference.kind.name().into(), reference.name.into()));
        }
    }

    fn add(&mut self, workload: &Json) {
        let (template, status) = (workload.at(&["spec", "template"]), workload.get("status"));
        if let Some(id) = Record::read(template).and_then(|record| record.ok()?.blueprint) {
            let count = |field| status.get(field).as_i64().unwrap_or_default();
            let is_unseen =
                status.get("observedGeneration") != workload.at(&["metadata", "generation"]);
            if count("replicas") > 0 && (is_unseen || count("updatedReplicas") < count("replicas"))
            {
                self.rolling.insert(id.name().clone());
            }
            self.blueprints.insert(id);
        }
        self.add_references(template);
        let service = workload.at(&["spec", "serviceName"]).as_str();
        self.referred_to
            .extend(service.map(|name| ("Service".into(), name.into())));
        self.pod_labels
            .push(template.at(&["metadata", "labels"]).clone());
    }

    pub fn has_stub_of(&self, policy_id: &PolicyId) -> bool {
        self.blueprints.contains(policy_id)
    }

    /// Whether a workload refers to the companion, or is served by it.
    pub fn relies_on(&self, companion: &Json) -> bool {
        let selector = companion.at(&["spec", "selector"]).members();
        let is_selected =
            |labels: &Json| selector.iter().all(|(key, value)| labels.get(key) == value);
        self.is_partial
            || self.referred_to.contains(&identity(companion))
            || self.rolling.contains(policy_of(companion))
            || !selector.is_empty() && self.pod_labels.iter().any(is_selected)
    }
}
