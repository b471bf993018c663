//! One pass over a namespace: creates and repairs what its blueprints need, and deletes what nothing needs.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use tracing::warn;

use super::events::{Events, Happening};
use super::objects::{ObjectId, Objects, Written, identity, policy_of};
use super::usage::Usage;
use crate::blueprints::companion::Companion;
use crate::cluster::Cluster;
use crate::cluster::tasks::{code, describe};
use crate::json::Json;
use crate::model::Origin;
use crate::policy::{Policy, PolicySet};

/// How long a namespace goes without a pass, in case a change went unseen.
const RESYNC: Duration = Duration::from_mins(5);
const RETRY: Duration = Duration::from_secs(10);

pub struct Pass<'a> {
    pub objects: Objects<'a>,
    /// The time until the next pass.
    pub again: Duration,
    reports: Vec<Happening>,
}

/// Returns when to come back; `None` if the namespace has nothing to keep.
pub async fn run(cluster: &Cluster, namespace: &str, events: &Events) -> Option<Duration> {
    let mut pass = Pass {
        objects: Objects::new(&cluster.client, namespace),
        again: RESYNC,
        reports: Vec::new(),
    };
    let outcome = pass.keep_all(cluster, namespace).await;
    events.publish(namespace, pass.reports).await;
    match outcome {
        Ok(is_needed) => is_needed.then_some(pass.again),
        Err(error) => {
            warn!(
                namespace,
                error = describe(&error),
                "cannot keep companions, and will try again"
            );
            Some(RETRY)
        }
    }
}

fn blueprints<'p>(policies: &'p PolicySet, namespace: &str) -> Vec<&'p Policy> {
    let all = policies.iter().map(|policy| &**policy);
    all.filter(|policy| policy.blueprint.is_some() && policy.reaches(namespace))
        .collect()
}

