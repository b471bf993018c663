//! Signatures that the real cosign made, and the ways in which a registry can list them.

use fitout::model::Signature::{Unknown, Unsigned, Verified};
use fitout::model::SigningKey;
use rcgen::KeyPair;
use serde_json::{Value, json};
use support::registry::{Cosign, Format, Gate, Mock, RealRegistry, Reply, SIGN, Signer, Store};

use super::*;

fn digest(descriptor: &Value) -> &str {
    descriptor["digest"].as_str().expect("a digest")
}

#[tokio::test]
#[ignore = "needs docker-registry on PATH, and cosign: make test-system"]
async fn cosigns_signatures_in_docker_registry_hold_for_their_key_and_image_alone() {
    let real = RealRegistry::start(Gate::Open);
    let (ours, theirs, tenant) = (
        Cosign::generate(),
        Cosign::generate(),
        Tenant::of(real.address()),
    );
    let (our_key, their_key) = (&*ours.public_key(), &*theirs.public_key());
    for (format, name, suffix) in [
        (Format::Layer, "two", ".sig"),
        (Format::Bundle, "three", ""),
    ] {
        let other = real.push(name, "8");
        let signed = real.push_index(name, &[("linux/amd64", "7")]);
        let image = real.pinned(name, &signed);
        theirs.sign(format, &image);
        assert_eq!(tenant.signature(&image, &[our_key]).await, Unsigned);
        assert_eq!(
            tenant.signature(&image, &[our_key, their_key]).await,
            Verified
        );
        ours.sign(format, &image);
        let later = tenant.neighbour("later");
        for key in [our_key, their_key] {
            assert_eq!(later.signature(&image, &[key]).await, Verified);
        }
        assert_eq!(
            later.signature(&real.tagged(name), &[our_key]).await,
            Unsigned
        );

        // Whoever may push can file the signatures of one image under another.
        let tag = |image| format!("{}{suffix}", digest(image).replace(':', "-"));
        let listing = real
            .client(name)
            .get(&format!("/v2/{name}/manifests/{}", tag(&signed)));
        real.put_manifest(name, &tag(&other), &listing.json());
        let other = real.pinned(name, &other);
        assert_eq!(later.signature(&other, &[our_key]).await, Unsigned);
    }

    let image = real.pinned("attested", &real.push("attested", "7"));
    ours.attest(&image);
    assert_eq!(tenant.signature(&image, &[our_key]).await, Unsigned);
    ours.sign(Format::Bundle, &image);
    assert_eq!(
        tenant
            .neighbour("later")
            .signature(&image, &[our_key])
            .await,
        Verified
    );
}

#[tokio::test]
#[ignore = "needs docker-registry and openssl on PATH, and cosign: make test-system"]
async fn cosign_signs_in_docker_registry_with_each_kind_of_key() {
    let real = RealRegistry::start(Gate::Open);
    let tenant = Tenant::of(real.address());
    for (kind, arguments) in [
        ("p384", "-algorithm EC -pkeyopt ec_paramgen_curve:P-384"),
        ("rsa", "-algorithm RSA -pkeyopt rsa_keygen_bits:3072"),
    ] {
        let cosign = Cosign::import(arguments);
        for (format, user) in [(Format::Layer, "2"), (Format::Bundle, "3")] {
            let image = real.pinned(kind, &real.push(kind, user));
            cosign.sign(format, &image);
            let signature = tenant.signature(&image, &[&cosign.public_key()]).await;
            assert_eq!(signature, Verified, "{kind} {format:?}");
        }
    }
}

/// A mock with the referrers API, which `docker-registry` lacks, and one image.
struct Referring {
    mock: Mock,
    image: Value,
    key: Signer,
}

impl Referring {
    fn start() -> Referring {
        let mock = Mock::start();
        Referring {
            image: mock.push("web", "7"),
            key: Signer::generate(),
            mock,
        }
    }

    fn bundle(&self, predicate: &str) -> Value {
        self.key
            .push_bundle(&self.mock, "web", &self.image, predicate)
    }

    async fn answering(&self, referrers: Reply) -> Signature {
        let path = format!("/v2/web/referrers/{}", digest(&self.image));
        self.mock.set(&path, referrers);
        let (image, key) = (self.mock.pinned("web", &self.image), self.key.public_key());
        Tenant::of(self.mock.address)
            .signature(&image, &[&key])
            .await
    }
}

fn listing(entries: &[Value]) -> Reply {
    Reply::ok(json!({"manifests": entries}))
}

#[tokio::test]
async fn the_referrers_api_is_read_page_by_page() {
    let registry = Referring::start();
    let (signature, mut scan) = (registry.bundle(SIGN), registry.bundle("scan"));
    // The list is not signed, so it cannot make an attestation into a signature.
    scan["annotations"] = json!({"dev.sigstore.bundle.predicateType": SIGN});
    let first = listing(&[scan]);
    assert_eq!(registry.answering(first.clone()).await, Unsigned);
    registry.mock.set("/more", listing(&[signature]));
    let linked = first.header("link", r#"</more?page=2>; rel="next""#);
    assert_eq!(registry.answering(linked).await, Verified);
}

#[tokio::test]
async fn unsigned_is_said_only_when_everything_was_read() {
    let registry = Referring::start();
    let (signature, scan) = (registry.bundle(SIGN), registry.bundle("scan"));
    let down = registry.answering(Reply::status(503)).await;
    assert_eq!(down, Unknown(NoAnswer::Unavailable));
    assert_eq!(registry.answering(Reply::status(405)).await, Unsigned);

    let mut crowd = vec![scan; 100];
    crowd[0] = signature;
    assert_eq!(
        registry.answering(listing(&crowd)).await,
        Unknown(NoAnswer::Malformed)
    );
    assert_eq!(cause(), "it has over 32 signatures and attachments");
    assert!(registry.mock.seen().len() < 80);
    crowd[0]["annotations"] = json!({"dev.sigstore.bundle.predicateType": SIGN});
    assert_eq!(registry.answering(listing(&crowd)).await, Verified);

    registry.mock.twist(|seen, reply| {
        if seen.path.ends_with(".sig") {
            Reply::status(503)
        } else {
            reply
        }
    });
    assert_eq!(registry.answering(listing(&crowd[..1])).await, Verified);
    assert_eq!(registry.answering(listing(&[])).await, down);
}

#[test]
fn a_key_that_cannot_verify_is_refused_without_being_quoted() {
    let key = KeyPair::generate().unwrap();
    let form = "must be one PEM block that starts with -----BEGIN PUBLIC KEY-----";
    for text in [
        String::new(),
        key.serialize_pem(),
        key.public_key_pem().repeat(2),
    ] {
        assert_eq!(SigningKey::from_pem(&text).err(), Some(form));
    }
    let edwards = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let kinds = "must be an ECDSA P-256 or P-384 key, or RSA of 2048 to 4096 bits";
    assert_eq!(
        SigningKey::from_pem(&edwards.public_key_pem()).err(),
        Some(kinds)
    );
}
