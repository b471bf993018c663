//! The server's facts: from the caches, or else read live.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Service;
use kube::{Api, Client};

use super::tasks::{call, code, describe};
use super::{Cluster, Fetch, namespaces, neighbours, policies, resolve};
use crate::json::Text;
use crate::k8s::names;
use crate::model::facts::{Fact, FactSource, Facts, Need, Presence, Surroundings};
use crate::policy::PolicySet;

/// The facts and policies of one decision.
pub struct LiveFacts<'a> {
    cluster: &'a Cluster,
    surroundings: Surroundings,
    /// A search for a policy that is too new for the cache adds to these.
    policies: Mutex<Arc<PolicySet>>,
}

impl Cluster {
    pub fn facts(&self) -> LiveFacts<'_> {
        let surroundings = Surroundings {
            now: Timestamp::now(),
            api_server: self
                .api_server
                .get()
                .and_then(Option::as_deref)
                .map(Text::from),
            tracks_content: self.contents.is_some(),
            notes_claims_since: Some(self.started),
            audits_images: false,
        };
        LiveFacts {
            cluster: self,
            surroundings,
            policies: self.policies.current().into(),
        }
    }

    /// Runs a decision about one namespace, with the facts that it turns out to need.
    pub async fn resolve<T>(
        &self,
        namespace: &str,
        decision: impl Fn(&PolicySet, &Facts) -> T,
    ) -> Result<T> {
        let source = self.facts();
        let all =
            super::WithImages::new(&source, self.settings.images.as_ref(), Some(&self.client));
        resolve(&all, namespace, |facts| decision(&source.policies(), facts)).await
    }
}

impl LiveFacts<'_> {
    pub fn policies(&self) -> Arc<PolicySet> {
        self.policies
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    async fn seek_policy(&self, namespace: &str, name: &str) -> Result<()> {
        let found = policies::read(self.cluster, namespace, name).await?;
        if !found.is_empty() {
            let mut set = self.policies.lock().unwrap_or_else(PoisonError::into_inner);
            *set = Arc::new(set.with_stored(found.iter().map(|(key, stored)| (key, stored))));
        }
        Ok(())
    }
}

impl Fetch for LiveFacts<'_> {
    async fn fetch(&self, namespace: &str, need: &Need) -> Result<Fact> {
        let cluster = self.cluster;
        // These names go into a URL, and come from an object that nobody has validated.
        let is_name = names::is_dns_subdomain;
        ensure!(is_name(namespace), "the namespace has no valid name");
        Ok(match (need, &cluster.contents) {
            (Need::NamespaceLabels, _) => match namespaces::read(cluster, namespace).await? {
                Some(labels) => Fact::NamespaceLabels(labels),
                None => need.unasked(namespace),
            },
            (Need::NamespaceAnnotations, _) => {
                Fact::NamespaceAnnotations(namespaces::read_annotations(cluster, namespace).await?)
            }
            (Need::Constraints, _) => {
                let labels = namespaces::read(cluster, namespace)
                    .await?
                    .unwrap_or_default();
                Fact::Constraints(
                    neighbours::read_constraints(&cluster.client, namespace, labels)
                        .await?
                        .into(),
                )
            }
            (Need::Referent(referent, name), _) => Fact::Lookup(
                neighbours::read_referent(&cluster.client, namespace, *referent, name).await?,
            ),
            (Need::Node(selector), _) => {
                let answer = neighbours::read_node_with(&cluster.client, selector).await?;
                cluster.neighbours.remember_node_with(selector, &answer);
                Fact::Lookup(answer)
            }
            (Need::Policy(name), _) if is_name(name) => {
                self.seek_policy(namespace, name).await?;
                Fact::Policy
            }
            (Need::Secret(name), _) if is_name(name) => {
                Fact::Secret(secret(cluster, namespace, name).await)
            }
            (Need::Secret(_), _) => Fact::Secret(Presence::Missing),
            (Need::Content(reference), Some(contents)) if is_name(&reference.name) => {
                Fact::Content(contents.read(cluster, namespace, reference).await?)
            }
            (Need::Policy(_) | Need::Content(_) | Need::ImageUser(_) | Need::Signature(..), _) => {
                need.unasked(namespace)
            }
        })
    }
}

async fn secret(cluster: &Cluster, namespace: &str, name: &str) -> Presence {
    let query = super::resources::core("Secret", Some(namespace));
    match query.get(&cluster.client, name).await {
        Ok(Some(_)) => Presence::Present,
        Ok(None) => Presence::Missing,
        Err(error) if code(&error) == Some(403) => Presence::Unknown,
        Err(error) => Presence::Unreadable(describe(&error.into())),
    }
}

impl FactSource for LiveFacts<'_> {
    fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        match need {
            Need::NamespaceLabels => self
                .cluster
                .namespaces
                .get(namespace)
                .map(Fact::NamespaceLabels),
            Need::Constraints => {
                let constraints = self
                    .cluster
                    .neighbours
                    .constraints(namespace, self.cluster.namespaces.get(namespace)?)?;
                Some(Fact::Constraints(constraints.into()))
            }
            Need::Node(selector) => self
                .cluster
                .neighbours
                .node_with(selector)
                .map(Fact::Lookup),
            Need::NamespaceAnnotations | Need::Policy(_) | Need::Referent(..) => None,
            Need::Secret(_) if self.cluster.keeps_companions_in(namespace) => None,
            Need::Content(_) if self.surroundings.tracks_content => None,
            Need::Secret(_) | Need::Content(_) | Need::ImageUser(_) | Need::Signature(..) => {
                Some(need.unasked(namespace))
            }
        }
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
