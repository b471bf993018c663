//! The serving certificate that replicas share in a Secret, and its authority in the webhook configurations.

mod rotation;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::{ByteString, ClusterResourceScope};
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::watch;
use tracing::{info, warn};

use super::issuing::Pair;
use super::tasks::{Backoff, call, written};
use super::{Cluster, MANAGER};
use rotation::Material;

pub struct CertificateSettings {
    /// The name of the Secret, in our own namespace.
    pub secret: String,
    /// The DNS names and IP addresses that the API server calls us by.
    pub names: Vec<String>,
    pub authority_lifetime: Duration,
    pub leaf_lifetime: Duration,
}

/// Has the server present a pair from now on.
pub type Present = Arc<dyn Fn(Pair) -> Result<()> + Send + Sync>;

/// `None` until it is known whether the object exists.
type Watched<K> = watch::Sender<Option<Option<K>>>;

trait Configuration:
    Resource<DynamicType = (), Scope = ClusterResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
    fn clients(&self) -> impl Iterator<Item = (&str, &WebhookClientConfig)>;
}

impl Configuration for MutatingWebhookConfiguration {
    fn clients(&self) -> impl Iterator<Item = (&str, &WebhookClientConfig)> {
        self.webhooks
            .iter()
            .flatten()
            .map(|webhook| (&*webhook.name, &webhook.client_config))
    }
}

impl Configuration for ValidatingWebhookConfiguration {
    fn clients(&self) -> impl Iterator<Item = (&str, &WebhookClientConfig)> {
        self.webhooks
            .iter()
            .flatten()
            .map(|webhook| (&*webhook.name, &webhook.client_config))
    }
}

#[derive(Default)]
struct Copies {
    secret: Watched<Secret>,
    mutating: Watched<MutatingWebhookConfiguration>,
    validating: Watched<ValidatingWebhookConfiguration>,
}

struct Keeper<'a> {
    cluster: &'a Cluster,
    settings: &'a CertificateSettings,
    copies: &'a Copies,
    present: Present,
    /// The last that had a leaf.
    serving: Material,
    /// What has been in the Secret and the configurations, and since when.
    published: Option<(Material, Instant)>,
}

pub(super) async fn keep(cluster: Arc<Cluster>, present: Present) -> Result<()> {
    let (Some(settings), Some(name)) = (
        &cluster.settings.certificates,
        &cluster.settings.webhook_configuration,
    ) else {
        return Ok(());
    };
    let (copies, client) = (&Copies::default(), || cluster.client.clone());
    let keeper = Keeper {
        cluster: &cluster,
        settings,
        copies,
        present,
        serving: Material::default(),
        published: None,
    };
    let secrets = keeper.secrets();
    tokio::select! {
        never = cluster.watch_one("certificate", secrets, &settings.secret, &copies.secret) => never,
        never = cluster.watch_one("mutatingwebhookconfiguration", Api::all(client()), name, &copies.mutating) => never,
        never = cluster.watch_one("validatingwebhookconfiguration", Api::all(client()), name, &copies.validating) => never,
        never = keeper.run() => never,
    }
}

