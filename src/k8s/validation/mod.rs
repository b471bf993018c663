//! The API server's checks on single values of a pod template, for fragments in a policy.
//!
//! Checks that relate two places are in `clash`.

mod relations;

use super::image::Image;
use super::names::{
    self, require_dns_label, require_label_key, require_label_value, require_object_name,
};
use super::{Invalid, require, shape};
use crate::json::Json;

/// Checks the stored form of `field`, or of one item of it, and all below.
pub fn check(field: &str, value: &Json) -> Result<(), Invalid> {
    if value.is_array() {
        return check_items(field, value.items());
    }
    if shape::is_map(field) && field != "options" {
        return check_map(field, value);
    }
    check_object(field, value)?;
    relations::check(field, value)?;
    for (key, member) in value.members() {
        let outcome = if member.is_object() || member.is_array() {
            check(key, member)
        } else {
            check_scalar(field, key, member)
        };
        outcome.map_err(|fault| fault.under(key))?;
    }
    Ok(())
}

fn check_items(field: &str, items: &[Json]) -> Result<(), Invalid> {
    let mut seen = std::collections::HashSet::new();
    for (index, item) in items.iter().enumerate() {
        let outcome = match item.as_str() {
            Some(text) => check_listed_text(field, text),
            None => check(field, item),
        };
        outcome.map_err(|fault| fault.under(index))?;
        if let Some(list) = shape::List::of(field) {
            let key = list.twin_key(item).unwrap_or_else(|| list.key(item).into());
            require(
                seen.insert(key.clone()),
                index,
                format!("{key:?} is listed twice"),
            )?;
        }
    }
    Ok(())
}

fn check_listed_text(field: &str, text: &str) -> Result<(), Invalid> {
    match field {
        "hostnames" => require_object_name(text, ""),
        "nameservers" => require_address(text),
        // Newer clusters allow underscores and a lone dot, but none allows these.
        "searches" => require(
            !text.contains(|c: char| c.is_uppercase() || c.is_whitespace()),
            "",
            "must be a domain in lower case",
        ),
        "matchLabelKeys" | "mismatchLabelKeys" => require_label_key(text, ""),
        _ => Ok(()),
    }
}

fn require_address(text: &str) -> Result<(), Invalid> {
    let is_address = text.parse::<std::net::IpAddr>().is_ok();
    require(is_address, "", "not an IP address")
}

