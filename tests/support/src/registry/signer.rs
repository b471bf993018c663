//! Bundles in cosign 3's format, for the tests that are not about cosign.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, SigningKey};
use serde_json::{Value, json};

use super::{OCI_INDEX, OCI_MANIFEST, Store, descriptor};

/// The predicate that makes a bundle a signature.
pub const SIGN: &str = "https://sigstore.dev/cosign/sign/v1";

pub struct Signer(KeyPair);

impl Signer {
    pub fn generate() -> Signer {
        Signer(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect("a key"))
    }

    pub fn public_key(&self) -> String {
        self.0.public_key_pem()
    }

    /// The `rules` of a policy that demands this key of all of the store's images.
    pub fn rules(&self, store: &impl Store) -> Value {
        json!({"images": {"signatures": [{"images": [store.address()], "keys": [self.public_key()]}]}})
    }

    /// Pushes an image with its signature, and gives its reference by digest.
    pub fn push_signed(&self, store: &impl Store, repository: &str, user: &str) -> String {
        let image = store.push(repository, user);
        let bundle = self.push_bundle(store, repository, &image, SIGN);
        let index = json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": [bundle]});
        store.put_manifest(repository, &format!("sha256-{}", digits(&image)), &index);
        store.pinned(repository, &image)
    }

    /// Stores a bundle that nothing lists yet, and gives the descriptor of its manifest.
    pub fn push_bundle(
        &self,
        store: &impl Store,
        repository: &str,
        image: &Value,
        predicate: &str,
    ) -> Value {
        let subject = json!({"digest": {"sha256": digits(image)}});
        let payload = json!({"predicateType": predicate, "subject": [subject]}).to_string();
        let kind = "application/vnd.in-toto+json";
        let signed = format!("DSSEv1 28 {kind} {} {payload}", payload.len());
        let signature = STANDARD.encode(self.0.sign(signed.as_bytes()).expect("it signs"));
        let bundle = json!({"dsseEnvelope": {
            "payload": STANDARD.encode(payload),
            "payloadType": kind,
            "signatures": [{"sig": signature}],
        }});
        let bundle = bundle.to_string();
        store.put_blob(repository, &bundle);
        let layer = descriptor("application/vnd.dev.sigstore.bundle.v0.3+json", &bundle);
        store.push_manifest(
            repository,
            &json!({"mediaType": OCI_MANIFEST, "layers": [layer]}),
        )
    }
}

fn digits(image: &Value) -> &str {
    &image["digest"].as_str().expect("a digest")["sha256:".len()..]
}
