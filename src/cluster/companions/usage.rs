//! What a namespace's stored workloads rely on.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::objects::{ObjectId, Objects, identity, policy_of};
use crate::cluster::resources::{pod_metadata, with_references};
use crate::cluster::{Pager, Query};
use crate::engine::record::Record;
use crate::json::{Json, MemberIndex, Text};
use crate::k8s::names::is_dns_subdomain;
use crate::k8s::{api_path, references};
use crate::model::{Kind, PolicyId};

#[derive(Default)]
pub struct Usage {
    /// The ids of the policies whose blueprint filled a workload.
    blueprints: HashSet<PolicyId>,
    /// The names of those whose pods may still run an earlier template.
    rolling: HashSet<Text>,
    /// The companions that a workload refers to, or is served by.
    relied_on: HashSet<ObjectId>,
    /// A workload could not be read, and may rely on anything.
    is_partial: bool,
}

impl Usage {
    pub async fn read(objects: &Objects<'_>, ours: &[Json]) -> Result<Usage> {
        let mut unused = ours.iter().map(|one| (identity(one), one)).collect();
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
                usage.add(&workload.json, &mut unused);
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
            usage.add_references(revision.json.at(&["spec", "template"]), &mut unused);
        }
        Ok(usage)
    }

    fn add_references(&mut self, template: &Json, unused: &mut HashMap<ObjectId, &Json>) {
        for reference in references::of(template.get("spec")) {
            self.rely_on(
                (reference.kind.name().into(), reference.name.into()),
                unused,
            );
        }
    }

    fn rely_on(&mut self, identity: ObjectId, unused: &mut HashMap<ObjectId, &Json>) {
        if unused.remove(&identity).is_some() {
            self.relied_on.insert(identity);
        }
    }

    fn add(&mut self, workload: &Json, unused: &mut HashMap<ObjectId, &Json>) {
        let (template, status) = (workload.at(&["spec", "template"]), workload.get("status"));
        let blueprint = Record::read(template).and_then(|record| record.ok()?.blueprint);
        if let Some(id) = blueprint.filter(|id| is_dns_subdomain(id.name())) {
            let count = |field| status.get(field).as_i64().unwrap_or_default();
            let is_unseen =
                status.get("observedGeneration") != workload.at(&["metadata", "generation"]);
            if count("replicas") > 0 && (is_unseen || count("updatedReplicas") < count("replicas"))
            {
                self.rolling.insert(id.name().clone());
            }
            self.blueprints.insert(id);
        }
        self.add_references(template, unused);
        if let Some(service) = workload.at(&["spec", "serviceName"]).as_str() {
            self.rely_on(("Service".into(), service.into()), unused);
        }
        let mut labels = MemberIndex::new(template.at(&["metadata", "labels"]));
        let serving = unused.extract_if(|_, companion| {
            let selector = companion.at(&["spec", "selector"]).members();
            !selector.is_empty()
                && selector
                    .iter()
                    .all(|(key, value)| labels.find(key) == Some(value))
        });
        self.relied_on.extend(serving.map(|(identity, _)| identity));
    }

    pub fn has_stub_of(&self, policy_id: &PolicyId) -> bool {
        self.blueprints.contains(policy_id)
    }

    /// Whether a workload refers to the companion, or is served by it.
    pub fn relies_on(&self, companion: &Json) -> bool {
        self.is_partial
            || self.relied_on.contains(&identity(companion))
            || self.rolling.contains(policy_of(companion))
    }
}
