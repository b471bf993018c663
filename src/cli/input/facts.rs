//! A command's facts: what it has read from its input or from a cluster.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use tokio::runtime::Handle;

use crate::cluster::{Fetch, ImageSource, WithImages, resolve};
use crate::json::{Json, Text};
use crate::model::facts::{Fact, FactSource, Facts, NAMESPACE_NAME_LABEL, Need, Surroundings};

pub struct CommandFacts {
    pub surroundings: Surroundings,
    pub images: Option<ImageSource>,
    /// The cluster that has the pull secrets.
    pub client: Option<kube::Client>,
    namespace_labels: HashMap<Text, Json>,
    /// Decisions run on rayon's threads, which wait on this for what has to be fetched.
    runtime: Handle,
}

impl CommandFacts {
    pub fn new() -> Result<CommandFacts> {
        let surroundings = Surroundings {
            now: Timestamp::now(),
            ..Surroundings::default()
        };
        Ok(CommandFacts {
            surroundings,
            images: None,
            client: None,
            namespace_labels: HashMap::new(),
            runtime: crate::cli::runtime()?.clone(),
        })
    }

    pub fn add_namespace(&mut self, name: &str, mut labels: Json) {
        labels.set(NAMESPACE_NAME_LABEL, name);
        self.namespace_labels.insert(name.into(), labels);
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespace_labels.contains_key(name)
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
                .namespace_labels
                .get(namespace)
                .cloned()
                .map(Fact::NamespaceLabels),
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
        ensure!(
            *need != Need::NamespaceLabels,
            "a policy selects by namespace labels, and the namespace could not be read"
        );
        Ok(need.unasked(namespace))
    }
}
