//! How Kubernetes structures a pod template: list keys, one-of groups and what is whole.
//!
//! Field names decide alone. Users' own keys (labels, say) only ever hold strings, so they cannot be mistaken.

use std::borrow::Cow;

use super::pod::ContainerList;
use crate::json::Json;

/// A list whose items have an identity.
#[derive(Clone, Copy)]
pub struct List {
    identity: ItemKey,
    /// Our items go before the author's.
    pub ours_first: bool,
    atomic: bool,
}

#[derive(Clone, Copy)]
enum ItemKey {
    Field(&'static str),
    MountPath,
    Port,
    Toleration,
    Spread,
    EnvSource,
    Value,
}

impl List {
    pub fn of(field: &str) -> Option<List> {
        let list = |identity, ours_first, atomic| {
            Some(List {
                identity,
                ours_first,
                atomic,
            })
        };
        match field {
            // The author may refer to our variables, and rely on our native sidecars having started.
            "env" | "initContainers" => list(ItemKey::Field("name"), true, false),
            // The last source of a name wins, so the author's come after ours.
            "envFrom" => list(ItemKey::EnvSource, true, true),
            "containers"
            | "volumes"
            | "imagePullSecrets"
            | "schedulingGates"
            | "resourceClaims"
            | "claims"
            | "ephemeralContainers" => list(ItemKey::Field("name"), false, false),
            "volumeMounts" => list(ItemKey::MountPath, false, false),
            "volumeDevices" => list(ItemKey::Field("devicePath"), false, false),
            "ports" => list(ItemKey::Port, false, false),
            "hostAliases" => list(ItemKey::Field("ip"), false, false),
            "topologySpreadConstraints" => list(ItemKey::Spread, false, false),
            "ownerReferences" => list(ItemKey::Field("uid"), false, false),
            "tolerations" => list(ItemKey::Toleration, false, true),
            "sysctls" | "options" => list(ItemKey::Field("name"), false, true),
            "resizePolicy" => list(ItemKey::Field("resourceName"), false, true),
            "readinessGates" => list(ItemKey::Field("conditionType"), false, true),
            "drop" => list(ItemKey::Value, false, true),
            _ => None,
        }
    }

    /// An item's identity, as the record and warnings spell it.
    pub fn key(self, item: &Json) -> Cow<'_, str> {
        match self.identity {
            ItemKey::Field(field) => item.get(field).text().into(),
            ItemKey::MountPath => mount_path(item).into(),
            ItemKey::Spread => item.get("topologyKey").text().into(),
            ItemKey::Value => item.text().into(),
            ItemKey::Port => {
                let protocol = item.get("protocol").as_str().unwrap_or("TCP");
                format!(
                    "{}/{protocol}",
                    item.get("containerPort").as_i64().unwrap_or_default()
                )
                .into()
            }
            ItemKey::EnvSource => {
                let kind = if item.get("secretRef").is_set() {
                    "secretRef"
                } else {
                    "configMapRef"
                };
                format!(
                    "{kind}:{}:{}",
                    item.get(kind).name(),
                    item.get("prefix").text()
                )
                .into()
            }
            ItemKey::Toleration => {
                format!("{}:{}", item.get("key").text(), item.get("effect").text()).into()
            }
        }
    }

    /// What tells an item from its twins, in the lists where Kubernetes lets several have one key. The first of a
    /// policy's twins goes by its key, and the others by this.
    pub fn twin_key(self, item: &Json) -> Option<String> {
        let rest = match self.identity {
            ItemKey::Spread => item.get("whenUnsatisfiable").text().into(),
            ItemKey::Toleration => {
                let is_any = item.get("operator").text() == "Exists";
                let value = if is_any {
                    "*"
                } else {
                    item.get("value").text()
                };
                match item.get("tolerationSeconds").as_i64() {
                    Some(seconds) => format!("{value}:{seconds}"),
                    None => value.into(),
                }
            }
            _ => return None,
        };
        Some(format!("{}={rest}", self.key(item)))
    }

    /// The index of the item with this key or twin key. The search starts at `hint` and wraps around.
    pub fn position(self, items: &[Json], key: &str, hint: usize) -> Option<usize> {
        let hint = hint.min(items.len());
        let may_be_twin = key.contains('=');
        (hint..items.len()).chain(0..hint).find(|&index| {
            self.key(&items[index]) == key
                || may_be_twin && self.twin_key(&items[index]).as_deref() == Some(key)
        })
    }
}

/// `/etc/certs/` and `/etc/certs` pass validation side by side, but one would hide the other.
pub fn mount_path(mount: &Json) -> &str {
    mount.get("mountPath").text().trim_end_matches('/')
}

/// What server-side apply replaces whole. `managedFields` does not name its parts.
pub fn is_atomic(field: &str) -> bool {
    matches!(
        field,
        "fieldRef"
            | "resourceFieldRef"
            | "configMapKeyRef"
            | "secretKeyRef"
            | "fileKeyRef"
            | "secretRef"
    ) || matches!(
        field,
        "nodeSelector" | "labelSelector" | "requiredDuringSchedulingIgnoredDuringExecution"
    ) || List::of(field).is_some_and(|list| list.atomic)
}

pub fn is_container_list(field: &str) -> bool {
    ContainerList::of(field).is_some()
}

pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
/// Container fields that a plain init container cannot have.
pub const ONLY_WHILE_RUNNING: [&str; 5] = [
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle",
    "resizePolicy",
];
pub const HOOKS: [&str; 2] = ["postStart", "preStop"];
pub const HANDLERS: [&str; 5] = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"];

/// An object that is filled whole or not at all. So are all list items but containers, and all other lists.
pub fn is_whole(field: &str) -> bool {
    matches!(
        field,
        "affinity" | "seccompProfile" | "appArmorProfile" | "seLinuxOptions" | "os"
    ) || PROBES.contains(&field)
        || HOOKS.contains(&field)
}

/// Whether `member` of a `field` (or of one of its items) excludes its fellows.
pub fn is_one_of(field: &str, member: &str) -> bool {
    match field {
        "env" => matches!(member, "value" | "valueFrom"),
        "valueFrom" => true,
        "volumes" => member != "name",
        _ => (PROBES.contains(&field) || HOOKS.contains(&field)) && HANDLERS.contains(&member),
    }
}

/// An object that means the same empty as absent. `emptyDir` does not.
pub fn is_optional_group(field: &str) -> bool {
    matches!(
        field,
        "securityContext"
            | "capabilities"
            | "windowsOptions"
            | "lifecycle"
            | "dnsConfig"
            | "resources"
    )
}

/// A map with the user's own keys.
pub fn is_map(field: &str) -> bool {
    matches!(
        field,
        "labels" | "annotations" | "nodeSelector" | "matchLabels" | "volumeAttributes" | "options"
    ) || is_resource_list(field)
}

pub fn is_resource_list(field: &str) -> bool {
    matches!(field, "requests" | "limits" | "overhead")
}
