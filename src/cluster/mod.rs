//! What fitout reads from and writes to a cluster. Every replica reads; the one that holds the Lease writes.

mod census;
pub mod certificates;
mod claims;
mod companions;
pub mod crds;
mod discovery;
mod facts;
mod gates;
mod images;
pub mod issuing;
mod lease;
mod live_policies;
mod namespaces;
pub mod neighbours;
mod policies;
mod reading;
mod registration;
mod resolver;
mod resources;
mod restarts;
mod rights;
mod tasks;
mod watches;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use jiff::Timestamp;
use kube::Client;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::model::PolicyKey;
pub use discovery::served;
pub use facts::api_server_address;
pub use gates::NamespaceGates;
pub use images::{ImageSource, WithImages};
pub use live_policies::LivePolicies;
pub use policies::dry_run;
pub use policies::status::TRACKS_CONFIG;
pub use reading::{ApiObject, Pager, Query};
pub use resolver::{Fetch, resolve};

/// Our name as a field manager.
pub const MANAGER: &str = "fitout";

pub struct ClusterSettings {
    /// The name of the Lease, in our own namespace.
    pub lease: String,
    /// The name of both our mutating and our validating configuration.
    pub webhook_configuration: Option<String>,
    /// `None` if the serving certificate comes from files.
    pub certificates: Option<certificates::CertificateSettings>,
    /// The namespaces in which companions are kept, or none listed for all. `None` if they are off.
    pub companions: Option<Vec<String>>,
    pub restart_on_change: bool,
    /// `None` without `--registries`.
    pub images: Option<ImageSource>,
}

/// How many workloads are waiting for one policy's defaults, and how many break its rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: u32,
    pub violating: u32,
}

/// A policy that is not listed has none of either.
pub type Census = HashMap<PolicyKey, Counts>;

pub struct Cluster {
    pub client: Client,
    /// The namespace that fitout runs in.
    pub namespace: String,
    pub settings: ClusterSettings,
    pub policies: LivePolicies,
    /// `None` until this replica leads and has counted. It flows into each policy's status and the metrics.
    pub census: watch::Sender<Option<Census>>,
    /// `Some` with `--restart-on-change`.
    contents: Option<restarts::Contents>,
    /// `None` until this replica leads and has looked at the webhook configurations.
    registered: watch::Sender<Option<registration::Registered>>,
    stored_policies: policies::Store,
    namespaces: namespaces::NamespaceLabels,
    neighbours: neighbours::NeighbourCache,
    started: Timestamp,
    missing_rights: watch::Sender<Vec<rights::Right>>,
    api_server: OnceLock<Option<String>>,
    watches: watch::Sender<watches::Watches>,
    leading: watch::Sender<bool>,
    /// Whether the API server has been given the authority of the certificate that we present.
    trusted: watch::Sender<bool>,
    synced: CancellationToken,
}

impl Cluster {
    /// Finds the cluster by the usual kubeconfig or service account. Nothing is asked of it yet.
    pub async fn new(settings: ClusterSettings, policies: LivePolicies) -> Result<Arc<Cluster>> {
        let config = kube::Config::infer()
            .await
            .context("--cluster: no kubeconfig or service account")?;
        Ok(Arc::new(Cluster {
            namespace: config.default_namespace.clone(),
            client: Client::try_from(config).context("--cluster")?,
            stored_policies: policies::Store::new(&policies),
            policies,
            census: watch::Sender::default(),
            contents: settings.restart_on_change.then(restarts::Contents::default),
            registered: watch::Sender::default(),
            namespaces: namespaces::NamespaceLabels::default(),
            neighbours: neighbours::NeighbourCache::default(),
            started: Timestamp::now(),
            missing_rights: watch::Sender::default(),
            api_server: OnceLock::new(),
            watches: watch::Sender::default(),
            leading: watch::Sender::new(false),
            trusted: watch::Sender::new(settings.certificates.is_none()),
            synced: CancellationToken::new(),
            settings,
        }))
    }

    /// Starts every task. The returned one ends after `resign`, once the Lease is free for another replica.
    pub fn start(
        self: &Arc<Self>,
        present: certificates::Present,
        resign: CancellationToken,
    ) -> tokio::task::JoinHandle<()> {
        self.spawn("policies", policies::follow);
        self.spawn("dry runs", policies::vetting::run);
        self.spawn("evicted policies", policies::vetting::readmit);
        self.spawn("namespaces", namespaces::follow);
        self.spawn("constraints", neighbours::follow);
        self.spawn("first sync", Cluster::await_first_sync);
        self.spawn("certificates", move |cluster| {
            certificates::keep(cluster, present.clone())
        });
        self.spawn_as_leader("registration", registration::keep);
        self.spawn_as_leader("status", policies::status::write);
        self.spawn_as_leader("census", census::run);
        self.spawn_as_leader("claims", claims::run);
        self.spawn_as_leader("rights", rights::check);
        if self.settings.companions.is_some() {
            self.spawn_as_leader("companions", companions::run);
        }
        if self.contents.is_some() {
            self.spawn("contents", restarts::track);
            self.spawn_as_leader("restarts", restarts::run);
        }
        tokio::spawn(lease::hold(self.clone(), resign))
    }

    async fn await_first_sync(self: Arc<Self>) -> Result<()> {
        let address = facts::api_server_address(&self.client).await?;
        self.api_server.get_or_init(|| address);
        let needed = [
            policies::CLUSTER_PLURAL,
            policies::NAMESPACED_PLURAL,
            namespaces::PLURAL,
        ];
        self.watches
            .subscribe()
            .wait_for(|all| {
                needed
                    .iter()
                    .all(|one| all.by_name().get(one) == Some(&true))
            })
            .await?;
        self.await_verdicts().await;
        self.synced.cancel();
        tracing::info!(policies = self.policies.current().len(), "read the cluster");
        Ok(())
    }

    /// Whether the policies and namespaces have been read once. Losing the API server later does not undo it.
    pub fn is_synced(&self) -> bool {
        self.synced.is_cancelled()
    }

    /// What keeps this replica from being ready.
    pub fn waiting_for(&self) -> Option<&'static str> {
        if !self.is_synced() {
            Some("the cluster's policies and namespaces")
        } else if !*self.trusted.borrow() {
            Some("a certificate that the webhook configurations trust")
        } else if self
            .contents
            .as_ref()
            .is_some_and(|contents| !contents.is_ready())
        {
            Some("the key of config digests")
        } else {
            None
        }
    }

    /// `None` without `--restart-on-change`.
    pub fn queued_restarts(&self) -> Option<usize> {
        self.contents.as_ref().map(restarts::Contents::queued)
    }

    pub fn is_leader(&self) -> bool {
        *self.leading.borrow()
    }

    /// Whether each watch is up to date.
    pub fn watches(&self) -> BTreeMap<&'static str, bool> {
        self.watches.borrow().by_name()
    }

    pub fn keeps_companions_in(&self, namespace: &str) -> bool {
        let listed = self.settings.companions.as_ref();
        listed
            .is_some_and(|listed| listed.is_empty() || listed.iter().any(|name| name == namespace))
    }
}
