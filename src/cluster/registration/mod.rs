//! Registering the webhooks for the kinds that the policies need.
//!
//! The chart makes both configurations, each with an entry that fails open on a first install. The leader adds an
//! entry for each kind beside it, and makes no configuration itself. So deleting the two, as an uninstall does,
//! leaves nothing behind.

mod demand;
mod entries;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::Api;
use kube::api::{GetParams, Patch, PatchParams, PostParams};
use kube::core::Request;
use tokio::sync::watch;
use tracing::{info, warn};

use super::tasks::{call, code, describe, written};
use super::{Cluster, MANAGER, discovery};
use crate::admission::Phase;
use crate::assess::Reach;
use crate::json::Json;
use crate::k8s::api_path;
use crate::model::{Kind, PolicyKey};
use crate::object;
use crate::policy::{Policy, PolicySet};
use demand::Extent;
use entries::{Entries, PROBE_LABEL};

/// The pause between passes while something is not registered, such as a kind whose CRD is yet to come.
const RETRY: Duration = Duration::from_secs(2);
const RESYNC: Duration = Duration::from_secs(60);
/// Time for the API server to load an entry that it has just stored.
const LOADING: Duration = Duration::from_millis(500);

/// What the leader's last pass found.
pub struct Registered {
    policies: Arc<PolicySet>,
    /// Why a policy is not in force, in whole or in part.
    obstacles: BTreeMap<PolicyKey, String>,
}

/// What one configuration covers after a pass.
struct Coverage {
    reach: Reach,
    /// The custom kinds that are left out, each with the reason.
    missing: BTreeMap<Kind, String>,
}

impl Cluster {
    /// Whether the registration has caught up with this version of a policy.
    pub(super) fn has_registered(&self, policy: &Policy) -> bool {
        let namespace = policy.origin.namespace.as_deref().unwrap_or_default();
        let is_in = |pass: &Registered| {
            let mut named = pass.policies.named(namespace, policy.name());
            named.any(|known| std::ptr::eq(known, policy))
        };
        self.settings.webhook_configuration.is_none()
            || self.registered.borrow().as_ref().is_some_and(is_in)
    }

    /// What keeps the API server from calling us for all that a policy names.
    pub(super) fn registration_obstacle(&self, policy: &Policy) -> Option<String> {
        let pass = self.registered.borrow();
        pass.as_ref()?.obstacles.get(&policy.origin.key()).cloned()
    }
}

