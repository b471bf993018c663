//! One workload of an application: a pool, node set or rack.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::settings::Map;
use crate::engine::clash::{self, MergedPod};
use crate::json::Json;
use crate::k8s::{Invalid, fragment};
use crate::model::annotations::{PART, USE};
use crate::model::{Kind, Workload};
use crate::object;

pub struct Part {
    /// The name that a stub gives in `fitout.dev/part`.
    pub name: String,
    pub kind: Kind,
    /// The workload's name.
    pub workload: String,
    pub labels: Map,
    pub annotations: Map,
    pub replicas: u32,
    pub selector: Map,
    /// The rest of what lies outside the pod template.
    pub spec: Json,
    /// Its first container is the main one.
    pub template: Json,
    pub terms: Terms,
}

/// Says why the main container would no longer find the data that it found in an earlier pod spec, if it would not.
pub type DataCheck = fn(earlier_pod: &Json, main: &Json) -> Option<String>;

/// What holds for a part beyond its fields.
#[derive(Default)]
pub struct Terms {
    /// A label that the operator's workloads lack in their selector, which cannot change.
    pub added_selector_label: Option<&'static str>,
    /// The annotation for a hash of the whole workload.
    pub hash_annotation: Option<&'static str>,
    /// The places below the pod spec that are whole, so that no other default goes into them.
    pub sealed: Vec<Vec<&'static str>>,
    /// The paths that the main container is told to store data at.
    pub data_paths: Vec<String>,
    pub data_check: Option<DataCheck>,
    /// The main container's variables that several settings go into.
    pub composed_variables: &'static [&'static str],
    /// The volume of a companion ConfigMap whose name follows the settings.
    pub versioned_volume: Option<&'static str>,
    /// Secrets that must exist, each with the setting that names it.
    pub secrets: Vec<(&'static str, String)>,
    /// Warnings, each about a volume.
    pub caveats: Vec<(&'static str, &'static str)>,
}

impl Part {
    /// Puts the template in its stored form, and refuses one that no stub could make valid.
    pub fn check(&mut self) -> Result<(), Invalid> {
        let refusal = |field: &str, reason: &str| {
            Invalid::new("", format!("gives an invalid pod: {field}: {reason}"))
        };
        self.template = fragment::prepare::<PodTemplateSpec>("template", &self.template)
            .map_err(|fault| refusal(&format!("spec.template.{}", fault.field), &fault.message))?;
        let workload = Workload::manifest(self.kind, &self.manifest(None, &self.template));
        let editable = workload.editable();
        for clash in clash::find(&MergedPod::all_ours(&workload)) {
            if let Some(place) = clash
                .places
                .iter()
                .rfind(|place| place.find(&editable).is_set())
            {
                return Err(refusal(&place.field(self.kind).to_string(), &clash.reason));
            }
        }
        Ok(())
    }

    /// The workload with no more of a pod template than its selector needs. `template` is the whole one.
    pub fn stub(&self, policy: &str, template: &Json) -> Json {
        let mut stub = self.manifest(
            Some(policy),
            &object! {"metadata" => object! {"labels" => &self.selector}},
        );
        if let Some(key) = self.terms.hash_annotation {
            let mut canonical = self.manifest(Some(policy), template).to_value();
            canonical.sort_all_objects();
            let hash =
                ring::digest::digest(&ring::digest::SHA256, canonical.to_string().as_bytes());
            stub.entry_at(&["metadata", "annotations"])
                .set(key, BASE64_STANDARD.encode(hash));
        }
        stub
    }

    fn manifest(&self, policy: Option<&str>, template: &Json) -> Json {
        let mut annotations = object! {USE => policy, PART => &self.name};
        annotations
            .members_mut()
            .extend_from_slice(Json::from(&self.annotations).members());
        let labels = (!self.labels.is_empty()).then_some(&self.labels);
        let mut spec = object! {"replicas" => self.replicas, "selector" => object! {"matchLabels" => &self.selector}};
        spec.members_mut().extend_from_slice(self.spec.members());
        spec.set("template", template);
        object! {
            "apiVersion" => "apps/v1",
            "kind" => self.kind.name(),
            "metadata" => object! {"name" => &self.workload, "labels" => labels, "annotations" => annotations},
            "spec" => spec,
        }
    }
}
