//! Making and reading certificates. No I/O and no clock: the caller says what time it is.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;
use x509_parser::prelude::{GeneralName, X509Certificate};

/// A new certificate is valid from this long ago, or a tenth of its lifetime, for peers whose clocks are behind.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

/// The cryptography behind all of our TLS.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but kube and rcgen use it and one stack is enough"
)]
pub fn crypto() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// What matters of one X.509 certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    der: CertificateDer<'static>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    /// Its DNS names, in its own order.
    pub dns_names: Vec<String>,
}

impl Certificate {
    /// Every certificate of a PEM text; at least one.
    pub fn parse_all(pem: &[u8]) -> Result<Vec<Certificate>> {
        let all = CertificateDer::pem_slice_iter(text(pem).as_bytes())
            .map(|der| Certificate::parse(der.ok().context("the certificate is not valid PEM")?))
            .collect::<Result<Vec<_>>>()?;
        ensure!(!all.is_empty(), "there is no PEM certificate");
        Ok(all)
    }

    fn parse(der: CertificateDer<'static>) -> Result<Certificate> {
        let x509 = decode(&der)?;
        let names = x509.subject_alternative_name()?;
        let dns_names = names.iter().flat_map(|names| &names.value.general_names);
        Ok(Certificate {
            not_before: Timestamp::from_second(x509.validity().not_before.timestamp())?,
            // The year 9999 stands for no expiry, and is past the last timestamp.
            not_after: Timestamp::from_second(x509.validity().not_after.timestamp())
                .unwrap_or(Timestamp::MAX),
            dns_names: dns_names
                .filter_map(|name| {
                    if let GeneralName::DNSName(name) = name {
                        Some((*name).into())
                    } else {
                        None
                    }
                })
                .collect(),
            der,
        })
    }

    pub fn der(&self) -> &CertificateDer<'static> {
        &self.der
    }

    pub fn pem(&self) -> String {
        let block = pem::Pem::new("CERTIFICATE", self.der.to_vec());
        pem::encode_config(
            &block,
            pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
        )
    }

    /// Whether it was issued for these names. IP addresses among them are not compared.
    pub fn is_for(&self, names: &[String]) -> bool {
        self.dns_names.iter().eq(names
            .iter()
            .filter(|name| name.parse::<std::net::IpAddr>().is_err()))
    }

    /// The end of 80% of its lifetime.
    pub fn renew_at(&self) -> Timestamp {
        self.not_before + self.not_after.duration_since(self.not_before) * 4 / 5
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        now > self.renew_at()
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        now > self.not_after
    }

    pub fn is_signed_by(&self, authority: &Certificate) -> bool {
        let (Ok(own), Ok(authority)) = (decode(&self.der), decode(&authority.der)) else {
            return false;
        };
        own.verify_signature(Some(authority.public_key())).is_ok()
    }
}

/// The PEM reader would skip a first section that starts with a byte order mark.
fn text(pem: &[u8]) -> String {
    String::from_utf8_lossy(pem).replace('\u{feff}', "")
}

fn decode<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>> {
    Ok(x509_parser::parse_x509_certificate(der)
        .ok()
        .context("the certificate is not valid X.509")?
        .1)
}

/// A certificate with its private key, which is known to belong to it. Not `Debug`, so that it is never logged.
#[derive(Clone, PartialEq)]
pub struct Pair {
    /// The first of `chain_pem`.
    pub certificate: Certificate,
    pub chain_pem: String,
    pub key_pem: String,
}

impl Pair {
    pub fn parse(chain_pem: &[u8], key_pem: &[u8]) -> Result<Pair> {
        let pair = Pair {
            certificate: Certificate::parse_all(chain_pem)?.swap_remove(0),
            chain_pem: text(chain_pem),
            key_pem: text(key_pem),
        };
        pair.for_rustls()?;
        Ok(pair)
    }

    pub fn for_rustls(&self) -> Result<CertifiedKey> {
        let chain = Certificate::parse_all(self.chain_pem.as_bytes())?
            .into_iter()
            .map(|link| link.der);
        // The PEM reader's own error may quote the key.
        let key = PrivateKeyDer::from_pem_slice(self.key_pem.as_bytes()).ok();
        let key = key.context("there is no unencrypted PEM private key")?;
        CertifiedKey::from_der(chain.collect(), key, &crypto())
            .context("the private key is not the certificate's")
    }

