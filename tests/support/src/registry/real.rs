//! Debian's `docker-registry`, over TLS.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::{LOGIN, Mock, Reply, Store, TLS, basic, sha256};
use crate::{Client, Process, Scratch, eventually};

/// [`LOGIN`], hashed with bcrypt at its lowest cost.
const HTPASSWD: &str = "puller:$2b$04$wX.4vbKyBqjFQ5cgywO.K.KapZiSrepT8j3fdUpptWxlCfGff8pQ.";
const SERVICE: &str = "test";
const STORAGE: &str = "storage";

pub enum Gate<'a> {
    Open,
    Password,
    /// The mock is its token service, which grants [`LOGIN`] whatever it asks for.
    Token(&'a Mock),
}

pub struct RealRegistry {
    client: Client,
    wants_tokens: bool,
    _process: Process,
    files: Scratch,
}

impl RealRegistry {
    pub fn start(gate: Gate) -> RealRegistry {
        let files = Scratch::new();
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": files.path().join(STORAGE)}},
            "http": {"addr": "127.0.0.1:0", "tls": {"certificate": TLS.certificate, "key": TLS.key}},
        });
        match gate {
            Gate::Open => {}
            Gate::Password => {
                let path = files.write("htpasswd", HTPASSWD);
                config["auth"] = json!({"htpasswd": {"realm": SERVICE, "path": path}});
            }
            Gate::Token(realm) => {
                grant_tokens(realm);
                config["auth"] = json!({"token": {
                    "realm": realm.url("/token"),
                    "service": SERVICE,
                    "issuer": SERVICE,
                    "rootcertbundle": TLS.authority,
                }});
            }
        }
        let config = files.write("config.yml", config.to_string());
        let mut process = Process::spawn(Command::new("docker-registry").arg("serve").arg(config));
        let address = eventually("the registry to listen", || {
            assert!(process.exit_status().is_none(), "the registry exited");
            let log = process.log();
            let announced = log.split_once("listening on ");
            (announced.and_then(|(_, rest)| rest.split_once(',')?.0.parse().ok())).ok_or(log)
        });
        let authority = std::fs::read_to_string(&TLS.authority).expect("the authority is readable");
        RealRegistry {
            client: Client::https(address, &authority),
            wants_tokens: matches!(gate, Gate::Token(_)),
            _process: process,
            files,
        }
    }

    /// The folder with all that was pushed, which another registry can serve.
    pub fn storage(&self) -> PathBuf {
        self.files.path().join(STORAGE)
    }

    /// A client that may read and write the repository.
    pub fn client(&self, repository: &str) -> Client {
        let authorization = if self.wants_tokens {
            format!("Bearer {}", token(repository, &["pull", "push"]))
        } else {
            basic(LOGIN)
        };
        let client = self.client.with_header("authorization", &authorization);
        client.with_header("accept", &[super::OCI_MANIFEST, super::OCI_INDEX].join(","))
    }
}

impl Store for RealRegistry {
    fn address(&self) -> SocketAddr {
        self.client.address
    }

    fn put_blob(&self, repository: &str, content: &str) {
        let client = self.client(repository);
        let upload = client.post(&format!("/v2/{repository}/blobs/uploads/"), &Value::Null);
        assert!(upload.is_success(), "{upload:?}");
        let location = upload.headers["location"].to_str().expect("a URL");
        let url = format!("{location}&digest={}", sha256(content));
        let stored = client.send("PUT", &url, "application/octet-stream", content.to_owned());
        assert!(stored.is_success(), "{stored:?}");
    }

    fn put_manifest(&self, repository: &str, reference: &str, manifest: &Value) {
        let path = format!("/v2/{repository}/manifests/{reference}");
        let media_type = manifest["mediaType"].as_str().expect("a media type");
        let stored = (self.client(repository)).send("PUT", &path, media_type, manifest.to_string());
        assert!(stored.is_success(), "{stored:?}");
    }
}

fn grant_tokens(realm: &Mock) {
    realm.twist(|seen, _| {
        let scope = seen.path.replace("%2F", "/");
        let scope = scope.strip_prefix("/token?service=test&scope=repository%3A");
        match scope.and_then(|scope| scope.split_once("%3A")) {
            Some((repository, action)) if seen.authorization == Some(basic(LOGIN)) => {
                Reply::ok(json!({"token": token(repository, &[action])}))
            }
            // As on Docker Hub, a stranger gets a token that is good for nothing.
            _ => Reply::ok(json!({"token": token("nothing", &[])})),
        }
    });
}

/// A JWT, signed with the serving key, whose certificate the registry trusts for tokens too.
fn token(repository: &str, actions: &[&str]) -> String {
    let certificate = CertificateDer::from_pem_file(&TLS.certificate).expect("a certificate");
    let key = PrivateKeyDer::from_pem_file(&TLS.key).expect("a key");
    let header = json!({"typ": "JWT", "alg": "ES256", "x5c": [STANDARD.encode(certificate)]});
    let access = json!({"type": "repository", "name": repository, "actions": actions});
    let claims = json!({"iss": SERVICE, "aud": SERVICE, "exp": u32::MAX, "access": [access]});
    let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let (signed, random) = (signed.join("."), SystemRandom::new());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_der(), &random);
    let signature = key.expect("a P-256 key").sign(&random, signed.as_bytes());
    let signature = URL_SAFE_NO_PAD.encode(signature.expect("it signs"));
    format!("{signed}.{signature}")
}
