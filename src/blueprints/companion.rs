//! The objects that a blueprint's workloads need beside them.

use crate::json::Json;
use crate::object;

#[derive(Clone, Debug, PartialEq)]
pub enum Companion {
    /// An object of the core API that holds no secret.
    Manifest(Json),
    Certificate(Certificate),
}

/// A serving certificate from a CA of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    /// The Secret for the certificate and its key.
    pub secret: String,
    /// The Secret for the CA and its key, which no pod mounts.
    pub authority: String,
    pub hosts: Vec<String>,
}

impl Companion {
    pub(super) fn new(kind: &str, metadata: Json, content: Json) -> Companion {
        let mut manifest = object! {"apiVersion" => "v1", "kind" => kind, "metadata" => metadata};
        manifest.members_mut().extend_from_slice(content.members());
        Companion::Manifest(manifest)
    }

    pub(super) fn config_map(name: &str, data: Json) -> Companion {
        Companion::new(
            "ConfigMap",
            object! {"name" => name},
            object! {"data" => data},
        )
    }

    /// A ConfigMap whose name changes with `version`, so that each pod template mounts the one that was made for it.
    pub(super) fn versioned_config_map(name: &str, version: &Json, data: Json) -> Companion {
        // A stored template still mounts it once `scaffold` prints its successor, so nothing may prune it.
        let annotations = object! {
            "argocd.argoproj.io/sync-options" => "Prune=false",
            "helm.sh/resource-policy" => "keep",
            "kustomize.toolkit.fluxcd.io/prune" => "disabled",
        };
        let name = format!("{name}-{:08x}", version.digest() >> 32);
        let metadata = object! {"name" => name, "annotations" => annotations};
        Companion::new("ConfigMap", metadata, object! {"data" => data})
    }

    pub(super) fn service_account(name: &str) -> Companion {
        Companion::new("ServiceAccount", object! {"name" => name}, object! {})
    }

    /// Its kind and name.
    pub fn identity(&self) -> (&str, &str) {
        match self {
            Companion::Manifest(manifest) => {
                (manifest.get("kind").text(), manifest.get("metadata").name())
            }
            Companion::Certificate(certificate) => ("Secret", &certificate.secret),
        }
    }
}
