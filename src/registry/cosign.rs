//! Signatures by key, as cosign 2 and cosign 3 store them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use serde::Deserialize;

use super::Failure;
use super::documents::{Descriptor, Digest, parse};
use super::failure::optional;
use super::repository::{Repository, SMALL_DOCUMENT};
use crate::model::{NoAnswer, Signature, SigningKey};

const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Attestations are signed bundles too, and differ from a signature only in this.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
/// The most signatures that are tried in each format.
const MOST_CANDIDATES: usize = 32;
const MOST_REFERRERS: usize = 256;
const AT_ONCE: usize = 4;

/// Whether one candidate is a good signature.
type Verification = Result<bool, Failure>;

struct SignatureSearch<'a> {
    repository: &'a Repository,
    image: &'a Digest,
    keys: &'a [SigningKey],
}

pub(super) async fn verify(
    repository: &Repository,
    image: &Digest,
    keys: &[SigningKey],
) -> Result<Signature, Failure> {
    let search = SignatureSearch {
        repository,
        image,
        keys,
    };
    let formats = [search.layers().boxed(), search.bundles().boxed()];
    let is_signed = any(stream::iter(formats).buffer_unordered(2).boxed()).await?;
    Ok(if is_signed {
        Signature::Verified
    } else {
        Signature::Unsigned
    })
}

/// One good signature is enough. "None" is certain only if every candidate was read.
async fn any(mut findings: BoxStream<'_, Verification>) -> Verification {
    let mut so_far = Ok(false);
    while let Some(finding) = findings.next().await {
        match finding {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(failure) => so_far = so_far.and(Err(failure)),
        }
    }
    so_far
}

/// Examines the last candidates, which are the newest.
async fn any_of<F: Future<Output = Verification> + Send>(
    mut candidates: Vec<Descriptor>,
    examine: impl Fn(Descriptor) -> F + Send,
) -> Verification {
    let unread = candidates.len().saturating_sub(MOST_CANDIDATES);
    candidates.drain(..unread);
    candidates.shrink_to_fit();
    let findings = stream::iter(candidates.into_iter().rev()).map(examine);
    let is_signed = any(findings.buffer_unordered(AT_ONCE).boxed()).await?;
    if is_signed || unread == 0 {
        return Ok(is_signed);
    }
    let cause = format!("it has over {MOST_CANDIDATES} signatures and attachments");
    Err(Failure::malformed(cause))
}

impl SignatureSearch<'_> {
    fn tag(&self, suffix: &str) -> String {
        let (algorithm, digits) = self.image.parts();
        format!("{algorithm}-{digits}{suffix}")
    }

    /// cosign 2: each layer of the manifest at a `.sig` tag is a signed text.
    async fn layers(&self) -> Verification {
        let manifest = optional(self.repository.tagged(&self.tag(".sig")).await)?;
        let mut layers = (manifest.and_then(|manifest| manifest.layers)).unwrap_or_default();
        layers.retain(|layer| *layer.media_type == *SIMPLE_SIGNING && layer.size <= SMALL_DOCUMENT);
        any_of(layers, |layer| self.layer(layer)).await
    }

    async fn layer(&self, layer: Descriptor) -> Verification {
        let Some(signature) = layer.annotations.and_then(|all| all.signature) else {
            return Ok(false);
        };
        let text = self.repository.small_blob(&layer.digest).await?;
        let names_image = parse::<SimpleSigning>(&text)
            .is_ok_and(|claim| claim.critical.image.digest == *self.image);
        Ok(names_image && self.is_by_a_key(&text, &signature).await)
    }

    /// cosign 3: a bundle refers to the image. A registry without the referrers API has the list at a tag.
    async fn bundles(&self) -> Verification {
        let mut referrers = match self.repository.referrers(self.image, MOST_REFERRERS).await {
            Ok(referrers) => referrers,
            Err(failure) if failure.kind == NoAnswer::Unavailable => return Err(failure),
            // Registries answer a route that they lack with all sorts of errors.
            Err(_) => optional(self.repository.tagged(&self.tag("")).await)?
                .and_then(|index| index.manifests)
                .unwrap_or_default(),
        };
        // A list need not say what its entries are, and cosign's own gives a wrong artifactType.
        referrers.retain(|entry| predicate(entry).is_none_or(|kind| kind == SIGNATURE_PREDICATE));
        referrers.sort_by_key(|entry| predicate(entry).is_some());
        any_of(referrers, |referrer| self.referrer(referrer)).await
    }

    async fn referrer(&self, referrer: Descriptor) -> Verification {
        let manifest = optional(self.repository.manifest(&referrer.digest).await)?;
        let layer = manifest.and_then(|manifest| manifest.layers?.into_iter().next());
        let is_small_bundle = |layer: &Descriptor| {
            layer.media_type.starts_with(BUNDLE) && layer.size <= SMALL_DOCUMENT
        };
        let Some(layer) = layer.filter(is_small_bundle) else {
            return Ok(false);
        };
        let bundle = self.repository.small_blob(&layer.digest).await?;
        match signed_statement(&bundle, self.image) {
            Some((message, signature)) => Ok(self.is_by_a_key(&message, &signature).await),
            None => Ok(false),
        }
    }

    async fn is_by_a_key(&self, message: &[u8], signature: &str) -> bool {
        let signature = STANDARD.decode(signature).unwrap_or_default();
        for key in self.keys {
            if key.has_signed(message, &signature) {
                return true;
            }
            // A check can take a millisecond, and reviews share this thread.
            tokio::task::yield_now().await;
        }
        false
    }
}

fn predicate(entry: &Descriptor) -> Option<&str> {
    entry.annotations.as_ref()?.predicate_type.as_deref()
}

/// The signed bytes and their signature, if the bundle states that this image is signed.
fn signed_statement(bundle: &[u8], image: &Digest) -> Option<(Vec<u8>, String)> {
    let envelope = parse::<Bundle>(bundle).ok()?.dsse_envelope;
    let payload = STANDARD.decode(envelope.payload).ok()?;
    let statement: Statement = parse(&payload).ok()?;
    let (algorithm, digits) = image.parts();
    let is_image =
        |subject: &SignedSubject| subject.digest.get(algorithm).is_some_and(|d| d == digits);
    let is_signature = envelope.payload_type == IN_TOTO
        && statement.predicate_type == SIGNATURE_PREDICATE
        && statement.subject.iter().any(is_image);
    let head = format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len());
    let [signature] = envelope.signatures;
    is_signature.then(|| ([head.into_bytes(), payload].concat(), signature.sig))
}

#[derive(Deserialize)]
struct SimpleSigning {
    critical: Critical,
}

#[derive(Deserialize)]
struct Critical {
    image: SignedImage,
}

#[derive(Deserialize)]
struct SignedImage {
    #[serde(rename = "docker-manifest-digest")]
    digest: Digest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    dsse_envelope: SignedEnvelope,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SignedEnvelope {
    payload: String,
    payload_type: String,
    /// A bundle's envelope has exactly one.
    signatures: [EnvelopeSignature; 1],
}

#[derive(Deserialize)]
struct EnvelopeSignature {
    sig: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    predicate_type: String,
    subject: Vec<SignedSubject>,
}

#[derive(Deserialize)]
struct SignedSubject {
    digest: BTreeMap<String, String>,
}