    /// A new self-signed authority, with an ECDSA P-256 key.
    pub fn new_authority(name: &str, lifetime: Duration, now: Timestamp) -> Result<Pair> {
        // During a rotation two are trusted at once, and some verifiers tell them apart by name alone.
        let mut params = parameters(
            &format!("{name:.48}@{}", now.as_millisecond()),
            &[],
            lifetime,
            now,
        )?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![
            KeyUsagePurpose::KeyCertSign,
            KeyUsagePurpose::DigitalSignature,
        ];
        let key = KeyPair::generate()?;
        Pair::parse(
            params.self_signed(&key)?.pem().as_bytes(),
            key.serialize_pem().as_bytes(),
        )
    }

    /// A server certificate from this authority for DNS names and IP addresses. It never outlives the authority.
    pub fn issue(&self, names: &[String], lifetime: Duration, now: Timestamp) -> Result<Pair> {
        let issuer =
            Issuer::from_ca_cert_der(&self.certificate.der, KeyPair::from_pem(&self.key_pem)?)?;
        let subject = names.first().context("a certificate needs a name")?;
        let mut params = parameters(&format!("{subject:.64}"), names, lifetime, now)?;
        params.not_after = params.not_after.min(date(self.certificate.not_after)?);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Pair::parse(
            params.signed_by(&key, &issuer)?.pem().as_bytes(),
            key.serialize_pem().as_bytes(),
        )
    }
}

fn parameters(
    subject: &str,
    names: &[String],
    lifetime: Duration,
    now: Timestamp,
) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    params.not_before = date(now.checked_sub(CLOCK_SKEW.min(lifetime / 10))?)?;
    params.not_after = date(now.checked_add(SignedDuration::try_from(lifetime)?)?)?;
    Ok(params)
}

fn date(time: Timestamp) -> Result<OffsetDateTime> {
    Ok(OffsetDateTime::from_unix_timestamp(time.as_second())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);
    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn authority_and_leaf(lifetime: Duration) -> (Pair, Pair) {
        let authority = Pair::new_authority("test", 10 * HOUR, NOW).unwrap();
        let leaf = authority
            .issue(&["a.b.svc".into(), "::1".into()], lifetime, NOW)
            .unwrap();
        (authority, leaf)
    }

    #[test]
    fn c9_a_certificate_is_due_strictly_after_four_fifths_of_its_lifetime() {
        let leaf = authority_and_leaf(HOUR).1.certificate;
        let edge = NOW + Duration::from_secs(3900 * 4 / 5 - 300);
        assert!(!leaf.is_due(edge));
        assert!(leaf.is_due(edge + Duration::from_secs(1)));
    }

    #[test]
    fn a_leaf_is_its_authoritys_and_does_not_outlive_it() {
        let (authority, leaf) = authority_and_leaf(100 * HOUR);
        assert_eq!(leaf.certificate.not_after, authority.certificate.not_after);
        assert_eq!(leaf.certificate.dns_names, ["a.b.svc"]);
        assert!(
            leaf.certificate
                .is_for(&["a.b.svc".into(), "10.0.0.1".into()])
                && !leaf.certificate.is_for(&[])
        );
        assert_eq!(leaf.certificate.pem(), leaf.chain_pem);
        assert!(leaf.certificate.is_signed_by(&authority.certificate));
        assert!(
            !leaf
                .certificate
                .is_signed_by(&authority_and_leaf(HOUR).0.certificate)
        );
    }

    #[test]
    fn c8_a_missing_key_bad_pem_or_mismatched_pair_is_an_error() {
        let (authority, leaf) = authority_and_leaf(HOUR);
        let error = |chain: &str, key: &str| {
            Pair::parse(chain.as_bytes(), key.as_bytes())
                .err()
                .unwrap()
                .to_string()
        };
        assert_eq!(
            error(&leaf.chain_pem, ""),
            "there is no unencrypted PEM private key"
        );
        assert_eq!(
            error("garbage", &leaf.key_pem),
            "there is no PEM certificate"
        );
        assert_eq!(
            error(&leaf.chain_pem, &authority.key_pem),
            "the private key is not the certificate's"
        );
    }
}