impl Keeper<'_> {
    fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.cluster.client.clone(), &self.cluster.namespace)
    }

    async fn run(mut self) -> ! {
        let (mut secret, mut leading) = (
            self.copies.secret.subscribe(),
            self.cluster.leading.subscribe(),
        );
        let (mut mutating, mut validating) = (
            self.copies.mutating.subscribe(),
            self.copies.validating.subscribe(),
        );
        let mut backoff = Backoff::default();
        loop {
            if let Err(error) = self.step().await {
                backoff.after("certificates", &error).await;
                continue;
            }
            tokio::select! {
                _ = secret.changed() => {}
                _ = mutating.changed() => {}
                _ = validating.changed() => {}
                _ = leading.changed() => {}
                () = tokio::time::sleep(self.settings.settling() / 4) => {}
            }
        }
    }

    async fn step(&mut self) -> Result<()> {
        let Some(secret) = self.copies.secret.borrow().clone() else {
            return Ok(());
        };
        let secret = secret.unwrap_or_default();
        let stored = secret
            .data
            .as_ref()
            .map(Material::parse)
            .unwrap_or_default();
        if let Some(leaf) = &stored.leaf {
            let is_new = self.serving.leaf != stored.leaf;
            if is_new && let Err(error) = (self.present)(leaf.clone()) {
                warn!(
                    error = error.to_string(),
                    "cannot use the Secret's certificate"
                );
            }
            self.serving = stored.clone();
        }
        let bundle = ByteString(stored.bundle().into());
        let is_published = stored.leaf.is_some()
            && has(&self.copies.mutating, &bundle)
            && has(&self.copies.validating, &bundle);
        self.published
            .take_if(|(before, _)| !is_published || *before != stored);
        if is_published {
            self.cluster.trusted.send_replace(true);
            self.published
                .get_or_insert_with(|| (stored.clone(), Instant::now()));
        }
        // A replica that is not ready helps itself: the leader may be an older one with certificates from elsewhere.
        if !self.cluster.is_leader() && *self.cluster.trusted.borrow() {
            return Ok(());
        }
        let published = self
            .published
            .as_ref()
            .map_or(Duration::ZERO, |(_, since)| since.elapsed());
        let next = stored.next(&self.serving, published, self.settings, Timestamp::now())?;
        if next != stored {
            return self
                .store(secret, &next)
                .await
                .context("cannot write the certificate Secret");
        }
        let (mutating, validating) = (&self.copies.mutating, &self.copies.validating);
        tokio::try_join!(
            self.publish(mutating, &bundle),
            self.publish(validating, &bundle)
        )
        .context("cannot write caBundle")?;
        Ok(())
    }

    /// Replaces only the version that was read, so two replicas that both think they lead cannot make two authorities.
    async fn store(&self, mut secret: Secret, material: &Material) -> Result<()> {
        let (api, name) = (self.secrets(), &self.settings.secret);
        let params = PostParams {
            field_manager: Some(MANAGER.into()),
            ..PostParams::default()
        };
        secret
            .data
            .get_or_insert_default()
            .extend(material.to_data());
        secret
            .type_
            .get_or_insert_with(|| "kubernetes.io/tls".into());
        let outcome = match secret.metadata.name.replace(name.clone()) {
            Some(_) => call(api.replace(name, &params, &secret)).await,
            None => call(api.create(&params, &secret)).await,
        };
        if written(outcome)? {
            info!(secret = name, "wrote the certificates");
        }
        Ok(())
    }

    async fn publish<K: Configuration>(
        &self,
        copy: &Watched<K>,
        bundle: &ByteString,
    ) -> Result<()> {
        let Some(Some(stored)) = copy.borrow().clone().filter(|_| !has(copy, bundle)) else {
            return Ok(());
        };
        let webhooks: Vec<_> = stored
            .clients()
            .map(|(name, _)| json!({"name": name, "clientConfig": {"caBundle": bundle}}))
            .collect();
        let patch = json!({"metadata": {"resourceVersion": stored.resource_version()}, "webhooks": webhooks});
        let params = PatchParams {
            field_manager: Some(MANAGER.into()),
            ..PatchParams::default()
        };
        let api = Api::<K>::all(self.cluster.client.clone());
        if written(call(api.patch(&stored.name_any(), &params, &Patch::Strategic(patch))).await)? {
            info!(kind = &*K::kind(&()), "wrote caBundle");
        }
        Ok(())
    }
}

/// A configuration that does not exist, as after the break-glass step, holds nothing up.
fn has<K: Configuration>(copy: &Watched<K>, bundle: &ByteString) -> bool {
    copy.borrow().as_ref().is_some_and(|stored| {
        stored
            .iter()
            .flat_map(K::clients)
            .all(|(_, client)| client.ca_bundle.as_ref() == Some(bundle))
    })
}
