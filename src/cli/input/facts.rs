//! A command's facts: what it has read from its input or from a cluster.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use jiff::Timestamp;
use kube::Client;
use tokio::runtime::Handle;

use crate::cluster::{Fetch, ImageSource, WithImages, neighbours, resolve};
use crate::json::{Json, Text};
use crate::model::facts::{Fact, FactSource, Facts, NAMESPACE_NAME_LABEL, Need, Surroundings};
use crate::model::neighbours::{Constraints, Lookup, Referent};
use crate::object;

pub struct CommandFacts {
    pub surroundings: Surroundings,
    pub images: Option<ImageSource>,
    /// The labels and annotations of each namespace.
    namespaces: HashMap<Text, Json>,
    /// The LimitRanges and ResourceQuotas of the input, by namespace.
    constraining: HashMap<Text, Vec<Json>>,
    /// The other facts, by namespace; those of the whole cluster are under the empty name.
    learnt: Mutex<HashMap<(Text, Need), Fact>>,
    /// The cluster to ask for what is not known yet.
    pub client: Option<Client>,
    /// Decisions run on rayon's threads, which wait on this for what has to be fetched.
    runtime: Handle,
}

impl CommandFacts {
    pub fn new() -> Result<CommandFacts> {
        let surroundings = Surroundings {
            now: Timestamp::now(),
            audits_images: true,
            ..Surroundings::default()
        };
        Ok(CommandFacts {
            surroundings,
            images: None,
            client: None,
            namespaces: HashMap::new(),
            constraining: HashMap::new(),
            learnt: Mutex::default(),
            runtime: crate::cli::runtime()?.clone(),
        })
    }

    pub fn add_namespace(&mut self, metadata: &Json) {
        let (name, mut labels) = (metadata.name(), metadata.get("labels").clone());
        labels.set(NAMESPACE_NAME_LABEL, name);
        let kept = object! {"labels" => labels, "annotations" => metadata.get("annotations")};
        self.namespaces.insert(name.into(), kept);
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.contains_key(name)
    }

    /// Takes what a document of the input says, if it is of a kind that bears on pods.
    pub fn learn_from(&mut self, namespace: &str, document: &Json) {
        let (kind, metadata) = (document.get("kind").text(), document.get("metadata"));
        if [Constraints::LIMIT_RANGE, Constraints::QUOTA].contains(&kind) {
            self.constraining
                .entry(namespace.into())
                .or_default()
                .push(document.clone());
        } else if let Some(referent) = Referent::ALL
            .into_iter()
            .find(|referent| referent.kind() == kind)
        {
            let need = Need::Referent(referent, metadata.name().into());
            self.learn(
                namespace,
                &need,
                Fact::Lookup(Lookup::Found(document.clone())),
            );
        }
    }

    fn learnt(&self) -> MutexGuard<'_, HashMap<(Text, Need), Fact>> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn learn(&self, namespace: &str, need: &Need, fact: Fact) {
        self.learnt().insert(key(namespace, need), fact);
    }

    fn labels(&self, namespace: &str) -> Json {
        self.of_namespace(namespace, "labels").unwrap_or_default()
    }

    /// `None` if the namespace is not known.
    fn of_namespace(&self, namespace: &str, field: &str) -> Option<Json> {
        Some(self.namespaces.get(namespace)?.get(field).clone())
    }

    /// Runs a decision about one namespace, and blocks while its facts are fetched.
    pub fn resolve<T>(&self, namespace: &str, decision: impl Fn(&Facts) -> T) -> Result<T> {
        let all = WithImages::new(self, self.images.as_ref(), self.client.as_ref());
        tokio::task::block_in_place(|| self.runtime.block_on(resolve(&all, namespace, decision)))
    }
}

impl FactSource for CommandFacts {
    fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        match need {
            Need::NamespaceLabels => self
                .of_namespace(namespace, "labels")
                .map(Fact::NamespaceLabels),
            Need::NamespaceAnnotations => self
                .of_namespace(namespace, "annotations")
                .map(Fact::NamespaceAnnotations),
            Need::Constraints if self.client.is_none() => {
                let mut constraints = Constraints {
                    labels: self.labels(namespace),
                    ..Constraints::default()
                };
                self.constraining
                    .get(namespace)
                    .into_iter()
                    .flatten()
                    .for_each(|document| constraints.add(document));
                Some(Fact::Constraints(constraints.into()))
            }
            // A user may read Secrets that the webhook may not, and would be shown defaults that no rollout brings.
            Need::Referent(Referent::Secret, _) if self.client.is_some() => {
                Some(need.unasked(namespace))
            }
            Need::Constraints | Need::Referent(..) | Need::Node(_) => {
                let learnt = self.learnt().get(&key(namespace, need)).cloned();
                learnt.or_else(|| self.client.is_none().then(|| need.unasked(namespace)))
            }
            Need::Policy(_)
            | Need::Secret(_)
            | Need::Content(_)
            | Need::ImageUser(_)
            | Need::Signature(..) => Some(need.unasked(namespace)),
        }
    }
}

impl Fetch for CommandFacts {
    async fn fetch(&self, namespace: &str, need: &Need) -> Result<Fact> {
        let fact = match (need, &self.client) {
            (Need::NamespaceLabels, _) => {
                bail!("a policy selects by namespace labels, and the namespace could not be read")
            }
            (Need::NamespaceAnnotations, _) => {
                bail!("a policy reads its annotations, which are not known")
            }
            (Need::Constraints, Some(client)) => Fact::Constraints(
                neighbours::read_constraints(client, namespace, self.labels(namespace))
                    .await?
                    .into(),
            ),
            (Need::Referent(referent, name), Some(client)) => {
                Fact::Lookup(neighbours::read_referent(client, namespace, *referent, name).await?)
            }
            (Need::Node(selector), Some(client)) => {
                Fact::Lookup(neighbours::read_node_with(client, selector).await?)
            }
            _ => need.unasked(namespace),
        };
        self.learn(namespace, need, fact.clone());
        Ok(fact)
    }
}

fn key(namespace: &str, need: &Need) -> (Text, Need) {
    let is_cluster_wide = match need {
        Need::Referent(referent, _) => !referent.is_namespaced(),
        _ => matches!(need, Need::Node(_)),
    };
    (
        if is_cluster_wide {
            Text::default()
        } else {
            namespace.into()
        },
        need.clone(),
    )
}
