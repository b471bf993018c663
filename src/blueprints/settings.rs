//! Reading a blueprint's settings, and the kinds of setting that blueprints share.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PodTemplateSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Under;
use crate::builders::template;
use crate::json::{FieldPath, Json, Text};
use crate::k8s::quantity::Quantity;
use crate::k8s::{Invalid, fragment, names, require};
use crate::model::{LAST_APPLIED, Origin};
use crate::{array, object};

/// The most entries in any list. With the limits on parts and containers, it bounds the work of compiling.
const LONGEST_LIST: usize = 256;
/// Keys under these domains say who deploys an object. On a workload they could get it pruned with the policy.
const TRACKING_DOMAINS: [&str; 7] = [
    Origin::GROUP,
    "applyset.kubernetes.io",
    "config.kubernetes.io",
    "argoproj.io",
    "fluxcd.io",
    "helm.sh",
    "k14s.io",
];

/// Argo CD and Helm track objects by these too.
const TRACKING_KEYS: [&str; 3] = [
    LAST_APPLIED,
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
];

/// Labels or annotations.
pub type Map = std::collections::BTreeMap<String, String>;

/// An object in the same namespace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    /// Its name.
    #[serde(default)]
    pub name: String,
}

/// Decodes strictly. `unsupported` has the operator's other settings: a path without indexes, and what to do instead.
pub fn decode<T: DeserializeOwned>(
    settings: &Json,
    unsupported: &[(&str, &str)],
) -> Result<T, Invalid> {
    check_lengths(settings)?;
    fragment::decode(settings).map_err(|fault| {
        let path = Vec::from_iter(fault.field.names()).join(".");
        match unsupported
            .iter()
            .find(|(paths, _)| paths.split(' ').any(|known| known == path))
        {
            Some((_, advice)) => Invalid::new(
                fault.field,
                format!("this setting of the operator is not supported; {advice}"),
            ),
            None => fault,
        }
    })
}

fn check_lengths(node: &Json) -> Result<(), Invalid> {
    require_room(node.items().len(), LONGEST_LIST, "entries")?;
    let mut items = node.items().iter().enumerate();
    items.try_for_each(|(index, item)| check_lengths(item).map_err(|fault| fault.under(index)))?;
    node.members()
        .iter()
        .try_for_each(|(key, member)| check_lengths(member).under(key))
}

pub fn require_room(count: usize, most: usize, things: &str) -> Result<(), Invalid> {
    if count <= most {
        Ok(())
    } else {
        Err(Invalid::new("", format!("makes more than {most} {things}")))
    }
}

