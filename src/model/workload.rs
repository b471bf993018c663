//! A workload: its whole object, and the parts of it that admission reads.

use std::borrow::Cow;

use super::path::{METADATA, TEMPLATE};
use super::{Kind, owners};
use crate::json::Json;
use crate::k8s::pod::ContainerList;
use crate::object;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A workload as it was sent or stored. Anything may be missing: mutators see unvalidated objects.
#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub kind: Kind,
    /// The whole object, but for what `sources` holds. That of a review also lacks its status.
    pub object: Json,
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
        let metadata = object.get(METADATA);
        let encoded = |value: &Json| value.is_set().then(|| Cow::Owned(value.to_string()));
        let sources = ManifestSources {
            last_applied: encoded(metadata.at(&["annotations", LAST_APPLIED])),
            managed_fields: encoded(metadata.get("managedFields")),
            is_manifest: false,
        };
        let mut object = object.clone();
        if sources.last_applied.is_some() {
            object
                .entry_at(&[METADATA, "annotations"])
                .remove(LAST_APPLIED);
        }
        if sources.managed_fields.is_some() {
            object.entry(METADATA).remove("managedFields");
        }
        Workload {
            kind,
            object,
            sources,
        }
    }

    /// A document of a file, about to be applied.
    pub fn manifest(kind: Kind, document: &Json) -> Self {
        let sources = ManifestSources {
            is_manifest: true,
            ..ManifestSources::default()
        };
        Workload {
            kind,
            object: document.clone(),
            sources,
        }
    }
}

impl Workload<'_> {
    /// The name, which is empty under `generateName`.
    pub fn name(&self) -> &str {
        self.object.get(METADATA).name()
    }

    pub fn labels(&self) -> &Json {
        self.object.at(&[METADATA, "labels"])
    }

    pub fn annotations(&self) -> &Json {
        self.object.at(&[METADATA, "annotations"])
    }

    pub fn owner_references(&self) -> &Json {
        self.object.at(&[METADATA, "ownerReferences"])
    }

    /// Whether a controller other than a policy claims the workload.
    pub fn has_controller(&self) -> bool {
        owners::foreign_controller(self.owner_references()).is_some()
    }

    pub fn is_being_deleted(&self) -> bool {
        self.object.at(&[METADATA, "deletionTimestamp"]).is_set()
    }

    pub fn spec(&self) -> &Json {
        self.object.get("spec")
    }

    pub fn replicas(&self) -> i64 {
        self.spec().get("replicas").as_i64().unwrap_or(1)
    }

    pub fn selector(&self) -> &Json {
        self.spec().get("selector")
    }

    /// The names of a StatefulSet's claim templates.
    pub fn claim_templates(&self) -> impl Iterator<Item = &str> {
        let templates = self.spec().get("volumeClaimTemplates").items().iter();
        templates.map(|claim| claim.get(METADATA).name())
    }

    /// The names of its claim volumes and claim templates.
    pub fn data_volumes(&self) -> impl Iterator<Item = &str> {
        let volumes = self.pod().get("volumes").items().iter();
        let claims = volumes.filter(|volume| is_claim_volume(volume));
        claims.map(Json::name).chain(self.claim_templates())
    }

    /// The claims that the pod's volumes name.
    pub fn named_claims(&self) -> impl Iterator<Item = &str> {
        let volumes = self.pod().get("volumes").items().iter();
        volumes.filter_map(|volume| volume.at(&["persistentVolumeClaim", "claimName"]).as_str())
    }

    pub fn template(&self) -> &Json {
        self.object.at(self.kind.template_keys())
    }

    pub fn pod(&self) -> &Json {
        self.template().get("spec")
    }

    /// A patch may have none, and so may a custom kind that refers to another workload's.
    pub fn has_template(&self) -> bool {
        if self.kind.is_pod() {
            self.pod().is_set()
        } else {
            self.template().is_set()
        }
    }

    /// Whether its pods are meant to end.
    pub fn runs_to_completion(&self) -> bool {
        self.kind.runs_to_completion()
            || matches!(
                self.pod().get("restartPolicy").text(),
                "Never" | "OnFailure"
            )
    }

    /// The same workload with another editable.
    #[must_use]
    pub fn with_editable(&self, editable: &Json) -> Self {
        let mut changed = self.clone();
        write_editable(self.kind, editable, &mut changed.object);
        changed
    }

    /// The part that admission may change; see [`super::path`].
    pub fn editable(&self) -> Json {
        if self.kind.is_pod() {
            // A Pod's labels are its template's, and are in the editable only once.
            let marks = object! {"labels" => self.labels(), "annotations" => self.annotations()};
            return object! {
                TEMPLATE => object! {METADATA => marks, "spec" => self.pod()},
                METADATA => object! {"ownerReferences" => self.owner_references()},
            };
        }
        let metadata =
            object! {"labels" => self.labels(), "ownerReferences" => self.owner_references()};
        object! {TEMPLATE => self.template(), METADATA => metadata}
    }

    /// Whether the template's skeleton has the right types. The API server never sends anything else.
    pub fn has_sound_shape(&self) -> bool {
        let is_object = |node: &Json| node.is_null() || node.is_object();
        let is_list = |node: &Json| {
            node.is_null() || node.is_array() && node.items().iter().all(Json::is_object)
        };
        let template = self.template();
        let (metadata, pod) = (template.get(METADATA), template.get("spec"));
        template.is_object()
            && [
                metadata,
                metadata.get("annotations"),
                metadata.get("labels"),
                pod,
            ]
            .into_iter()
            .all(is_object)
            && ContainerList::OF_POD
                .map(ContainerList::field)
                .into_iter()
                .chain(["volumes"])
                .all(|list| is_list(pod.get(list)))
    }

    /// Whether it has claim templates or a claim volume.
    pub fn has_storage(&self) -> bool {
        self.claim_templates().next().is_some()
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

/// Removes these annotations, and the map too if that empties it.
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
    let (template, own) = (editable.get(TEMPLATE), editable.get(METADATA));
    let mut write = |field, metadata: &Json| {
        let value = metadata.get(field);
        if value != object.get(METADATA).get(field) {
            object.entry(METADATA).set(field, value);
        }
    };
    write("ownerReferences", own);
    if kind.is_pod() {
        write("labels", template.get(METADATA));
        write("annotations", template.get(METADATA));
        object.set("spec", template.get("spec"));
    } else {
        write("labels", own);
        *object.entry_at(kind.template_keys()) = template.clone();
    }
}
