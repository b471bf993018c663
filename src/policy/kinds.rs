//! The kinds that a policy lists in `match.kinds`.

use std::collections::BTreeMap;

use crate::json::FieldPath;
use crate::k8s::{Invalid, names, require};
use crate::model::{Kind, Origin};

/// In `match.kinds`, for every built-in kind.
const EVERY: &str = "*";
const MOST_KINDS: usize = 64;
/// Kubernetes' own limit on the name of a kind.
const NAME_BYTES: usize = 63;
const PATH_BYTES: usize = 253;

/// The kinds that these names stand for, sorted.
pub(super) fn compile(
    listed: &[String],
    template_paths: &BTreeMap<String, String>,
    origin: &Origin,
) -> Result<Vec<Kind>, Invalid> {
    require(
        listed.len() <= MOST_KINDS,
        "kinds",
        format!("has over {MOST_KINDS} items"),
    )?;
    for (kind, path) in template_paths {
        let field = FieldPath::of_members(&["templatePaths", kind]);
        require(
            kind.contains('/') && listed.contains(kind),
            field.clone(),
            "must be a custom kind that match.kinds lists",
        )?;
        let form = "must be field names with dots between them, such as spec.worker.template";
        require(is_template_path(path), field, form)?;
    }
    let mut kinds = Vec::new();
    for (index, name) in listed.iter().enumerate() {
        let named = match name.split_once('/') {
            Some((group, kind)) => {
                custom(group, kind, template_paths.get(name), origin).map(|kind| vec![kind])
            }
            None => built_in(name),
        };
        kinds.extend(named.map_err(|fault| fault.under(index).under("kinds"))?);
    }
    kinds.sort();
    kinds.dedup();
    Ok(kinds)
}

fn built_in(name: &str) -> Result<Vec<Kind>, Invalid> {
    let mut kinds = Vec::from(Kind::BUILT_IN);
    kinds.retain(|kind| name == EVERY || kind.name() == name);
    let names = Kind::BUILT_IN.map(Kind::name).join(", ");
    require(
        !kinds.is_empty(),
        "",
        format!(
            "must be one of {names}, or \"*\" for all of these, or GROUP/KIND for a custom kind"
        ),
    )?;
    Ok(kinds)
}

fn custom(
    group: &str,
    name: &str,
    template_path: Option<&String>,
    origin: &Origin,
) -> Result<Kind, Invalid> {
    require(
        Kind::find(group, name).is_none(),
        "",
        format!("is a built-in kind; write just {name}"),
    )?;
    require(
        origin.namespace.is_none(),
        "",
        "only a ClusterWorkloadPolicy may name a custom kind",
    )?;
    let is_name = name.len() <= NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    require(
        is_name && group.contains('.') && names::is_dns_subdomain(group),
        "",
        "must be GROUP/KIND with no version, such as argoproj.io/Rollout",
    )?;
    require(group != Origin::GROUP, "", "a policy runs no containers")?;
    Ok(match template_path {
        Some(path) => Kind::custom(group, name, &Vec::from_iter(path.split('.'))),
        None => Kind::custom(group, name, Kind::USUAL_TEMPLATE_KEYS),
    })
}

/// A review is read without its status, and its metadata is never a template.
fn is_template_path(path: &str) -> bool {
    let is_field = |field: &str| {
        !field.is_empty()
            && field
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    path.len() <= PATH_BYTES
        && path.split('.').all(is_field)
        && !matches!(path.split('.').next(), Some("metadata" | "status"))
}