impl Pass<'_> {
    async fn keep_all(&mut self, cluster: &Cluster, namespace: &str) -> Result<bool> {
        let ours = self.objects.list_ours().await?;
        let policies = cluster.policies.current();
        let blueprints = blueprints(&policies, namespace);
        if ours.is_empty() && blueprints.is_empty() {
            return Ok(false);
        }
        let usage = Usage::read(&self.objects, &ours).await?;
        let is_active = |policy: &&&Policy| {
            policy.is_enforced()
                && (policy.origin.namespace.is_some() || usage.has_stub_of(&policy.id))
        };
        let active: Vec<_> = blueprints.iter().filter(is_active).copied().collect();

        // A policy in Warn mode withdraws nothing, and neither does one that cannot be read.
        let warning = blueprints
            .iter()
            .filter(|policy| !policy.is_enforced())
            .map(|policy| policy.origin.name.clone());
        let invalid = cluster.invalid_policies().into_iter();
        let invalid = invalid.filter(|key| key.reaches(namespace));
        let invalid = invalid
            .map(|key| key.name)
            .filter(|name| active.iter().all(|policy| policy.name() != name));
        let frozen: Vec<_> = warning.chain(invalid).collect();
        let is_held = |object: &Json| {
            usage.relies_on(object) || frozen.iter().any(|name| name == policy_of(object))
        };

        let mut wanted: BTreeMap<ObjectId, Vec<(&Policy, Companion)>> = BTreeMap::new();
        for policy in active {
            for companion in policy
                .blueprint
                .iter()
                .flat_map(|blueprint| blueprint.companions(namespace))
            {
                let (kind, name) = companion.identity();
                wanted
                    .entry((kind.into(), name.into()))
                    .or_default()
                    .push((policy, companion));
            }
        }
        let by_identity: BTreeMap<_, _> = ours.iter().map(|one| (identity(one), one)).collect();
        for (wanted_identity, claimants) in &wanted {
            let existing = by_identity.get(wanted_identity);
            self.objects.forget();
            self.settle(
                wanted_identity,
                claimants,
                existing.map(|object| (policy_of(object), is_held(object))),
            )
            .await;
        }

        let is_needed = |object: &Json| wanted.contains_key(&identity(object)) || is_held(object);
        // No pod mounts a CA, which stays as long as its policy has a certificate.
        let is_secret = |object: &Json| object.get("kind").text() == "Secret";
        let claims = wanted.values().flatten();
        let certified =
            claims.filter(|(_, companion)| matches!(companion, Companion::Certificate(_)));
        let needed_secrets = ours.iter().filter(|one| is_secret(one) && is_needed(one));
        let certified: HashSet<&str> = certified
            .map(|(policy, _)| policy.name())
            .chain(needed_secrets.map(policy_of))
            .collect();
        for object in ours
            .iter()
            .filter(|object| object.at(&["metadata", "deletionTimestamp"]).is_null())
        {
            if !(is_needed(object) || is_secret(object) && certified.contains(policy_of(object))) {
                self.delete(object, &policies, namespace).await;
            }
        }
        Ok(!ours.is_empty() || !wanted.is_empty())
    }

    /// Keeps one companion for the policy that has it already, or else for the first that wants it.
    /// `existing` is the name of the former, and whether something holds the companion in place.
    async fn settle(
        &mut self,
        identity: &ObjectId,
        claimants: &[(&Policy, Companion)],
        existing: Option<(&str, bool)>,
    ) {
        let incumbent = existing
            .and_then(|(owner, _)| claimants.iter().find(|(policy, _)| policy.name() == owner));
        // A Service stays with the pods that it serves, even once their policy is gone.
        let is_anothers =
            |(owner, is_held): &(&str, bool)| incumbent.is_none() && *is_held && !owner.is_empty();
        let former = existing
            .filter(is_anothers)
            .filter(|_| identity.0 == "Service")
            .map(|(owner, _)| owner);
        let winner = incumbent.or(claimants.first()).filter(|_| former.is_none());
        for (policy, _) in claimants
            .iter()
            .filter(|(_, own)| winner.is_none_or(|(_, kept)| kept != own))
        {
            let owner = winner
                .map(|(policy, _)| policy.name())
                .or(former)
                .unwrap_or_default();
            self.problem(
                Some(&policy.origin),
                identity,
                "Conflict",
                format!("belongs to policy {owner}"),
            );
        }
        let Some((policy, companion)) = winner else {
            return;
        };
        let outcome = match companion {
            Companion::Manifest(manifest) => self.ensure(&policy.origin, manifest).await,
            Companion::Certificate(certificate) => {
                self.keep_certificate(&policy.origin, certificate).await
            }
        };
        if let Err(error) = outcome {
            self.failed(Some(&policy.origin), identity, &error);
        }
    }

    pub async fn ensure(&mut self, policy: &Origin, manifest: &Json) -> Result<()> {
        let identity = identity(manifest);
        let created = if identity.0 == "Service" {
            "SvcCreated"
        } else {
            "Created"
        };
        match self.objects.ensure(&policy.name, manifest).await? {
            Written::None => {}
            Written::Created => self.report(Some(policy), &identity, created, "was created".into()),
            Written::Updated => {
                self.report(Some(policy), &identity, "Updated", "was updated".into())
            }
            Written::Foreign => self.foreign(policy, &identity),
        }
        Ok(())
    }

    async fn delete(&mut self, object: &Json, policies: &PolicySet, namespace: &str) {
        let policy = policies
            .named(namespace, policy_of(object))
            .last()
            .map(|policy| &policy.origin);
        match self.objects.delete(object).await {
            Ok(true) => self.report(
                policy,
                &identity(object),
                "Deleted",
                "was deleted, since nothing needs it".into(),
            ),
            Ok(false) => {}
            Err(error) => self.failed(policy, &identity(object), &error),
        }
    }

    fn report(
        &mut self,
        policy: Option<&Origin>,
        companion: &ObjectId,
        reason: &'static str,
        note: String,
    ) {
        self.reports.push(Happening {
            policy: policy.cloned(),
            companion: companion.clone(),
            reason,
            note,
            is_problem: false,
        });
    }

    pub fn problem(
        &mut self,
        policy: Option<&Origin>,
        companion: &ObjectId,
        reason: &'static str,
        note: String,
    ) {
        self.again = self.again.min(RETRY);
        self.reports.push(Happening {
            policy: policy.cloned(),
            companion: companion.clone(),
            reason,
            note,
            is_problem: true,
        });
    }

    pub fn foreign(&mut self, policy: &Origin, companion: &ObjectId) {
        self.problem(
            Some(policy),
            companion,
            "NotOurs",
            "was not created by fitout, and is left as it is".into(),
        );
    }

    fn failed(&mut self, policy: Option<&Origin>, companion: &ObjectId, error: &anyhow::Error) {
        // Somebody wrote it since we read it.
        if error.downcast_ref().and_then(code) == Some(409) {
            self.again = Duration::ZERO;
        } else {
            self.problem(
                policy,
                companion,
                "Failed",
                format!("cannot be kept: {}", describe(error)),
            );
        }
    }
}
