//! Choosing the one replica that writes. Expiry is judged by our own clock alone, so skew between nodes is harmless.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use kube::api::PostParams;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::Cluster;
use super::tasks::{Backoff, call, written};

/// Others take a Lease that has not changed for this long.
const DURATION: Duration = Duration::from_secs(15);
/// A leader that has not renewed for this long stops writing, well before they do.
const RENEW_WITHIN: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

struct Contender {
    api: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease's resource version, and since when we have seen it.
    seen: (Option<String>, Instant),
}

pub async fn hold(cluster: Arc<Cluster>, resign: CancellationToken) {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "fitout".into());
    let mut candidate = Contender {
        api: Api::namespaced(cluster.client.clone(), &cluster.namespace),
        name: cluster.settings.lease.clone(),
        identity: format!("{host}_{:x}", Timestamp::now().as_nanosecond()),
        seen: (None, Instant::now()),
    };
    resign
        .run_until_cancelled(candidate.campaign(&cluster))
        .await;
    cluster.set_leading(false);
    let _it_will_expire = candidate.release().await;
}

impl Cluster {
    fn set_leading(&self, leads: bool) {
        if self
            .leading
            .send_if_modified(|before| std::mem::replace(before, leads) != leads)
        {
            self.census.send_replace(None);
            info!(
                "{}",
                if leads {
                    "leading"
                } else {
                    "no longer leading"
                }
            );
        }
    }
}

impl Contender {
    async fn campaign(&mut self, cluster: &Cluster) {
        let mut deadline = Instant::now();
        loop {
            tokio::select! {
                (leads, asked) = self.next_answer() => {
                    deadline = asked + RENEW_WITHIN;
                    cluster.set_leading(leads);
                    sleep(RETRY).await;
                }
                () = sleep_until(deadline), if cluster.is_leader() => cluster.set_leading(false),
            }
        }
    }

    async fn next_answer(&mut self) -> (bool, Instant) {
        let mut backoff = Backoff::default();
        loop {
            let asked = Instant::now();
            match self.claim().await {
                Ok(leads) => return (leads, asked),
                Err(error) => backoff.after("lease", &error).await,
            }
        }
    }

    async fn claim(&mut self) -> Result<bool> {
        let mut lease = call(self.api.get_opt(&self.name))
            .await?
            .unwrap_or_default();
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let (spec, now) = (
            lease.spec.get_or_insert_default(),
            MicroTime(Timestamp::now()),
        );
        let holder = spec.holder_identity.as_deref().unwrap_or_default();
        if holder != self.identity {
            if !holder.is_empty() && self.seen.1.elapsed() < DURATION {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
        let params = PostParams::default();
        Ok(written(
            match lease.metadata.name.replace(self.name.clone()) {
                Some(_) => call(self.api.replace(&self.name, &params, &lease)).await,
                None => call(self.api.create(&params, &lease)).await,
            },
        )?)
    }

    async fn release(&self) -> Result<()> {
        let mut lease = call(self.api.get(&self.name)).await?;
        if lease
            .spec
            .get_or_insert_default()
            .holder_identity
            .take()
            .as_ref()
            == Some(&self.identity)
        {
            call(self.api.replace(&self.name, &PostParams::default(), &lease)).await?;
        }
        Ok(())
    }
}
