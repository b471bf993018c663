//! The one table of what the API server fills into a pod template, and leaves out of it.

use super::image::Image;
use super::quantity::Quantity;
use super::{Invalid, shape};
use crate::json::Json;
use crate::object;

/// The pull policy that the API server gives an image.
pub fn pull_policy(image: &str) -> &'static str {
    if Image::parse(image).is_some_and(Image::is_latest) {
        "Always"
    } else {
        "IfNotPresent"
    }
}

const CONTAINER_FIELDS: [&str; 3] = [
    "imagePullPolicy",
    "terminationMessagePath",
    "terminationMessagePolicy",
];

/// The default of a field of a pod spec, or of a container with this image. Such a field never looks unset in a review.
pub fn of(field: &str, image: &Json) -> Option<Json> {
    Some(match field {
        "dnsPolicy" => "ClusterFirst".into(),
        "schedulerName" => "default-scheduler".into(),
        "terminationGracePeriodSeconds" => 30.into(),
        "imagePullPolicy" => pull_policy(image.text()).into(),
        "terminationMessagePath" => "/dev/termination-log".into(),
        "terminationMessagePolicy" => "File".into(),
        _ => return None,
    })
}

/// A switch whose `false` the API server drops, so that an author's `false` shows only in their manifest.
pub fn hides_false(field: &str) -> bool {
    matches!(
        field,
        "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "stdinOnce" | "tty"
    )
}

/// Fills in the defaults of a container that we add whole.
pub fn complete_container(container: &mut Json) {
    if container.get("resources").is_null() {
        container.set("resources", object! {});
    }
    for field in CONTAINER_FIELDS {
        if container.get(field).is_null() {
            let default = of(field, container.get("image"));
            container.set(field, default);
        }
    }
}

/// Rewrites the value of `field` (or one item of it) as the API server would store it: nested defaults filled
/// in, quantities canonical, dropped zeros gone. Only then does the record still match it later.
pub fn as_stored(field: &str, value: &mut Json) -> Result<(), Invalid> {
    if value.is_array() {
        for (index, item) in value.items_mut().iter_mut().enumerate() {
            as_stored(field, item).map_err(|fault| fault.under(index))?;
        }
    } else if shape::is_resource_list(field) && value.is_object() {
        for (name, amount) in value.members_mut() {
            *amount = quantity(amount)
                .map_err(|fault| fault.under(&*name))?
                .rounded_to_milli()
                .to_string()
                .into();
        }
    } else if matches!(field, "sizeLimit" | "divisor") {
        *value = quantity(value)?.to_string().into();
    } else if value.is_object() && !shape::is_map(field) {
        value
            .members_mut()
            .retain(|(key, member)| !is_dropped(key, member));
        for (key, member) in value.members_mut() {
            as_stored(key, member).map_err(|fault| fault.under(&*key))?;
        }
        for (key, default) in nested_defaults(field, value) {
            if value.get(key).is_null() {
                value.set(key, default);
            }
        }
        if field == "volumes" {
            default_file_mode(value);
        }
    }
    Ok(())
}

fn quantity(value: &Json) -> Result<Quantity, Invalid> {
    let quantity = Quantity::of(value).map_err(|error| Invalid::new("", error.to_string()))?;
    super::require(quantity.nanos() >= 0, "", "must not be negative")?;
    Ok(quantity)
}

fn is_dropped(field: &str, value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Array(_) => value.is_empty(),
        Json::Object(_) => value.is_empty() && shape::is_map(field),
        Json::String(text) => {
            text.is_empty() && !matches!(field, "storageClassName" | "service" | "type")
        }
        Json::Bool(on) => !on && (hides_false(field) || field == "readOnly"),
        Json::Number(_) => {
            let timing = matches!(
                field,
                "initialDelaySeconds" | "timeoutSeconds" | "periodSeconds"
            );
            value.is_zero()
                && (timing || matches!(field, "hostPort" | "successThreshold" | "failureThreshold"))
        }
    }
}

fn nested_defaults(field: &str, value: &Json) -> Vec<(&'static str, Json)> {
    match field {
        "livenessProbe" | "readinessProbe" | "startupProbe" => vec![
            ("timeoutSeconds", 1.into()),
            ("periodSeconds", 10.into()),
            ("successThreshold", 1.into()),
            ("failureThreshold", 3.into()),
        ],
        "httpGet" => vec![("path", "/".into()), ("scheme", "HTTP".into())],
        "grpc" => vec![("service", "".into())],
        "ports" => vec![("protocol", "TCP".into())],
        "fieldRef" => vec![("apiVersion", "v1".into())],
        "resourceFieldRef" => vec![("divisor", "0".into())],
        "fileKeyRef" => vec![("optional", false.into())],
        "serviceAccountToken" => vec![("expirationSeconds", 3600.into())],
        "hostPath" => vec![("type", "".into())],
        "iscsi" => vec![("iscsiInterface", "default".into())],
        "image" => vec![(
            "pullPolicy",
            pull_policy(value.get("reference").text()).into(),
        )],
        "rbd" => {
            vec![
                ("pool", "rbd".into()),
                ("user", "admin".into()),
                ("keyring", "/etc/ceph/keyring".into()),
            ]
        }
        "scaleIO" => vec![
            ("storageMode", "ThinProvisioned".into()),
            ("fsType", "xfs".into()),
        ],
        "azureDisk" => vec![
            ("cachingMode", "ReadWrite".into()),
            ("fsType", "ext4".into()),
            ("readOnly", false.into()),
            ("kind", "Shared".into()),
        ],
        "volumeClaimTemplate" => vec![("metadata", object! {}), ("spec", object! {})],
        "spec" if value.get("accessModes").is_set() => vec![("volumeMode", "Filesystem".into())],
        // The deprecated twin always mirrors the name.
        "spec" => vec![("serviceAccount", value.get("serviceAccountName").clone())],
        "volumes" if value.members().len() == 1 => vec![("emptyDir", object! {})],
        _ => vec![],
    }
}

/// These sources take a mode as a volume, but not inside a projection.
fn default_file_mode(volume: &mut Json) {
    for source in ["secret", "configMap", "downwardAPI", "projected"] {
        if volume.get(source).is_object() && volume.get(source).get("defaultMode").is_null() {
            volume.entry(source).set("defaultMode", 0o644);
        }
    }
}
