//! A decision's facts: from the caches, or else read live.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, Service};
use kube::{Api, Client};
use tokio::time::{Instant, timeout_at};

use super::tasks::{call, code, describe};
use super::{Cluster, namespaces, policies};
use crate::json::{Json, Text};
use crate::k8s::names;
use crate::k8s::references::Reference;
use crate::model::facts::{Facts, Need, Offline, Presence};
use crate::policy::PolicySet;

/// For all the live reads of one decision. The chart gives a webhook call 5 seconds.
const READS: Duration = Duration::from_secs(4);

enum Fact {
    Labels(Option<Json>),
    PolicySought,
    Secret(Presence),
    Content(Option<Text>),
}

struct Known<'a> {
    cluster: &'a Cluster,
    policies: Arc<PolicySet>,
    now: Timestamp,
    read: HashMap<Need, Fact>,
}

impl Cluster {
    /// Runs a decision about one namespace, again after reading each fact that it turns out to need.
    pub async fn decide<T>(
        &self,
        namespace: &str,
        decision: impl Fn(&PolicySet, &dyn Facts) -> Result<T, Need>,
    ) -> Result<T, String> {
        let policies = self.policies.current();
        let mut known = Known {
            cluster: self,
            policies,
            now: Timestamp::now(),
            read: HashMap::new(),
        };
        let mut deadline = None;
        loop {
            let need = match decision(&known.policies, &known) {
                Ok(decided) => return Ok(decided),
                Err(need) => need,
            };
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + READS);
            let fact = Box::pin(timeout_at(deadline, known.fetch(namespace, &need))).await;
            let fact = fact
                .context("the API server did not answer in time")
                .flatten();
            let fact = fact.map_err(|error| {
                format!(
                    "cannot read {}: {}",
                    name(namespace, &need),
                    describe(&error)
                )
            })?;
            known.read.insert(need, fact);
        }
    }
}

fn name(namespace: &str, need: &Need) -> String {
    match need {
        Need::NamespaceLabels => format!("namespace {namespace}"),
        Need::Policy(name) => format!("policy {name}"),
        Need::Secret(name) => format!("Secret {name}"),
        Need::Content(reference) => format!("{} {}", reference.kind.name(), reference.name),
    }
}

impl Known<'_> {
    async fn fetch(&mut self, namespace: &str, need: &Need) -> Result<Fact> {
        let cluster = self.cluster;
        // These names go into a URL, and come from an object that nobody has validated.
        let is_name = |name: &str| names::require_object_name(name, "").is_ok();
        ensure!(is_name(namespace), "the namespace has no valid name");
        ensure!(!self.read.contains_key(need), "it was asked for twice");
        Ok(match need {
            Need::NamespaceLabels => Fact::Labels(namespaces::read(cluster, namespace).await?),
            Need::Policy(name) => {
                let found = if is_name(name) {
                    policies::read(cluster, namespace, name).await?
                } else {
                    Vec::new()
                };
                if !found.is_empty() {
                    self.policies =
                        Arc::new(PolicySet::new(self.policies.iter().cloned().chain(found)));
                }
                Fact::PolicySought
            }
            Need::Secret(name) if is_name(name) => {
                Fact::Secret(secret(cluster, namespace, name).await)
            }
            Need::Secret(_) => Fact::Secret(Presence::Missing),
            Need::Content(reference) => Fact::Content(match &cluster.contents {
                Some(contents) if is_name(&reference.name) => {
                    contents.read(cluster, namespace, reference).await?
                }
                _ => None,
            }),
        })
    }
}

async fn secret(cluster: &Cluster, namespace: &str, name: &str) -> Presence {
    match call(Api::<Secret>::namespaced(cluster.client.clone(), namespace).get_metadata_opt(name))
        .await
    {
        Ok(Some(_)) => Presence::Present,
        Ok(None) => Presence::Missing,
        Err(error) if code(&error) == Some(403) => Presence::Unknown,
        Err(error) => Presence::Unreadable(describe(&error.into())),
    }
}

impl Facts for Known<'_> {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn namespace_labels(&self, namespace: &str) -> Result<Json, Need> {
        match self.read.get(&Need::NamespaceLabels) {
            Some(Fact::Labels(Some(labels))) => Ok(labels.clone()),
            Some(_) => Offline(self.now).namespace_labels(namespace),
            None => self
                .cluster
                .namespaces
                .get(namespace)
                .ok_or(Need::NamespaceLabels),
        }
    }

    fn confirm_no_policy(&self, _namespace: &str, name: &str) -> Result<(), Need> {
        let need = Need::Policy(name.into());
        if self.read.contains_key(&need) {
            Ok(())
        } else {
            Err(need)
        }
    }

    fn secret(&self, namespace: &str, name: &str) -> Result<Presence, Need> {
        let need = Need::Secret(name.into());
        match self.read.get(&need) {
            Some(Fact::Secret(presence)) => Ok(presence.clone()),
            _ if self.cluster.keeps_companions_in(namespace) => Err(need),
            _ => Ok(Presence::Unknown),
        }
    }

    fn tracks_content(&self) -> bool {
        self.cluster.contents.is_some()
    }

    fn content_digest(
        &self,
        _namespace: &str,
        reference: &Reference,
    ) -> Result<Option<Text>, Need> {
        let read = (!self.read.is_empty())
            .then(|| self.read.get(&Need::Content(reference.clone())))
            .flatten();
        match (read, &self.cluster.contents) {
            (Some(Fact::Content(digest)), _) => Ok(digest.clone()),
            (_, Some(_)) => Err(Need::Content(reference.clone())),
            (_, None) => Ok(None),
        }
    }

    fn api_server(&self) -> Option<&str> {
        self.cluster.api_server.get()?.as_deref()
    }
}

/// The address of the `kubernetes` Service or, if we may not read it, the one that our own pod was given.
pub async fn api_server_address(client: &Client) -> Result<Option<String>> {
    match call(Api::<Service>::namespaced(client.clone(), "default").get("kubernetes")).await {
        Ok(service) => Ok(service.spec.and_then(|spec| spec.cluster_ip)),
        Err(error) if matches!(code(&error), Some(403 | 404)) => {
            Ok(std::env::var("KUBERNETES_SERVICE_HOST").ok())
        }
        Err(error) => Err(error.into()),
    }
}