/// An empty string counts as unset, as it does for the operators.
pub fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Maps as one, in which the later wins.
pub fn overlay<'a>(maps: impl IntoIterator<Item = &'a Map>) -> Map {
    maps.into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

pub fn map<const N: usize>(entries: [(&str, &str); N]) -> Map {
    entries
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// Those of the policy's own labels or annotations that pass on to its workloads.
pub fn inherited(entries: &Json) -> Map {
    let passes = |key: &str| {
        let domain = format!(".{}", key.split_once('/').unwrap_or_default().0);
        !TRACKING_KEYS.contains(&key)
            && TRACKING_DOMAINS
                .iter()
                .all(|tracking| !domain.ends_with(&format!(".{tracking}")))
    };
    let entries = entries.members().iter().filter(|(key, _)| passes(key));
    entries
        .map(|(key, value)| (key.to_string(), value.text().into()))
        .collect()
}

/// Checks labels, which must leave the selector's as they are.
pub fn check_labels(setting: &str, labels: &Map, selector: &Map) -> Result<(), Invalid> {
    for (key, value) in labels {
        let agrees = selector.get(key).is_none_or(|selected| selected == value);
        require(
            agrees,
            FieldPath::from(setting).join(&Text::from(key)),
            "the selector has this label; remove it",
        )?;
    }
    check_metadata(setting, "labels", labels)
}

pub fn check_annotations(setting: &str, annotations: &Map) -> Result<(), Invalid> {
    check_metadata(setting, "annotations", annotations)
}

fn check_metadata(setting: &str, field: &str, entries: &Map) -> Result<(), Invalid> {
    let outcome = template::prepare(&object! {"metadata" => object! {field => entries}});
    outcome
        .map(drop)
        .map_err(|fault| moved(fault, &format!("metadata.{field}"), setting))
}

/// A setting's value for a field of the pod spec, as stored. Null if it is unset.
pub fn pod_field(setting: &str, field: &str, value: impl Into<Json>) -> Result<Json, Invalid> {
    let template = object! {"spec" => object! {field => value.into()}};
    let stored = fragment::prepare::<PodTemplateSpec>("template", &template);
    Ok(stored
        .map_err(|fault| moved(fault, &format!("spec.{field}"), setting))?
        .at(&["spec", field])
        .clone())
}

/// A setting's value for a field of a container, as stored. Null if it is unset.
pub fn container_field(
    setting: &str,
    field: &str,
    value: impl Into<Json>,
) -> Result<Json, Invalid> {
    let stored = pod_field("", "containers", array![object! {field => value.into()}]);
    let stored = stored.map_err(|fault| moved(fault, &format!("[0].{field}"), setting))?;
    Ok(stored
        .items()
        .first()
        .map(|container| container.get(field))
        .into())
}

/// A volume of this name, as stored, from a setting that holds only a source.
pub fn volume(setting: &str, name: &str, source: &Json) -> Result<Json, Invalid> {
    require(!source.is_empty(), setting, "needs a volume source")?;
    let named = [("name".into(), name.into())]
        .into_iter()
        .chain(source.members().iter().cloned());
    require(
        source.get("name").is_null(),
        format!("{setting}.name"),
        "unknown field",
    )?;
    let stored = pod_field("", "volumes", array![Json::object(named)]);
    Ok(stored
        .map_err(|fault| moved(fault, "[0]", setting))?
        .items()
        .first()
        .into())
}

/// The fault of a value that was checked at `from`, as seen from the setting that holds it.
fn moved(fault: Invalid, from: &str, setting: &str) -> Invalid {
    let below = fault.field.below(from).unwrap_or_default();
    Invalid::new(FieldPath::from(setting).join(below), fault.message)
}

/// The metadata and spec of a PersistentVolumeClaim, as stored.
pub fn claim(template: &Json) -> Result<Json, Invalid> {
    let claim = fragment::prepare::<PersistentVolumeClaim>("claim", template)?;
    let (metadata, spec) = (claim.get("metadata"), claim.get("spec"));
    require_size(spec.at(&["resources", "requests", "storage"]))
        .under("spec.resources.requests.storage")?;
    const MODES: [&str; 4] = [
        "ReadWriteOnce",
        "ReadWriteOncePod",
        "ReadOnlyMany",
        "ReadWriteMany",
    ];
    let modes = spec.get("accessModes").items();
    require(
        !modes.is_empty() && modes.iter().all(|mode| MODES.contains(&mode.text())),
        "spec.accessModes",
        format!("needs one or more of {}", MODES.join(", ")),
    )?;
    let kept =
        ["name", "labels", "annotations"].map(|field| (field.into(), metadata.get(field).clone()));
    Ok(object! {"metadata" => Json::object(kept), "spec" => spec})
}

pub fn require_size(size: &Json) -> Result<(), Invalid> {
    require(
        Quantity::of(size).is_ok_and(|size| size.nanos() > 0),
        "",
        "must be a size above zero, such as 10Gi",
    )
}

/// The policy's name goes into the names and labels of all that a blueprint makes.
pub fn require_policy_name(origin: &Origin, longest: usize) -> Result<(), Invalid> {
    let name = &origin.name;
    require(
        names::is_dns_label(name) && name.len() <= longest,
        "",
        format!(
            "the policy's name must have at most {longest} characters and no dot, since objects are named after it"
        ),
    )
}
