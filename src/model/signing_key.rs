//! The public keys that images are signed with.

use std::sync::Arc;

use ring::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P384_SHA256_ASN1, ECDSA_P384_SHA384_ASN1,
    RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey, VerificationAlgorithm,
};
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::PublicKey;

use super::Fingerprint;

const LONGEST_PEM: usize = 2048;

type Algorithms = &'static [&'static dyn VerificationAlgorithm];

static P256: Algorithms = &[&ECDSA_P256_SHA256_ASN1];
/// cosign hashes with either, by its version and by where the key is kept.
static P384: Algorithms = &[&ECDSA_P384_SHA384_ASN1, &ECDSA_P384_SHA256_ASN1];
static RSA: Algorithms = &[&RSA_PKCS1_2048_8192_SHA256];

/// The keys of which one must have signed an image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SigningKeys {
    /// Stands for the keys in a cache, so that no review has to hash them.
    pub fingerprint: Fingerprint,
    pems: Arc<[String]>,
}

impl SigningKeys {
    pub fn new(pems: &[String]) -> SigningKeys {
        SigningKeys {
            fingerprint: Fingerprint::of(pems.iter().map(String::as_bytes)),
            pems: pems.into(),
        }
    }

    pub fn parse(&self) -> Vec<SigningKey> {
        let keys = self.pems.iter().flat_map(|pem| SigningKey::from_pem(pem));
        keys.collect()
    }
}

pub struct SigningKey {
    algorithms: Algorithms,
    bytes: Vec<u8>,
}

impl SigningKey {
    /// Reads what cosign writes to `cosign.pub`. The error never quotes the text, which may be a private key.
    pub fn from_pem(text: &str) -> Result<SigningKey, &'static str> {
        let form = "must be one PEM block that starts with -----BEGIN PUBLIC KEY-----";
        if text.len() > LONGEST_PEM {
            return Err(form);
        }
        let blocks = pem::parse_many(text).map_err(|_| form)?;
        let info = match &blocks[..] {
            [block] if block.tag() == "PUBLIC KEY" => {
                SubjectPublicKeyInfo::from_der(block.contents())
                    .map_err(|_| form)?
                    .1
            }
            _ => return Err(form),
        };
        let parameters = info.algorithm.parameters.as_ref();
        let curve = parameters.and_then(|parameters| parameters.as_oid().ok());
        let algorithms = match info.parsed() {
            Ok(PublicKey::EC(_)) if curve == Some(OID_EC_P256) => P256,
            Ok(PublicKey::EC(_)) if curve == Some(OID_NIST_EC_P384) => P384,
            Ok(PublicKey::RSA(key)) if (2048..=4096).contains(&key.key_size()) => RSA,
            _ => return Err("must be an ECDSA P-256 or P-384 key, or RSA of 2048 to 4096 bits"),
        };
        Ok(SigningKey {
            algorithms,
            bytes: info.subject_public_key.data.to_vec(),
        })
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        self.algorithms.iter().any(|algorithm| {
            let key = UnparsedPublicKey::new(*algorithm, &self.bytes);
            key.verify(message, signature).is_ok()
        })
    }
}
