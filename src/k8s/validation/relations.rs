//! Likely slips between the members of one object. Only what every supported Kubernetes refuses is here.

use crate::json::Json;
use crate::k8s::{Invalid, require};

pub fn check(field: &str, value: &Json) -> Result<(), Invalid> {
    let has = |key| value.get(key).is_set();
    for keys in ["matchLabelKeys", "mismatchLabelKeys"] {
        require(
            !has(keys) || has("labelSelector"),
            keys,
            "needs a labelSelector",
        )?;
    }
    match field {
        "readinessProbe" => require(
            !has("terminationGracePeriodSeconds"),
            "terminationGracePeriodSeconds",
            "is only for liveness and startup probes",
        ),
        "dnsConfig" => {
            let count = |list| value.get(list).items().len();
            require(count("nameservers") <= 3, "nameservers", "takes at most 3")?;
            require(count("searches") <= 32, "searches", "takes at most 32")
        }
        "volumeMounts" => {
            let is_recursive = matches!(
                value.get("recursiveReadOnly").text(),
                "IfPossible" | "Enabled"
            );
            require(
                !is_recursive || value.get("readOnly").is_true(),
                "recursiveReadOnly",
                "needs readOnly",
            )?;
            require(
                !has("subPath") || !has("subPathExpr"),
                "subPathExpr",
                "does not go with subPath",
            )
        }
        "nodeAffinity" => {
            const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
            require(
                !has(REQUIRED) || value.at(&[REQUIRED, "nodeSelectorTerms"]).is_set(),
                format!("{REQUIRED}.nodeSelectorTerms"),
                "needs at least one term",
            )
        }
        "configMap" | "secret" => each_item(value, |item| {
            require(item.get("key").is_set(), "key", "is required")
        }),
        "downwardAPI" => each_item(value, |item| {
            let path = item.at(&["fieldRef", "fieldPath"]).as_str();
            require(
                path.is_none_or(|path| path.starts_with("metadata.")),
                "fieldRef.fieldPath",
                "a volume can hold only metadata; use a variable",
            )
        }),
        "valueFrom" => require(
            !matches!(
                value.at(&["fieldRef", "fieldPath"]).text(),
                "metadata.labels" | "metadata.annotations"
            ),
            "fieldRef.fieldPath",
            "a variable can hold only one key, as in metadata.labels['app']",
        ),
        "resourceClaims" => require(
            has("resourceClaimName") != has("resourceClaimTemplateName"),
            "",
            "needs either resourceClaimName or resourceClaimTemplateName",
        ),
        "containers" | "initContainers" => check_resources(
            value,
            |name| name != "storage",
            "is for claims; use ephemeral-storage",
        ),
        "template" => check_resources(
            value.get("spec"),
            |name| matches!(name, "cpu" | "memory") || name.starts_with("hugepages-"),
            "a whole pod takes only cpu, memory and hugepages",
        )
        .map_err(|fault| fault.under("spec")),
        _ => Ok(()),
    }
}

fn each_item(source: &Json, check: impl Fn(&Json) -> Result<(), Invalid>) -> Result<(), Invalid> {
    for (index, item) in source.get("items").items().iter().enumerate() {
        check(item).map_err(|fault| fault.under(index).under("items"))?;
    }
    Ok(())
}

fn check_resources(
    holder: &Json,
    is_allowed: fn(&str) -> bool,
    problem: &str,
) -> Result<(), Invalid> {
    for list in ["requests", "limits"] {
        for (name, _) in holder.at(&["resources", list]).members() {
            require(is_allowed(name), name, problem)
                .map_err(|fault| fault.under(list).under("resources"))?;
        }
    }
    Ok(())
}
