//! The parts of a workload that admission reads.

use std::borrow::Cow;

use super::Kind;
use super::path::{METADATA, TEMPLATE};
use crate::json::{Json, Text};
use crate::object;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A workload as it was sent or stored. Anything may be missing: mutators see unvalidated objects.
#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub kind: Kind,
    /// Empty under `generateName`.
    pub name: Text,
    pub labels: Json,
    /// Without the last-applied annotation.
    pub annotations: Json,
    pub owner_references: Json,
    pub deleting: bool,
    pub replicas: Option<i64>,
    pub selector: Json,
    pub service_name: Json,
    pub pod_management_policy: Json,
    pub claim_templates: Json,
    pub template: Json,
    pub sources: ManifestSources<'a>,
}

/// Where the author's manifest shows. These are large, and stay unparsed until a decision turns on them.
#[derive(Clone, Debug, Default)]
pub struct ManifestSources<'a> {
    /// The last-applied annotation, still a quoted JSON string.
    pub last_applied: Option<Cow<'a, str>>,
    pub managed_fields: Option<Cow<'a, str>>,
    /// The object is itself the manifest, as a file is.
    pub is_manifest: bool,
}

impl Workload<'static> {
    /// An object as the API server returned it.
    pub fn stored(kind: Kind, object: &Json) -> Self {
        let (metadata, spec) = (object.get("metadata"), object.get("spec"));
        let encoded = |value: &Json| value.is_set().then(|| Cow::Owned(value.to_string()));
        let mut annotations = metadata.get("annotations").clone();
        let last_applied = encoded(&annotations.remove(LAST_APPLIED));
        Workload {
            kind,
            name: metadata.name().into(),
            labels: metadata.get("labels").clone(),
            annotations,
            owner_references: metadata.get("ownerReferences").clone(),
            deleting: metadata.get("deletionTimestamp").is_set(),
            replicas: spec.get("replicas").as_i64(),
            selector: spec.get("selector").clone(),
            service_name: spec.get("serviceName").clone(),
            pod_management_policy: spec.get("podManagementPolicy").clone(),
            claim_templates: spec.get("volumeClaimTemplates").clone(),
            template: object.at(kind.template_keys()).clone(),
            sources: ManifestSources {
                last_applied,
                managed_fields: encoded(metadata.get("managedFields")),
                is_manifest: false,
            },
        }
    }

    /// A document of a file, about to be applied.
    pub fn manifest(kind: Kind, document: &Json) -> Self {
        let sources = ManifestSources {
            is_manifest: true,
            ..ManifestSources::default()
        };
        Workload {
            sources,
            ..Workload::stored(kind, document)
        }
    }
}

impl Workload<'_> {
    pub fn pod(&self) -> &Json {
        self.template.get("spec")
    }

    /// The part that admission may change; see [`super::path`].
    pub fn editable(&self) -> Json {
        let metadata =
            object! {"labels" => &self.labels, "ownerReferences" => &self.owner_references};
        object! {TEMPLATE => &self.template, METADATA => metadata}
    }

    /// Whether the template's skeleton has the right types. The API server never sends anything else.
    pub fn has_sound_shape(&self) -> bool {
        let is_object = |node: &Json| node.is_null() || node.is_object();
        let is_list = |node: &Json| {
            node.is_null() || node.is_array() && node.items().iter().all(Json::is_object)
        };
        let (metadata, pod) = (self.template.get(METADATA), self.pod());
        self.template.is_object()
            && [
                metadata,
                metadata.get("annotations"),
                metadata.get("labels"),
                pod,
            ]
            .into_iter()
            .all(is_object)
            && ["containers", "initContainers", "volumes"]
                .into_iter()
                .all(|list| is_list(pod.get(list)))
    }

    /// Whether it has claim templates or a claim volume.
    pub fn has_storage(&self) -> bool {
        !self.claim_templates.is_empty()
            || self
                .pod()
                .get("volumes")
                .items()
                .iter()
                .any(is_claim_volume)
    }
}

pub fn is_claim_volume(volume: &Json) -> bool {
    volume.get("persistentVolumeClaim").is_set()
}

/// The map goes too if that empties it.
pub fn remove_annotations(metadata: &mut Json, keys: &[&str]) {
    let others = metadata
        .get("annotations")
        .members()
        .iter()
        .filter(|(key, _)| !keys.contains(&key.as_str()));
    let others = Json::object(others.cloned());
    metadata.set(
        "annotations",
        Some(others).filter(|others| !others.is_empty()),
    );
}

/// Writes an editable back into the whole object that it came from.
pub fn write_editable(kind: Kind, editable: &Json, object: &mut Json) {
    *object.entry_at(kind.template_keys()) = editable.get(TEMPLATE).clone();
    for field in ["labels", "ownerReferences"] {
        let value = editable.get(METADATA).get(field);
        if value != object.get(METADATA).get(field) {
            object.entry(METADATA).set(field, value);
        }
    }
}
