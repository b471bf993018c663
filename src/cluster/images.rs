//! Facts about images, laid over any other source, and the pull secrets that registries want for them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::Fetch;
use super::tasks::{call, code, describe};
use crate::json::Text;
use crate::k8s::names;
use crate::model::facts::{Fact, FactSource, Need, Surroundings};
use crate::model::{ImageRef, NoAnswer};
use crate::registry::{Failure, Keyring, PullSecrets, Registries, no_pull_secrets};

/// What a decision has for its other reads, once it has stopped waiting for registries.
const AFTER_LOOK_UPS: Duration = Duration::from_secs(2);

/// What the flags about registries come to.
#[derive(Clone)]
pub struct ImageSource {
    pub registries: Arc<Registries>,
    /// The namespaces whose pull secrets are read, or none listed for all. `None` if they are not read.
    pub pull_secrets: Option<Vec<String>>,
    /// How long one decision waits for all of its look-ups.
    pub budget: Duration,
}

/// One decision's source: the registries for images if there are any, and `others` for the rest.
pub struct WithImages<'a, S> {
    others: &'a S,
    images: Option<(&'a ImageSource, Instant)>,
    client: Option<&'a Client>,
}

impl<'a, S> WithImages<'a, S> {
    pub fn new(others: &'a S, images: Option<&'a ImageSource>, client: Option<&'a Client>) -> Self {
        WithImages {
            others,
            images: images.map(|images| (images, Instant::now() + images.budget)),
            client,
        }
    }

    fn pull_secrets(&self, images: &ImageSource, namespace: &str, image: &ImageRef) -> PullSecrets {
        let is_granted = (images.pull_secrets.as_ref())
            .is_some_and(|listed| listed.is_empty() || listed.iter().any(|own| own == namespace));
        match self.client.filter(|_| is_granted) {
            Some(client) => keyrings(client.clone(), namespace.into(), image.clone()).boxed(),
            None => no_pull_secrets(),
        }
    }
}

impl<S: FactSource> FactSource for WithImages<'_, S> {
    fn surroundings(&self) -> &Surroundings {
        self.others.surroundings()
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        match (self.images, need) {
            (Some((images, _)), Need::ImageUser(_) | Need::Signature(..)) => {
                images.registries.known(namespace, need)
            }
            _ => self.others.known(namespace, need),
        }
    }
}

impl<S: Fetch> Fetch for WithImages<'_, S> {
    async fn fetch(&self, namespace: &str, need: &Need) -> Result<Fact> {
        match (self.images, need) {
            (Some((images, deadline)), Need::ImageUser(image) | Need::Signature(image, _)) => {
                let secrets = self.pull_secrets(images, namespace, image);
                Ok((images.registries.fetch(namespace, need, secrets, deadline)).await)
            }
            _ => self.others.fetch(namespace, need).await,
        }
    }

    /// A slow registry must end in "unknown", and never in the decision's own timeout.
    fn patience(&self) -> Duration {
        match self.images {
            Some((images, _)) => images.budget + AFTER_LOOK_UPS,
            None => self.others.patience(),
        }
    }
}

/// A pod that names no pull secrets gets those of its service account. As for the kubelet, a bad one is passed over.
async fn keyrings(
    client: Client,
    namespace: Text,
    image: ImageRef,
) -> Result<Vec<Keyring>, Failure> {
    let mut names = image.pull_secrets;
    if names.is_empty() {
        let account = read::<ServiceAccount>(&client, &namespace, &image.service_account).await?;
        let listed = (account.and_then(|account| account.image_pull_secrets)).unwrap_or_default();
        let listed = listed.into_iter().take(ImageRef::MOST_PULL_SECRETS);
        names.extend(listed.map(|secret| Text::from(secret.name)));
    }
    let mut keyrings = Vec::new();
    for name in names {
        let secret = read::<Secret>(&client, &namespace, &name).await?;
        keyrings.extend(secret.and_then(keyring));
    }
    Ok(keyrings)
}

fn keyring(secret: Secret) -> Option<Keyring> {
    let data = secret.data?;
    match secret.type_?.as_str() {
        "kubernetes.io/dockerconfigjson" => Keyring::parse(&data.get(".dockerconfigjson")?.0).ok(),
        "kubernetes.io/dockercfg" => Keyring::parse_legacy(&data.get(".dockercfg")?.0).ok(),
        _ => None,
    }
}

/// `None` if the object is missing, or we may not read it.
async fn read<K>(client: &Client, namespace: &str, name: &str) -> Result<Option<K>, Failure>
where
    K: Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>,
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    // These names go into a URL, and come from an object that nobody has validated.
    if !names::is_dns_subdomain(namespace) || !names::is_dns_subdomain(name) {
        return Ok(None);
    }
    match call(Api::<K>::namespaced(client.clone(), namespace).get(name)).await {
        Ok(object) => Ok(Some(object)),
        Err(error) if matches!(code(&error), Some(403 | 404)) => Ok(None),
        Err(error) => {
            let cause = format!("cannot read its pull secrets: {}", describe(&error.into()));
            Err(Failure::new(NoAnswer::Unavailable, cause))
        }
    }
}
