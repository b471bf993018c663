//! One projected volume of certificates, mounted in every container.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;
use super::sidecars::OWN_VOLUME_PREFIX;
use crate::json::Json;
use crate::k8s::names::{require_data_key, require_object_name};
use crate::k8s::{Invalid, require};
use crate::{array, object};

/// Certificates, mounted read-only in every container, injected ones too.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Certificates {
    /// Where the volume is mounted; /etc/certs by default.
    pub mount_path: String,
    /// The first goes to public.crt, private.key and CAs/public.crt; number i to hostname-i/ and CAs/hostname-i.crt.
    pub server: Vec<KeyPair>,
    /// Number i goes to client-i/client.crt and client-i/client.key, and a cert-manager CA to CAs/client-ca-i.crt.
    pub client: Vec<KeyPair>,
    /// Number i goes to CAs/ca-i.crt.
    pub authorities: Vec<Authority>,
}

/// A Secret with a certificate and its key.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyPair {
    /// The Secret's name.
    pub secret: String,
    /// Tells the keys. kubernetes.io/tls: tls.crt and tls.key. cert-manager.io/v1: those and ca.crt. Any other,
    /// or none: public.crt and private.key.
    #[serde(default, rename = "type")]
    pub kind: String,
}

/// A CA certificate, from either a Secret or a ConfigMap.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Authority {
    /// A Secret's name.
    pub secret: Option<String>,
    /// A ConfigMap's name.
    pub config_map: Option<String>,
    /// A Secret's type, which tells the key as for a server certificate.
    #[serde(rename = "type")]
    pub kind: String,
    /// The key that holds the certificate. For a ConfigMap it defaults to ca.crt.
    pub key: Option<String>,
}

/// The keys of a certificate Secret.
pub struct Keys {
    pub certificate: &'static str,
    pub key: &'static str,
    pub authority: &'static str,
}

impl Keys {
    /// The keys that a Secret of this declared type has.
    pub fn of(kind: &str) -> Keys {
        let (certificate, key, authority) = match kind {
            "kubernetes.io/tls" => ("tls.crt", "tls.key", "tls.crt"),
            "cert-manager.io/v1" | "cert-manager.io/v1alpha2" => ("tls.crt", "tls.key", "ca.crt"),
            _ => ("public.crt", "private.key", "public.crt"),
        };
        Keys {
            certificate,
            key,
            authority,
        }
    }
}

impl Default for Certificates {
    fn default() -> Self {
        Self {
            mount_path: "/etc/certs".into(),
            server: Vec::new(),
            client: Vec::new(),
            authorities: Vec::new(),
        }
    }
}

/// A projected source (`secret` or `configMap`) that puts each key at its path.
pub fn source<'a>(
    kind: &str,
    name: &str,
    items: impl IntoIterator<Item = (&'a str, String)>,
) -> Json {
    let items: Json = items
        .into_iter()
        .map(|(key, path)| object! {"key" => key, "path" => path})
        .collect();
    object! {kind => object! {"name" => name, "items" => items}}
}

/// A source whose object or keys may be missing. The kubelet would otherwise keep the pod waiting for ever, and it
/// adds the files to the running pod once they are there.
fn optional(mut source: Json) -> Json {
    for (_, projection) in source.members_mut() {
        projection.set("optional", true);
    }
    source
}

impl Certificates {
    /// The sources of the projected volume: servers, clients, then authorities.
    pub fn sources(&self) -> Result<Vec<Json>, Invalid> {
        let mut sources = Vec::new();
        for (index, pair) in self.server.iter().enumerate() {
            require_object_name(&pair.secret, format!("server[{index}].secret"))?;
            let (folder, authority) = if index == 0 {
                (String::new(), "public".into())
            } else {
                (format!("hostname-{index}/"), format!("hostname-{index}"))
            };
            let keys = Keys::of(&pair.kind);
            let items = [
                (keys.certificate, format!("{folder}public.crt")),
                (keys.key, format!("{folder}private.key")),
                (keys.authority, format!("CAs/{authority}.crt")),
            ];
            sources.push(source("secret", &pair.secret, items));
        }
        for (index, pair) in self.client.iter().enumerate() {
            require_object_name(&pair.secret, format!("client[{index}].secret"))?;
            let keys = Keys::of(&pair.kind);
            let own = [
                (keys.certificate, format!("client-{index}/client.crt")),
                (keys.key, format!("client-{index}/client.key")),
            ];
            let authority = (keys.authority != keys.certificate)
                .then(|| (keys.authority, format!("CAs/client-ca-{index}.crt")));
            sources.push(source(
                "secret",
                &pair.secret,
                own.into_iter().chain(authority),
            ));
        }
        for (index, authority) in self.authorities.iter().enumerate() {
            sources.push(
                authority
                    .source(index)
                    .map_err(|fault| fault.under(format!("authorities[{index}]")))?,
            );
        }
        Ok(sources)
    }

    pub fn compile(&self) -> Result<Step, Invalid> {
        let path = self.mount_path.trim_end_matches('/');
        require(
            path.starts_with('/') && !path.contains(':'),
            "mountPath",
            "must be an absolute path below /, without a colon",
        )?;
        let sources = Vec::from_iter(self.sources()?.into_iter().map(optional));
        require(
            !sources.is_empty(),
            "",
            "names no certificate; give server, client or authorities",
        )?;
        // Named by the path, so that two policies share a volume only if they compete for one place.
        let name = format!(
            "{OWN_VOLUME_PREFIX}certs-{:08x}",
            Json::from(path).digest() as u32
        );
        let projected = object! {"sources" => sources, "defaultMode" => 0o644};
        let volume = object! {"name" => &name, "projected" => projected};
        let volumes = object! {"volumes" => array![&volume]};
        let mount = object! {"name" => name, "readOnly" => true, "mountPath" => &self.mount_path};
        let mount = object! {"volumeMounts" => array![mount]};
        Ok(Box::new(move |draft| {
            if draft.reserve_volume(&volume) {
                draft.want_pod(&volumes);
                draft.want_containers(|_, _| Some(mount.clone()));
            }
        }))
    }
}

impl Authority {
    fn source(&self, index: usize) -> Result<Json, Invalid> {
        let (kind, name, usual_key) = match (&self.secret, &self.config_map) {
            (Some(name), None) => ("secret", name, Keys::of(&self.kind).authority),
            (None, Some(name)) => ("configMap", name, "ca.crt"),
            _ => return Err(Invalid::new("", "needs either secret or configMap")),
        };
        require_object_name(name, kind)?;
        require(
            self.secret.is_some() || self.kind.is_empty(),
            "type",
            "only a Secret has a type",
        )?;
        let key = self.key.as_deref().unwrap_or(usual_key);
        require_data_key(key, "key")?;
        Ok(source(kind, name, [(key, format!("CAs/ca-{index}.crt"))]))
    }
}
