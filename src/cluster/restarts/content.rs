//! What is read of a ConfigMap or Secret: a keyed digest of each entry, and never a value.

use std::borrow::Cow;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Client;

use super::key::{Key, hex};
use crate::builders::restart_on_change::reloader::{self, ObjectMark};
use crate::cluster::resources::core;
use crate::json::{Json, Text};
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
    pub mark: ObjectMark,
    /// Sorted by key.
    entries: Box<[(Text, [u8; 8])]>,
}

impl Content {
    /// The object's name goes into each digest, or a copy elsewhere would confirm a guess.
    pub(super) fn new(key: &Key, source: &ConfigSource, object: &Json) -> Result<Content> {
        let (data, binary) = (
            object.get("data").members(),
            object.get("binaryData").members(),
        );
        let mut entries = Vec::with_capacity(data.len() + binary.len());
        for (members, is_encoded) in [(data, source.kind == ConfigKind::Secret), (binary, true)] {
            for (name, value) in members {
                let bytes = if is_encoded {
                    let decoded = BASE64_STANDARD.decode(value.text());
                    Cow::Owned(decoded.ok().context("a value is not base64")?)
                } else {
                    Cow::Borrowed(value.text().as_bytes())
                };
                let parts = [
                    &[source.kind as u8],
                    source.namespace.as_bytes(),
                    source.name.as_bytes(),
                    name.as_bytes(),
                    &bytes,
                ];
                entries.push((name.clone(), key.sign(parts)));
            }
        }
        entries.sort_unstable();
        Ok(Content {
            version: object.at(&["metadata", "resourceVersion"]).text().into(),
            mark: ObjectMark::of(object.at(&["metadata", "annotations"])),
            entries: entries.into(),
        })
    }

    /// `None` if the object is missing.
    pub(super) async fn read(
        client: &Client,
        key: &Key,
        source: &ConfigSource,
    ) -> Result<Option<Content>> {
        let query = core(source.kind.name(), Some(&source.namespace))
            .keep_each(&["metadata", "annotations"], &reloader::ON_OBJECTS)
            .keep_each(&[], &["data", "binaryData"]);
        let Some(object) = query.get(client, &source.name).await? else {
            return Ok(None);
        };
        Content::new(key, source, &object.complete()?).map(Some)
    }

    /// One part of the annotation: it covers the entries that the reference reads.
    pub(super) fn digest(&self, key: &Key, reference: &Reference) -> Text {
        // A reference's keys are sorted too, so both ways give the entries in one order.
        let digest = match &reference.keys {
            Some(keys) => key.sign(keys.iter().filter_map(|name| self.entry(name))),
            None => key.sign(self.entries.iter().map(|(_, digest)| &digest[..])),
        };
        format!("{}{}", key.id, hex(&digest[..6])).into()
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
    use crate::object;

    fn digest(key: u8, namespace: &str, entry: (&str, &str)) -> Text {
        let (key, reference) = (
            Key::new(&[key; 32]),
            Reference {
                kind: ConfigKind::Secret,
                name: "db".into(),
                keys: None,
            },
        );
        let data = object! {entry.0 => BASE64_STANDARD.encode(entry.1)};
        Content::new(
            &key,
            &ConfigSource::of(namespace, &reference),
            &object! {"data" => data},
        )
        .unwrap()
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
