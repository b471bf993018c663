//! Image registries on loopback: Debian's `docker-registry`, a mock, and cosign to sign what they hold.

mod cosign;
mod mock;
mod real;
mod signer;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::Scratch;

pub use cosign::{Cosign, Format};
pub use mock::{Mock, Reply, Seen};
pub use real::{Gate, RealRegistry};
pub use signer::{SIGN, Signer};

/// The user and password that a guarded registry wants.
pub const LOGIN: &str = "puller:sesame";
pub const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// The private authority of every test registry, and the certificate that they all serve.
pub struct Tls {
    pub authority: PathBuf,
    certificate: PathBuf,
    key: PathBuf,
    _files: Scratch,
}

pub static TLS: LazyLock<Tls> = LazyLock::new(|| Tls::new().expect("certificates can be made"));

impl Tls {
    fn new() -> anyhow::Result<Tls> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (authority.distinguished_name).push(DnType::CommonName, "test registries");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let (key, files) = (
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?,
            Scratch::new(),
        );
        let names = ["127.0.0.1".into(), "localhost".into()];
        let certificate = CertificateParams::new(names)?.signed_by(&key, &authority)?;
        Ok(Tls {
            authority: files.write("ca.crt", authority.pem()),
            certificate: files.write("tls.crt", certificate.pem()),
            key: files.write("tls.key", key.serialize_pem()),
            _files: files,
        })
    }
}

/// The flags that let fitout ask this registry.
pub fn flags(host: SocketAddr) -> [String; 2] {
    let authority = TLS.authority.display();
    [
        format!("--registries={host}"),
        format!("--registry-ca={authority}"),
    ]
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    let sum = digest(&SHA256, content.as_ref());
    let digits: String = sum.as_ref().iter().map(|b| format!("{b:02x}")).collect();
    format!("sha256:{digits}")
}

pub fn basic(login: &str) -> String {
    format!("Basic {}", STANDARD.encode(login))
}

pub fn docker_config(host: SocketAddr, login: &str) -> String {
    json!({"auths": {host.to_string(): {"auth": STANDARD.encode(login)}}}).to_string()
}

pub fn descriptor(media_type: &str, content: &str) -> Value {
    json!({"mediaType": media_type, "digest": sha256(content), "size": content.len()})
}

/// A registry that a test can fill.
pub trait Store {
    fn address(&self) -> SocketAddr;

    fn put_blob(&self, repository: &str, content: &str);

    fn put_manifest(&self, repository: &str, reference: &str, manifest: &Value);

    /// Stores a manifest under the tag `1` and under its digest, and gives its descriptor.
    fn push_manifest(&self, repository: &str, manifest: &Value) -> Value {
        let text = manifest.to_string();
        self.put_manifest(repository, &sha256(&text), manifest);
        self.put_manifest(repository, "1", manifest);
        descriptor(manifest["mediaType"].as_str().unwrap_or_default(), &text)
    }

    /// Pushes an image with this `USER`, and gives its descriptor.
    fn push(&self, repository: &str, user: &str) -> Value {
        let config = json!({"os": "linux", "architecture": "amd64", "config": {"User": user}});
        self.push_config(repository, &config.to_string())
    }

    fn push_config(&self, repository: &str, config: &str) -> Value {
        self.put_blob(repository, config);
        let config = descriptor("application/vnd.oci.image.config.v1+json", config);
        let manifest =
            json!({"schemaVersion": 2, "mediaType": OCI_MANIFEST, "config": config, "layers": []});
        self.push_manifest(repository, &manifest)
    }

    /// Pushes an index of images, each given as `os/architecture` and `USER`.
    fn push_index(&self, repository: &str, images: &[(&str, &str)]) -> Value {
        let entries = images.iter().map(|(platform, user)| {
            let (os, architecture) = platform.split_once('/').expect("os/architecture");
            let mut entry = self.push(repository, user);
            entry["platform"] = json!({"os": os, "architecture": architecture});
            entry
        });
        let entries: Vec<_> = entries.collect();
        let index = json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries});
        self.push_manifest(repository, &index)
    }

    fn tagged(&self, repository: &str) -> String {
        format!("{}/{repository}:1", self.address())
    }

    fn pinned(&self, repository: &str, descriptor: &Value) -> String {
        let digest = descriptor["digest"].as_str().expect("a digest");
        format!("{}/{repository}@{digest}", self.address())
    }
}
