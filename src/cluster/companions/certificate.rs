//! A blueprint's serving certificate, from a CA of its own. Each Secret is replaced in place, never deleted first.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use super::objects::{ObjectId, is_ours};
use super::pass::Pass;
use crate::blueprints::companion;
use crate::builders::certificates::Keys;
use crate::cluster::issuing::{Certificate, Pair};
use crate::json::Json;
use crate::model::Origin;
use crate::object;

const LIFETIME: Duration = Duration::from_hours(365 * 24);
const AUTHORITY_LIFETIME: Duration = Duration::from_hours(10 * 365 * 24);

fn secret_identity(name: &str) -> ObjectId {
    ("Secret".into(), name.into())
}

/// `authorities` is for clients.
fn secret(name: &str, chain: &str, key: &str, authorities: Option<&str>) -> Json {
    let (keys, encoded) = (Keys::of("Opaque"), |text: &str| {
        BASE64_STANDARD.encode(text)
    });
    let data = object! {keys.certificate => encoded(chain), keys.key => encoded(key), "ca.crt" => authorities.map(encoded)};
    object! {"apiVersion" => "v1", "kind" => "Secret", "metadata" => object! {"name" => name}, "data" => data}
}

fn pair_in(secret: &Json) -> Result<Pair> {
    let keys = Keys::of(secret.get("type").text());
    let value = |key| BASE64_STANDARD.decode(secret.at(&["data", key]).text());
    Pair::parse(&value(keys.certificate)?, &value(keys.key)?)
}

/// The CA, and its predecessor while that is valid.
fn trusted(authority: &Pair, now: Timestamp) -> Result<Vec<Certificate>> {
    let mut all = Certificate::parse_all(authority.chain_pem.as_bytes())?;
    all.retain(|certificate| !certificate.is_expired(now));
    Ok(all)
}

impl Pass<'_> {
    pub(super) async fn keep_certificate(
        &mut self,
        policy: &Origin,
        wanted: &companion::Certificate,
    ) -> Result<()> {
        let (now, mut stored) = (Timestamp::now(), Vec::new());
        for identity in [&wanted.secret, &wanted.authority].map(|name| secret_identity(name)) {
            let live = self.objects.get(&identity).await?;
            if live.as_ref().is_some_and(|live| !is_ours(live)) {
                self.foreign(policy, &identity);
                return Ok(());
            }
            let pair = live
                .as_ref()
                .map(pair_in)
                .transpose()
                .unwrap_or_else(|error| {
                    self.problem(
                        Some(policy),
                        &identity,
                        "Malformed",
                        format!("is issued anew: {error}"),
                    );
                    None
                });
            stored.push(pair);
        }
        let (authority, leaf) = (stored.pop().flatten(), stored.pop().flatten());

        let authority = authority.filter(|authority| !authority.certificate.is_expired(now));
        if authority.is_none() && leaf.is_some() {
            let note = "has a new CA; restart the pods, which trust only the old one".into();
            self.problem(
                Some(policy),
                &secret_identity(&wanted.authority),
                "AuthorityReplaced",
                note,
            );
        }
        let new_authority = || Pair::new_authority(&wanted.authority, AUTHORITY_LIFETIME, now);
        let mut authority = authority.map_or_else(new_authority, Ok)?;
        let authority_secret =
            |pair: &Pair| secret(&wanted.authority, &pair.chain_pem, &pair.key_pem, None);
        self.ensure(policy, &authority_secret(&authority)).await?;

        let signers = trusted(&authority, now)?;
        let is_current = |Pair { certificate, .. }: &Pair| {
            !certificate.is_due(now)
                && certificate.is_for(&wanted.hosts)
                && signers
                    .iter()
                    .any(|signer| certificate.is_signed_by(signer))
        };
        let leaf = match leaf.filter(is_current) {
            Some(leaf) => leaf,
            None => {
                let leaf = authority.issue(&wanted.hosts, LIFETIME, now)?;
                // Pods read their CAs at start-up. So a successor is trusted for a whole term before it signs.
                if authority.certificate.is_due(now) {
                    let mut successor = new_authority()?;
                    successor.chain_pem += &authority.certificate.pem();
                    authority = successor;
                    let note =
                        "has a successor CA; restart the pods before the next renewal".into();
                    self.problem(
                        Some(policy),
                        &secret_identity(&wanted.authority),
                        "AuthorityRenewed",
                        note,
                    );
                }
                leaf
            }
        };
        // MinIO mounts this chain among its CAs too, so servers trust each other across a renewal.
        let authorities: String = trusted(&authority, now)?
            .iter()
            .map(Certificate::pem)
            .collect();
        let chain = leaf.certificate.pem() + &authorities;
        self.ensure(
            policy,
            &secret(&wanted.secret, &chain, &leaf.key_pem, Some(&authorities)),
        )
        .await?;
        self.ensure(policy, &authority_secret(&authority)).await?;
        self.again = self.again.min(
            leaf.certificate
                .renew_at()
                .duration_since(now)
                .unsigned_abs(),
        );
        Ok(())
    }
}
