//! What the certificate Secret should hold next.
//!
//! A new authority is first trusted beside the old one, then signs a leaf, and at last is trusted alone. So at every
//! moment the leaf of every replica verifies against the bundle of every API server.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::ByteString;

use super::CertificateSettings;
use crate::cluster::issuing::{Certificate, Pair};

/// The usable part of the Secret.
#[derive(Clone, Default, PartialEq)]
pub struct Material {
    /// The bundle, with the certificate of `authority` first.
    trusted: Vec<Certificate>,
    authority: Option<Pair>,
    /// Signed by one of `trusted`.
    pub leaf: Option<Pair>,
}

impl CertificateSettings {
    /// How long every API server is given to load a new bundle.
    pub(super) fn settling(&self) -> Duration {
        (self.authority_lifetime.min(self.leaf_lifetime) / 10).min(Duration::from_secs(30))
    }

    /// How long every replica is given to load a new leaf. It outlasts a watch that hangs on a dead connection.
    fn overlap(&self) -> Duration {
        (self.authority_lifetime.min(self.leaf_lifetime) / 5).min(Duration::from_mins(10))
    }
}

impl Material {
    pub fn parse(data: &BTreeMap<String, ByteString>) -> Material {
        let field = |key: &str| data.get(key).map_or(&[][..], |bytes| &bytes.0);
        let trusted = Certificate::parse_all(field("ca.crt")).unwrap_or_default();
        let authority = trusted
            .first()
            .and_then(|first| Pair::parse(first.pem().as_bytes(), field("ca.key")).ok());
        let leaf = Pair::parse(field("tls.crt"), field("tls.key")).ok();
        let leaf = leaf.filter(|leaf| {
            trusted
                .iter()
                .any(|signer| leaf.certificate.is_signed_by(signer))
        });
        Material {
            trusted,
            authority,
            leaf,
        }
    }

    pub fn to_data(&self) -> BTreeMap<String, ByteString> {
        let mut data = vec![("ca.crt", self.bundle())];
        data.extend(
            self.authority
                .clone()
                .map(|authority| ("ca.key", authority.key_pem)),
        );
        data.extend(
            self.leaf
                .clone()
                .into_iter()
                .flat_map(|leaf| [("tls.crt", leaf.chain_pem), ("tls.key", leaf.key_pem)]),
        );
        data.into_iter()
            .map(|(key, pem)| (key.into(), ByteString(pem.into())))
            .collect()
    }

    pub fn bundle(&self) -> String {
        self.trusted.iter().map(Certificate::pem).collect()
    }

    /// The next step, which is usually no change.
    ///
    /// `serving` is what the replicas last took from the Secret, and `published` how long the Secret has been as it is
    /// with its bundle in the webhook configurations.
    pub fn next(
        &self,
        serving: &Material,
        published: Duration,
        settings: &CertificateSettings,
        now: Timestamp,
    ) -> Result<Material> {
        let mut next = self.clone();
        if next.leaf.is_none() {
            next.leaf.clone_from(&serving.leaf);
            next.trusted.extend(
                serving
                    .trusted
                    .iter()
                    .filter(|signer| !self.trusted.contains(signer))
                    .cloned(),
            );
        }
        let authority = match &self.authority {
            Some(authority) if !authority.certificate.is_due(now) => authority.clone(),
            _ => {
                let new = Pair::new_authority("fitout", settings.authority_lifetime, now)?;
                next.trusted.insert(0, new.certificate.clone());
                new
            }
        };
        next.trusted.retain(|signer| !signer.is_expired(now));
        let published = if next.trusted == self.trusted {
            published
        } else {
            Duration::ZERO
        };

        let usable = next
            .leaf
            .as_ref()
            .map(|leaf| &leaf.certificate)
            .filter(|leaf| !leaf.is_expired(now) && leaf.is_for(&settings.names));
        let needs_leaf = match usable {
            Some(leaf) if leaf.is_signed_by(&authority.certificate) => {
                if published >= settings.overlap() {
                    next.trusted.truncate(1);
                }
                leaf.is_due(now)
            }
            Some(_) => published >= settings.settling(),
            None => true,
        };
        if needs_leaf {
            next.leaf = Some(authority.issue(&settings.names, settings.leaf_lifetime, now)?);
        }
        next.authority = Some(authority);
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn settings() -> CertificateSettings {
        CertificateSettings {
            secret: String::new(),

            names: vec!["fitout.fitout.svc".into(), "127.0.0.1".into()],
            authority_lifetime: Duration::from_secs(300),
            leaf_lifetime: Duration::from_secs(100),
        }
    }

    /// The Secret in each second, with `damage` done to it along the way.
    fn history(
        seconds: u64,
        damage: impl Fn(u64, &mut BTreeMap<String, ByteString>),
    ) -> Vec<Material> {
        let (mut history, mut changed) = (Vec::<Material>::new(), 0);
        for second in 0..seconds {
            let serving = history.last().cloned().unwrap_or_default();
            let mut data = serving.to_data();
            damage(second, &mut data);
            let (published, now) = (
                Duration::from_secs(second - changed),
                START + Duration::from_secs(second),
            );
            let next = Material::parse(&data)
                .next(&serving, published, &settings(), now)
                .unwrap();
            assert!(!next.leaf.as_ref().unwrap().certificate.is_expired(now));
            changed = if next == serving { changed } else { second };
            history.push(next);
        }
        history
    }

    fn assert_no_gap(history: &[Material]) {
        let lag = settings().settling().as_secs() as usize;
        for (one, other) in history
            .iter()
            .zip(&history[lag..])
            .flat_map(|(a, b)| [(a, b), (b, a)])
        {
            let leaf = &one.leaf.as_ref().unwrap().certificate;
            assert!(other.trusted.iter().any(|signer| leaf.is_signed_by(signer)));
        }
    }

    fn count<T: PartialEq>(history: &[Material], part: impl Fn(&Material) -> T) -> usize {
        1 + history
            .windows(2)
            .filter(|pair| part(&pair[0]) != part(&pair[1]))
            .count()
    }

    #[test]
    fn renewing_a_leaf_leaves_the_authority_alone() {
        let history = history(200, |_, _| {});
        assert_eq!(
            (
                count(&history, Material::bundle),
                count(&history, |step| step.leaf.clone())
            ),
            (1, 3)
        );
    }

    #[test]
    fn a_rotation_has_no_gap_for_a_replica_or_api_server_that_lags() {
        let history = history(280, |_, _| {});
        assert_no_gap(&history);
        assert_eq!(count(&history, |step| step.authority.clone()), 2);
        assert_eq!(history[279].trusted.len(), 1);
    }

    #[test]
    fn a_secret_with_any_key_garbled_or_all_gone_heals_without_a_gap() {
        for key in ["ca.crt", "ca.key", "tls.crt", "tls.key", "all"] {
            let history = history(60, |second, data| match (second, key) {
                (15, "all") => data.clear(),
                (15, _) => drop(data.insert(key.into(), ByteString(b"garbled".into()))),
                _ => {}
            });
            assert_no_gap(&history);
            assert!(
                Material::parse(&history[59].to_data()) == history[59]
                    && history[59].trusted.len() == 1,
                "{key}"
            );
        }
    }
}
