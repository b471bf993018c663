//! Where images come from, and how they are pinned.

use schemars::JsonSchema;
use serde::Deserialize;

use super::signatures::{self, Signed};
use super::{Findings, Inspection, Place, Rule};
use crate::k8s::Invalid;
use crate::k8s::image::{self, DEFAULT_REGISTRY, Image};

/// Where images come from, and how they are pinned. Image volumes count too.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Images {
    /// Registries, each with an optional path, such as example.com:5000 or docker.io/library. Only whole hosts
    /// and whole path segments match. A * stands for one whole label of the host, as in *.example.com. Omitted or empty: any registry.
    pub allowed_registries: Vec<String>,
    /// Refuses the tag latest, and an image with neither tag nor digest.
    pub forbid_latest: bool,
    /// Refuses an image without a digest.
    pub require_digest: bool,
    /// Refuses an image that lacks a cosign signature. An image must satisfy every entry that covers it.
    pub signatures: Vec<Signed>,
}

const ANY_LABEL: &str = "*";

/// The last label holds the port too, so it is never a wildcard.
fn without_wildcards(host: &str) -> String {
    let labels = host.split_inclusive('.');
    labels
        .map(|label| {
            if label.strip_suffix('.') == Some(ANY_LABEL) {
                "any."
            } else {
                label
            }
        })
        .collect()
}

pub(super) struct AllowedSource {
    registry: String,
    path: Vec<String>,
}

impl AllowedSource {
    pub(super) fn parse_all(field: &str, texts: &[String]) -> Result<Vec<AllowedSource>, Invalid> {
        let form = "must be a host with an optional port and path, such as docker.io/library; no scheme or tag, and * only for a whole label of the host but its last";
        let sources = texts.iter().enumerate().map(|(index, text)| {
            AllowedSource::parse(text)
                .ok_or_else(|| Invalid::new(format!("{field}[{index}]"), form))
        });
        sources.collect()
    }

    fn parse(text: &str) -> Option<AllowedSource> {
        let mut segments = text.strip_suffix('/').unwrap_or(text).split('/');
        let registry = segments.next().filter(|host| {
            image::looks_like_host(host) && image::is_registry(&without_wildcards(host))
        })?;
        let registry = if registry == "index.docker.io" {
            DEFAULT_REGISTRY
        } else {
            registry
        };
        let path = segments.map(|segment| image::is_path_segment(segment).then(|| segment.into()));
        Some(AllowedSource {
            registry: registry.into(),
            path: path.collect::<Option<_>>()?,
        })
    }

    pub(super) fn admits(&self, image: Image) -> bool {
        let mut segments = image.segments();
        let mut labels = image.registry.split('.');
        let mut is_next = |own: &str| {
            labels
                .next()
                .is_some_and(|label| own == ANY_LABEL || label.eq_ignore_ascii_case(own))
        };
        self.registry.split('.').all(&mut is_next)
            && labels.next().is_none()
            && self
                .path
                .iter()
                .all(|segment| segments.next() == Some(segment))
    }
}

impl Images {
    pub(super) fn compile(&self) -> Result<Vec<Rule>, Invalid> {
        let sources = AllowedSource::parse_all("allowedRegistries", &self.allowed_registries)?;
        let allowed = format!("use an image from {}", self.allowed_registries.join(" or "));
        Ok(vec![
            rule(
                "images.allowedRegistries",
                !sources.is_empty(),
                allowed,
                move |image| sources.iter().any(|source| source.admits(image)),
            ),
            rule(
                "images.forbidLatest",
                self.forbid_latest,
                "use a tag other than latest".into(),
                |image| !image.is_latest(),
            ),
            rule(
                "images.requireDigest",
                self.require_digest,
                "pin it with @sha256:...".into(),
                |image| image.digest.is_some(),
            ),
            signatures::compile(&self.signatures)?,
        ])
    }
}

fn rule(
    name: &'static str,
    is_on: bool,
    fix: String,
    passes: impl Fn(Image) -> bool + Send + Sync + 'static,
) -> Rule {
    Rule::new(name, is_on, move |inspection, report| {
        for_references(inspection, report, |reference, image, report| {
            if !passes(image) {
                report.forbid(reference, &fix);
            }
        });
    })
}

/// Visits the image of each container and image volume, and reports those that cannot be parsed.
pub(super) fn for_references(
    inspection: &Inspection,
    report: &mut Findings,
    visit: impl Fn(&Place, Image, &mut Findings),
) {
    let mut check = |reference: &Place| match Image::parse(reference.text()) {
        Some(image) => visit(reference, image, report),
        // Not quoted: people paste URLs with passwords here.
        None => report.require(
            reference,
            "a valid image reference",
            "write it as registry/name:tag",
        ),
    };
    inspection
        .pod
        .for_containers(|container| check(&container.child("image")));
    for volume in inspection
        .pod
        .child("volumes")
        .each_item()
        .filter(|volume| volume.get("image").is_set())
    {
        check(&volume.below(&["image", "reference"]));
    }
}
