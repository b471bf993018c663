//! The secret that keys config digests, so that a reader of workloads cannot test guesses at a password.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use tokio::sync::watch;

use crate::cluster::tasks::{call, written};
use crate::cluster::{Cluster, MANAGER};
use crate::json::Text;

const SECRET: &str = "fitout-digest-key";
const FIELD: &str = "key";
const KEY_BYTES: usize = 32;

#[derive(Clone)]
pub(super) struct Key {
    bytes: Vec<u8>,
    hmac: hmac::Key,
    /// Starts every digest, so that one made under another key is not taken for a change of content.
    pub(super) id: Text,
}

impl Key {
    pub(super) fn new(bytes: &[u8]) -> Key {
        let hmac = hmac::Key::new(hmac::HMAC_SHA256, bytes);
        let id = hex(&hmac::sign(&hmac, b"id").as_ref()[..2]).into();
        Key {
            bytes: bytes.to_vec(),
            hmac,
            id,
        }
    }

    /// Each part is framed by its length, so bytes cannot move from one to the next unnoticed.
    pub(super) fn sign<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 8] {
        let mut context = hmac::Context::with_key(&self.hmac);
        for part in parts {
            context.update(&(part.len() as u64).to_le_bytes());
            context.update(part);
        }
        let tag = context.sign();
        std::array::from_fn(|index| tag.as_ref()[index])
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Runs on every replica. The stored key counts; if it is deleted, whoever still knows it puts it back.
pub async fn track(cluster: Arc<Cluster>) -> Result<()> {
    let current = &cluster.contents.as_ref().context("restarts are off")?.key;
    let api = Api::<Secret>::namespaced(cluster.client.clone(), &cluster.namespace);
    let (copy, mut stored) = watch::channel(None::<Option<Secret>>);
    let follow = async {
        loop {
            stored.changed().await?;
            let secret = stored.borrow_and_update().clone().flatten();
            if let Some(secret) = secret {
                let bytes = secret
                    .data
                    .and_then(|mut data| data.remove(FIELD))
                    .filter(|key| key.0.len() >= KEY_BYTES);
                let ByteString(bytes) = bytes.with_context(|| {
                    format!("Secret {SECRET} needs {KEY_BYTES} bytes or more under {FIELD:?}; delete it to have one made")
                })?;
                if current
                    .borrow()
                    .as_ref()
                    .is_none_or(|key| key.bytes != bytes)
                {
                    current.send_replace(Some(Key::new(&bytes)));
                }
            } else {
                let known = current.borrow().as_ref().map(|key| key.bytes.clone());
                create(&api, known.map_or_else(random, Ok)?).await?;
            }
        }
    };
    tokio::select! {
        outcome = follow => outcome,
        never = cluster.watch_one("digest key", api.clone(), SECRET, &copy) => never,
    }
}

fn random() -> Result<Vec<u8>> {
    let mut bytes = vec![0; KEY_BYTES];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| anyhow!("the system gives no random bytes"))?;
    Ok(bytes)
}

async fn create(api: &Api<Secret>, key: Vec<u8>) -> Result<()> {
    let secret = Secret {
        metadata: ObjectMeta {
            name: Some(SECRET.into()),
            ..ObjectMeta::default()
        },
        immutable: Some(true),
        data: Some([(FIELD.into(), ByteString(key))].into()),
        ..Secret::default()
    };
    let params = PostParams {
        field_manager: Some(MANAGER.into()),
        ..PostParams::default()
    };
    written(call(api.create(&params, &secret)).await)
        .with_context(|| format!("creating Secret {SECRET}"))?;
    Ok(())
}