fn check_map(field: &str, map: &Json) -> Result<(), Invalid> {
    for (key, value) in map.members() {
        let at = key;
        match field {
            "annotations" => {
                require_label_key(&key.to_lowercase(), at)?;
                let is_cost = key == "controller.kubernetes.io/pod-deletion-cost";
                let is_number = value.text().parse::<i32>().is_ok();
                require(!is_cost || is_number, at, "must be a 32-bit integer")?;
                require(
                    key != "kubernetes.io/config.mirror",
                    at,
                    "is only for the kubelet's own Pods",
                )?;
            }
            "labels" | "nodeSelector" | "matchLabels" => {
                require_label_key(key, at)?;
                require_label_value(value.text(), at)?;
            }
            "requests" | "limits" => {
                let standard = matches!(
                    key.as_str(),
                    "cpu" | "memory" | "ephemeral-storage" | "storage"
                );
                let qualified =
                    key.starts_with("hugepages-") || key.contains('/') && names::is_label_key(key);
                require(
                    standard || qualified,
                    at,
                    "not a resource; use cpu, memory, ephemeral-storage or a prefixed name",
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn required_members(field: &str) -> &'static [&'static str] {
    match field {
        "env" | "volumes" | "imagePullSecrets" | "configMapRef" | "secretRef" | "configMap"
        | "sysctls" | "httpHeaders" | "os" => &["name"],
        "volumeMounts" => &["name", "mountPath"],
        "volumeDevices" => &["name", "devicePath"],
        "ports" => &["containerPort"],
        "secretKeyRef" | "configMapKeyRef" => &["name", "key"],
        "httpGet" | "tcpSocket" | "grpc" => &["port"],
        "exec" => &["command"],
        "fieldRef" => &["fieldPath"],
        "resourceFieldRef" => &["resource"],
        "persistentVolumeClaim" => &["claimName"],
        "hostPath" | "items" | "serviceAccountToken" => &["path"],
        "nfs" => &["server", "path"],
        "csi" => &["driver"],
        "hostAliases" => &["ip"],
        "seccompProfile" | "appArmorProfile" => &["type"],
        "topologySpreadConstraints" => &["maxSkew", "topologyKey", "whenUnsatisfiable"],
        "matchExpressions" | "matchFields" => &["key", "operator"],
        "podAffinityTerm" => &["topologyKey"],
        "preferredDuringSchedulingIgnoredDuringExecution" => &["weight"],
        _ => &[],
    }
}

fn check_object(field: &str, value: &Json) -> Result<(), Invalid> {
    if !value.is_object() {
        return Ok(());
    }
    for member in required_members(field) {
        require(value.get(member).is_set(), *member, "is required")?;
    }
    let alternatives = value
        .members()
        .iter()
        .filter(|(key, _)| shape::is_one_of(field, key))
        .count();
    let has = |key| value.get(key).is_set();
    match field {
        "env" => require(
            alternatives <= 1,
            "",
            "has both value and valueFrom; keep one",
        ),
        "volumes" | "valueFrom" => require(alternatives == 1, "", "needs exactly one source"),
        "envFrom" => require(
            has("configMapRef") != has("secretRef"),
            "",
            "needs either configMapRef or secretRef",
        ),
        "secret" => require(
            has("secretName") || has("name"),
            "",
            "needs the name of a Secret",
        ),
        "seccompProfile" | "appArmorProfile" => require(
            has("localhostProfile") == (value.get("type").text() == "Localhost"),
            "localhostProfile",
            "goes with type Localhost, and only with it",
        ),
        "tolerations" => {
            let exists = value.get("operator").text() == "Exists";
            require(
                if exists { !has("value") } else { has("key") },
                "operator",
                "Exists takes no value; Equal needs a key",
            )?;
            let evicts = value.get("effect").text() == "NoExecute";
            require(
                evicts || !has("tolerationSeconds"),
                "tolerationSeconds",
                "needs the effect NoExecute",
            )
        }
        "matchExpressions" | "matchFields" => {
            let unary = matches!(value.get("operator").text(), "Exists" | "DoesNotExist");
            require(
                unary != has("values"),
                "values",
                "Exists and DoesNotExist take none; other operators need them",
            )
        }
        "projected" => {
            let sources = value.get("sources").items().iter().flat_map(Json::members);
            let mut paths = sources
                .flat_map(|(_, source)| source.get("items").items())
                .map(|item| item.get("path").text());
            let mut seen = std::collections::HashSet::new();
            require(
                paths.all(|path| seen.insert(path)),
                "sources",
                "two items have the same path",
            )
        }
        _ if shape::PROBES.contains(&field) || shape::HOOKS.contains(&field) => {
            require(
                alternatives == 1,
                "",
                "needs exactly one handler, such as httpGet or exec",
            )?;
            let once = value
                .get("successThreshold")
                .as_i64()
                .is_none_or(|count| count == 1);
            require(
                once || field == "readinessProbe",
                "successThreshold",
                "must be 1",
            )
        }
        _ => Ok(()),
    }
}

fn choices(parent: &str, field: &str) -> Option<&'static [&'static str]> {
    Some(match (parent, field) {
        (_, "imagePullPolicy" | "pullPolicy") => &["Always", "IfNotPresent", "Never"],
        (_, "terminationMessagePolicy") => &["File", "FallbackToLogsOnError"],
        (_, "dnsPolicy") => &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
        (_, "fsGroupChangePolicy") => &["OnRootMismatch", "Always"],
        (_, "supplementalGroupsPolicy") => &["Merge", "Strict"],
        (_, "preemptionPolicy") => &["PreemptLowerPriority", "Never"],
        (_, "procMount") => &["Default", "Unmasked"],
        (_, "mountPropagation") => &["None", "HostToContainer", "Bidirectional"],
        (_, "whenUnsatisfiable") => &["DoNotSchedule", "ScheduleAnyway"],
        ("resizePolicy", "restartPolicy") => &["NotRequired", "RestartContainer"],
        (_, "restartPolicy") => &["Always", "OnFailure", "Never"],
        ("ports", "protocol") => &["TCP", "UDP", "SCTP"],
        ("httpGet", "scheme") => &["HTTP", "HTTPS"],
        ("hostPath", "type") => &[
            "",
            "Directory",
            "DirectoryOrCreate",
            "File",
            "FileOrCreate",
            "Socket",
            "CharDevice",
            "BlockDevice",
        ],
        (_, "recursiveReadOnly") => &["Disabled", "IfPossible", "Enabled"],
        (_, "nodeAffinityPolicy" | "nodeTaintsPolicy") => &["Honor", "Ignore"],
        ("os", "name") => &["linux", "windows"],
        ("seccompProfile" | "appArmorProfile", "type") => {
            &["RuntimeDefault", "Localhost", "Unconfined"]
        }
        ("tolerations", "operator") => &["Equal", "Exists", "Lt", "Gt"],
        ("tolerations", "effect") => &["NoSchedule", "PreferNoSchedule", "NoExecute"],
        ("matchExpressions" | "matchFields", "operator") => {
            &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
        }
        _ => return None,
    })
}

fn range(parent: &str, field: &str) -> Option<(i64, i64)> {
    const MOST: i64 = i32::MAX as i64;
    Some(match (parent, field) {
        (_, "containerPort" | "hostPort" | "port") => (1, 65_535),
        (_, "runAsUser" | "runAsGroup" | "fsGroup" | "initialDelaySeconds" | "seconds") => {
            (0, MOST)
        }
        ("spec", "terminationGracePeriodSeconds") => (0, MOST),
        (_, "timeoutSeconds" | "periodSeconds" | "successThreshold" | "failureThreshold") => {
            (1, MOST)
        }
        (_, "maxSkew" | "activeDeadlineSeconds" | "terminationGracePeriodSeconds") => (1, MOST),
        (_, "defaultMode" | "mode") => (0, 0o777),
        (_, "expirationSeconds") => (600, 1 << 32),
        (_, "weight") => (1, 100),
        _ => return None,
    })
}

fn check_scalar(parent: &str, field: &str, value: &Json) -> Result<(), Invalid> {
    let text = value.text();
    if let Some(choices) = choices(parent, field) {
        return require(
            choices.contains(&text),
            "",
            format!(
                "must be one of {}",
                choices.join(", ").trim_start_matches(", ")
            ),
        );
    }
    if let (Some((least, most)), Some(number)) = (range(parent, field), value.as_i64()) {
        return require(
            (least..=most).contains(&number),
            "",
            format!("must be from {least} to {most}"),
        );
    }
    match (parent, field) {
        (
            "containers" | "initContainers" | "volumes" | "volumeMounts" | "volumeDevices",
            "name",
        )
        | ("spec", "hostname" | "subdomain") => require_dns_label(text, ""),
        ("containers" | "initContainers", "image") => {
            require(Image::parse(text).is_some(), "", "not an image reference")
        }
        ("env", "name") => names::require_env_name(text, ""),
        ("ports", "name") | ("httpGet" | "tcpSocket", "port") => require(
            names::is_port_name(text),
            "",
            "a port's name is up to 15 lower-case letters, digits or inner dashes",
        ),
        (
            "secretKeyRef" | "configMapKeyRef" | "secretRef" | "configMapRef" | "secret"
            | "configMap",
            "name",
        )
        | (
            _,
            "secretName" | "claimName" | "serviceAccountName" | "priorityClassName"
            | "runtimeClassName" | "nodeName",
        ) => require_object_name(text, ""),
        ("secretKeyRef" | "configMapKeyRef" | "items", "key") => names::require_data_key(text, ""),
        ("tolerations" | "matchExpressions", "key") | (_, "topologyKey") => {
            require_label_key(text, "")
        }
        ("tolerations", "value") => require_label_value(text, ""),
        ("hostAliases", "ip") => require_address(text),
        ("sysctls", "name") => require(
            names::is_made_of(
                text,
                |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'),
                b"-_./",
            ),
            "",
            "must be lower-case words with dots or slashes between them",
        ),
        ("resourceFieldRef", "resource") => require(
            text.starts_with("limits.") || text.starts_with("requests."),
            "",
            "must be such as limits.memory or requests.cpu",
        ),
        ("fieldRef", "fieldPath") => require(
            is_downward_field(text),
            "",
            "not a field that a pod can read",
        ),
        ("items" | "serviceAccountToken", "path") | (_, "subPath" | "subPathExpr") => {
            let inside = !text.starts_with('/') && text.split('/').all(|segment| segment != "..");
            require(inside, "", "must be a relative path without ..")
        }
        _ => Ok(()),
    }
}

fn is_downward_field(path: &str) -> bool {
    if let Some((map, key)) = path.split_once('[') {
        let key = key
            .strip_prefix('\'')
            .and_then(|key| key.strip_suffix("']"));
        return matches!(map, "metadata.labels" | "metadata.annotations")
            && key.is_some_and(|key| names::is_label_key(&key.to_lowercase()));
    }
    match path.split_once('.') {
        Some(("metadata", field)) => matches!(
            field,
            "name" | "namespace" | "uid" | "labels" | "annotations"
        ),
        Some(("spec", field)) => matches!(field, "nodeName" | "serviceAccountName"),
        Some(("status", field)) => matches!(field, "hostIP" | "hostIPs" | "podIP" | "podIPs"),
        _ => false,
    }
}
