//! What is read of a ConfigMap or Secret: a keyed digest of each entry, and never a value.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::ByteString;
use kube::Client;

use super::key::{Key, hex};
use crate::cluster::resources::core;
use crate::json::Text;
use crate::k8s::references::{ConfigKind, Reference};

/// A ConfigMap or Secret, by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ConfigSource {
    pub kind: ConfigKind,
    pub namespace: Text,
    pub name: Text,
}

impl ConfigSource {
    pub(super) fn of(namespace: &str, reference: &Reference) -> ConfigSource {
        ConfigSource {
            kind: reference.kind,
            namespace: namespace.into(),
            name: reference.name.clone(),
        }
    }
}

pub(super) struct Content {
    pub version: Text,
    /// Sorted by key.
    entries: Box<[(Text, [u8; 8])]>,
}

impl Content {
    /// The object's name goes into each digest, or a copy elsewhere would confirm a guess.
    pub(super) fn new(
        key: &Key,
        source: &ConfigSource,
        version: &str,
        data: &BTreeMap<String, ByteString>,
    ) -> Content {
        let entries = data.iter().map(|(name, value)| {
            let parts = [
                source.namespace.as_bytes(),
                source.name.as_bytes(),
                name.as_bytes(),
                &value.0,
            ];
            (
                name.into(),
                key.sign([&[source.kind as u8][..]].into_iter().chain(parts)),
            )
        });
        Content {
            version: version.into(),
            entries: entries.collect(),
        }
    }

    /// `None` if the object is missing.
    pub(super) async fn read(
        client: &Client,
        key: &Key,
        source: &ConfigSource,
    ) -> Result<Option<Content>> {
        let query = core(source.kind.name(), Some(&source.namespace))
            .keep_each(&[], &["data", "binaryData"]);
        let Some(object) = query.get(client, &source.name).await? else {
            return Ok(None);
        };
        let (version, object) = (Text::from(object.version()), object.complete()?);
        let mut data = BTreeMap::new();
        for (field, is_encoded) in [
            ("data", source.kind == ConfigKind::Secret),
            ("binaryData", true),
        ] {
            for (name, value) in object.get(field).members() {
                let bytes = if is_encoded {
                    BASE64_STANDARD
                        .decode(value.text())
                        .ok()
                        .context("a value is not base64")?
                } else {
                    value.text().into()
                };
                data.insert(name.to_string(), ByteString(bytes));
            }
        }
        Ok(Some(Content::new(key, source, &version, &data)))
    }

    /// One part of the annotation: it covers the entries that the reference reads.
    pub(super) fn digest(&self, key: &Key, reference: &Reference) -> Text {
        // A reference's keys are sorted too, so both ways give the entries in one order.
        let read: Vec<&[u8]> = match &reference.keys {
            Some(keys) => keys.iter().filter_map(|name| self.entry(name)).collect(),
            None => self.entries.iter().map(|(_, digest)| &digest[..]).collect(),
        };
        format!("{}{}", key.id, hex(&key.sign(read)[..6])).into()
    }

    pub(super) fn has_keys_of(&self, reference: &Reference) -> bool {
        reference
            .keys
            .iter()
            .flatten()
            .all(|name| self.entry(name).is_some())
    }

    fn entry(&self, wanted: &Text) -> Option<&[u8]> {
        let index = self.entries.binary_search_by(|(name, _)| name.cmp(wanted));
        Some(&self.entries[index.ok()?].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(key: u8, namespace: &str, entry: (&str, &str)) -> Text {
        let (key, reference) = (
            Key::new(&[key; 32]),
            Reference {
                kind: ConfigKind::Secret,
                name: "db".into(),
                keys: None,
            },
        );
        let data = [(entry.0.into(), ByteString(entry.1.into()))].into();
        Content::new(&key, &ConfigSource::of(namespace, &reference), "1", &data)
            .digest(&key, &reference)
    }

    /// A release that changed this value would restart every tracked workload.
    #[test]
    fn the_digest_is_a_stored_format() {
        assert_eq!(
            digest(1, "shop", ("password", "hunter2")),
            "a2bfb3915f07fe05"
        );
    }

    #[test]
    fn a_guess_cannot_be_tested_without_the_key_or_in_another_namespace() {
        let real = digest(1, "shop", ("password", "hunter2"));
        for other in [
            digest(2, "shop", ("password", "hunter2")),
            digest(1, "mine", ("password", "hunter2")),
            digest(1, "shop", ("passwordh", "unter2")),
        ] {
            assert_ne!(real[4..], other[4..]);
        }
    }
}
