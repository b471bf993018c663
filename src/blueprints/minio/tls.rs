//! The certificates that MinIO mounts, and the one that is issued for it.

use super::settings::CertificateSecret;
use super::{CLIENT_SERVICE, Minio};
use crate::blueprints::companion::{Certificate, Companion};
use crate::builders::certificates::{Authority, Certificates, KeyPair, Keys, source};
use crate::json::Json;
use crate::k8s::{Invalid, names};

impl Minio<'_> {
    /// The sources of the volume of certificates.
    pub(super) fn certificate_sources(&self) -> Result<Vec<Json>, Invalid> {
        let tenant = &self.tenant;
        let pairs =
            |setting: &str, secrets: &[CertificateSecret]| -> Result<Vec<KeyPair>, Invalid> {
                let pair = |(index, secret): (usize, &CertificateSecret)| {
                    names::require_object_name(&secret.name, format!("{setting}[{index}].name"))?;
                    Ok(KeyPair {
                        secret: secret.name.clone(),
                        kind: secret.kind.clone(),
                    })
                };
                secrets.iter().enumerate().map(pair).collect()
            };
        let mut server = pairs("externalCertSecret", &tenant.external_cert_secret)?;
        server.extend(self.has_auto_certificate().then(|| KeyPair {
            secret: self.tls_name(),
            ..KeyPair::default()
        }));
        let authority = |KeyPair { secret, kind }| Authority {
            secret: Some(secret),
            kind,
            ..Authority::default()
        };
        let certificates = Certificates {
            server,
            client: pairs(
                "externalClientCertSecrets",
                &tenant.external_client_cert_secrets,
            )?,
            authorities: pairs("externalCaCertSecret", &tenant.external_ca_cert_secret)?
                .into_iter()
                .map(authority)
                .collect(),
            ..Certificates::default()
        };
        Ok([certificates.sources()?, self.kes_sources()?].concat())
    }

    fn kes_sources(&self) -> Result<Vec<Json>, Invalid> {
        let Some(kes) = &self.tenant.kes else {
            return Ok(Vec::new());
        };
        let or_usual = |setting: &str, secret: &Option<CertificateSecret>, suffix: &str| {
            let usual = || CertificateSecret {
                name: format!("{}-{suffix}", self.name),
                kind: String::new(),
            };
            let secret = secret.clone().unwrap_or_else(usual);
            names::require_object_name(&secret.name, format!("{setting}.name"))?;
            Ok((secret.name, Keys::of(&secret.kind)))
        };
        let (client, keys) = or_usual(
            "externalClientCertSecret",
            &self.tenant.external_client_cert_secret,
            "client-tls",
        )?;
        let (server, server_keys) = or_usual(
            "kes.externalCertSecret",
            &kes.external_cert_secret,
            "kes-tls",
        )?;
        Ok(vec![
            source(
                "secret",
                &client,
                [
                    (keys.certificate, "client.crt".into()),
                    (keys.key, "client.key".into()),
                ],
            ),
            source(
                "secret",
                &server,
                [(server_keys.certificate, "CAs/kes.crt".into())],
            ),
        ])
    }

    pub(super) fn auto_certificate(&self) -> Result<Option<Companion>, Invalid> {
        if !self.has_auto_certificate() {
            return Ok(None);
        }
        let (namespace, headless) = (&self.namespace, self.headless_service());
        let mut hosts = Vec::new();
        // The wildcard covers pools that are added later.
        for service in [
            CLIENT_SERVICE.into(),
            self.console_service(),
            format!("*.{headless}"),
            headless,
        ] {
            hosts.extend([
                self.service_host(&service),
                format!("{service}.{namespace}.svc"),
                format!("{service}.{namespace}"),
            ]);
            hosts.extend(Some(service).filter(|service| !service.starts_with('*')));
        }
        hosts.extend(self.templated_hosts()?);
        let authority = format!("{}-tls-ca", self.name);
        Ok(Some(Companion::Certificate(Certificate {
            secret: self.tls_name(),
            authority,
            hosts,
        })))
    }
}
