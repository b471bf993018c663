//! The parts of OCI's and Docker's documents that are read.

use std::ops::Deref;

use ring::digest::{Algorithm, SHA256, SHA384, SHA512, digest};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Failure;
use crate::k8s::image;

/// A digest, such as `sha256:` and 64 digits. It is checked when read, so it is safe in a URL.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Digest(String);

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Digest, &'static str> {
        let is_valid = image::is_digest(&text);
        is_valid.then_some(Digest(text)).ok_or("not a digest")
    }
}

impl Digest {
    pub(super) fn parse(text: &str) -> Option<Digest> {
        text.to_owned().try_into().ok()
    }

    pub(super) fn of(content: &[u8]) -> Digest {
        Digest(format!("sha256:{}", hex_digest(&SHA256, content)))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// The algorithm's name, and the digits.
    pub(super) fn parts(&self) -> (&str, &str) {
        self.0.split_once(':').unwrap_or_default()
    }

    pub(super) fn verify(&self, content: &[u8]) -> Result<(), Failure> {
        let (name, digits) = self.parts();
        let algorithm = match name {
            "sha384" => &SHA384,
            "sha512" => &SHA512,
            _ => &SHA256,
        };
        if hex_digest(algorithm, content) == digits {
            Ok(())
        } else {
            Err(Failure::malformed("a document does not match its digest"))
        }
    }
}

fn hex_digest(algorithm: &'static Algorithm, content: &[u8]) -> String {
    let sum = digest(algorithm, content);
    sum.as_ref().iter().map(|b| format!("{b:02x}")).collect()
}

/// serde's error is dropped, because it quotes the document.
pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|_| Failure::malformed("a document is not of its format"))
}

/// A text that counts as empty if it is over a kilobyte, so that what is kept of a large document is small.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Short(String);

impl From<String> for Short {
    fn from(text: String) -> Short {
        Short(
            Some(text)
                .filter(|text| text.len() <= 1024)
                .unwrap_or_default(),
        )
    }
}

impl Deref for Short {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// An image's manifest, or an index of them. Go writes an empty list as null.
#[derive(Deserialize)]
pub(super) struct ImageManifest {
    pub(super) config: Option<Descriptor>,
    pub(super) layers: Option<Vec<Descriptor>>,
    pub(super) manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    pub(super) digest: Digest,
    #[serde(default)]
    pub(super) media_type: Short,
    #[serde(default)]
    pub(super) size: usize,
    pub(super) platform: Option<Platform>,
    pub(super) annotations: Option<Annotations>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Platform {
    pub(super) os: Short,
    pub(super) architecture: Short,
}

#[derive(Deserialize)]
pub(super) struct Annotations {
    #[serde(rename = "dev.cosignproject.cosign/signature")]
    pub(super) signature: Option<Short>,
    #[serde(rename = "dev.sigstore.bundle.predicateType")]
    pub(super) predicate_type: Option<Short>,
}