/// Runs on the leader, and publishes to `Cluster::registered`.
pub async fn keep(cluster: Arc<Cluster>) -> Result<()> {
    let Some(name) = &cluster.settings.webhook_configuration else {
        return Ok(());
    };
    let mutating = watch::Sender::<Option<Option<MutatingWebhookConfiguration>>>::default();
    let validating = watch::Sender::<Option<Option<ValidatingWebhookConfiguration>>>::default();
    let passes = async {
        let (mut mutating, mut validating) = (mutating.subscribe(), validating.subscribe());
        let mut policies = cluster.policies.subscribe();
        loop {
            let current = policies.borrow_and_update().clone();
            let pause = if pass(&cluster, name, current).await {
                RESYNC
            } else {
                RETRY
            };
            tokio::select! {
                _ = policies.changed() => {}
                _ = mutating.changed() => {}
                _ = validating.changed() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    };
    let client = || cluster.client.clone();
    tokio::select! {
        never = cluster.watch_one("mutatingwebhookconfiguration", Api::all(client()), name, &mutating) => never,
        never = cluster.watch_one("validatingwebhookconfiguration", Api::all(client()), name, &validating) => never,
        never = passes => never,
    }
}

/// Returns whether all that the policies need is registered.
async fn pass(cluster: &Cluster, name: &str, policies: Arc<PolicySet>) -> bool {
    let register = async |phase| {
        let registrar = Registrar {
            cluster,
            name,
            phase,
        };
        let outcome = registrar.register(&policies).await;
        (phase, outcome.map_err(|error| describe(&error)))
    };
    let outcomes: [_; 2] = tokio::join!(register(Phase::Mutate), register(Phase::Validate)).into();
    let mut obstacles = BTreeMap::new();
    for policy in policies.iter() {
        let found = outcomes.iter().find_map(|(phase, outcome)| {
            let kinds = demand::kinds_of(policy, *phase);
            match outcome {
                _ if kinds.is_empty() => None,
                Ok(coverage) => coverage.obstacle(policy, kinds, &policies),
                Err(reason) => Some(reason.clone()),
            }
        });
        obstacles.extend(found.map(|reason| (policy.origin.key(), reason)));
    }
    let before = cluster
        .registered
        .borrow()
        .as_ref()
        .map(|before| before.obstacles.clone());
    for (key, reason) in &obstacles {
        if before.as_ref().and_then(|before| before.get(key)) != Some(reason) {
            let (policy, namespace) = (key.name.as_str(), key.namespace.as_deref());
            warn!(policy, namespace, reason, "a policy is not registered");
        }
    }
    cluster.registered.send_replace(Some(Registered {
        policies,
        obstacles,
    }));
    let is_whole = |coverage: &Coverage| coverage.missing.is_empty();
    outcomes
        .iter()
        .all(|(_, outcome)| outcome.as_ref().is_ok_and(is_whole))
}

impl Coverage {
    fn obstacle(&self, policy: &Policy, kinds: &[Kind], policies: &PolicySet) -> Option<String> {
        if let Some(namespace) = &policy.origin.namespace
            && self.reach.excludes_by_name(namespace)
        {
            return Some(format!("the webhooks leave namespace {namespace} out"));
        }
        kinds.iter().find_map(|&own| {
            let common = policies.kind(own.group(), own.name())?;
            if common != own && policy.matching.gives_template_path(own) {
                Some(format!(
                    "an earlier policy says that {} has its template at {}",
                    own.listed_name(),
                    common.template_field()
                ))
            } else {
                self.missing.get(&common).cloned()
            }
        })
    }
}

/// Keeps one of the two configurations.
struct Registrar<'a> {
    cluster: &'a Cluster,
    name: &'a str,
    phase: Phase,
}

impl Registrar<'_> {
    async fn register(&self, policies: &PolicySet) -> Result<Coverage> {
        let mut is_reached = false;
        loop {
            let configuration = self.read().await?;
            let entries = Entries::of(&configuration, self.phase).with_context(|| {
                format!(
                    "{} has no entry {}",
                    self.title(),
                    self.phase.webhook_name()
                )
            })?;
            let (demand, missing) = self.served_demand(policies, &entries).await;
            let is_proven = is_reached || entries.is_proven();
            let wanted = entries.wanted(&demand, (!is_proven).then_some(&self.cluster.namespace));
            if wanted != *entries.stored() && !self.write(&configuration, wanted).await? {
                continue;
            }
            if is_proven {
                let reach = Reach::of_entry(entries.source);
                return Ok(Coverage { reach, missing });
            }
            tokio::time::sleep(LOADING).await;
            self.probe().await?;
            is_reached = true;
        }
    }

    /// The demand for kinds that the cluster has, and why each other one is left out.
    async fn served_demand(
        &self,
        policies: &PolicySet,
        entries: &Entries<'_>,
    ) -> (BTreeMap<Kind, Extent>, BTreeMap<Kind, String>) {
        let (mut demand, mut missing) = (BTreeMap::new(), BTreeMap::new());
        for (kind, extent) in demand::of(policies, self.phase) {
            let name = kind.listed_name();
            let served = match discovery::served(&self.cluster.client, kind).await {
                Ok(served) => {
                    served.ok_or_else(|| format!("the cluster has no namespaced kind {name}"))
                }
                // A look-up that fails must not lift the rules from a kind that is registered.
                Err(error) => entries
                    .plural_of(kind)
                    .map(|plural| kind.served_as("", plural))
                    .ok_or_else(|| format!("cannot look up {name}: {}", describe(&error.into()))),
            };
            match served {
                Ok(served) => drop(demand.insert(served, extent)),
                Err(reason) => drop(missing.insert(kind, reason)),
            }
        }
        (demand, missing)
    }

    fn title(&self) -> String {
        let kind = match self.phase {
            Phase::Mutate => "MutatingWebhookConfiguration",
            Phase::Validate => "ValidatingWebhookConfiguration",
        };
        format!("{kind} {}", self.name)
    }

    fn configurations(&self) -> Request {
        Request::new(match self.phase {
            Phase::Mutate => Reach::CONFIGURATIONS,
            Phase::Validate => {
                "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
            }
        })
    }

    async fn read(&self) -> Result<Json> {
        let request = self
            .configurations()
            .get(self.name, &GetParams::default())?;
        match call(self.cluster.client.request(request)).await {
            Err(error) if code(&error) == Some(404) => {
                anyhow::bail!("{} does not exist; helm upgrade puts it back", self.title())
            }
            read => read.with_context(|| format!("cannot read {}", self.title())),
        }
    }

    /// Returns false if someone else wrote first.
    async fn write(&self, stored: &Json, entries: Json) -> Result<bool> {
        let version = stored.at(&["metadata", "resourceVersion"]);
        let patch =
            object! {"metadata" => object! {"resourceVersion" => version}, "webhooks" => entries};
        let params = PatchParams {
            field_manager: Some(MANAGER.into()),
            ..PatchParams::default()
        };
        let request = self
            .configurations()
            .patch(self.name, &params, &Patch::Merge(patch))?;
        let is_written = written(call(self.cluster.client.request::<Json>(request)).await)
            .with_context(|| format!("cannot write {}", self.title()))?;
        if is_written {
            info!(phase = self.phase.name(), "registered the webhooks");
        }
        Ok(is_written)
    }

    /// Sends a dry run through the probe's entry. Readiness alone would not show a closed port or a wrong authority.
    async fn probe(&self) -> Result<()> {
        const API_VERSION: &str = "coordination.k8s.io/v1";
        let labels = object! {PROBE_LABEL => self.phase.name()};
        let lease = object! {
            "apiVersion" => API_VERSION,
            "kind" => "Lease",
            "metadata" => object! {"generateName" => "probe-", "labels" => labels},
        };
        let params = PostParams {
            dry_run: true,
            ..PostParams::default()
        };
        let leases = api_path::collection(API_VERSION, Some(&self.cluster.namespace), "leases");
        let request = Request::new(leases).create(&params, lease.to_string().into())?;
        call(self.cluster.client.request::<Json>(request))
            .await
            .context("the API server has not reached fitout yet, so no write is reviewed")?;
        Ok(())
    }
}
