//! A `patchStrategicMerge` that only fills, which is one whose every value is under a `+()` anchor.

use super::jmespath::Scope;
use super::pattern::{Anchor, split_anchor};
use crate::import::fills;
use crate::import::literal::COMPUTED;
use crate::import::portion::Portion;
use crate::import::reason::{Converted, demand, only_known, refuse};
use crate::json::Json;
use crate::k8s::shape;
use crate::object;

pub fn add(portion: &mut Portion, mutate: &Json, scope: &Scope) -> Converted<()> {
    let patch = mutate.get("patchStrategicMerge");
    demand(
        patch.is_object() && !patch.is_empty(),
        "it may overwrite; only a patchStrategicMerge with +() anchors is sure to fill",
    )?;
    only_known(mutate, "mutate", "patchStrategicMerge")?;
    add_members(portion, &[], patch, scope)
}

fn add_members(portion: &mut Portion, path: &[&str], patch: &Json, scope: &Scope) -> Converted<()> {
    for (key, value) in patch.members() {
        let (anchor, key) = split_anchor(key);
        let path = [path, &[key]].concat();
        let field = path.join(".");
        demand(
            !key.contains("{{"),
            format!("the key of {field} is computed"),
        )?;
        match (anchor, value.items()) {
            (Anchor::Addition, _) => fills::add(portion, &path, &computed(value, scope)?)?,
            (Anchor::None, _) if value.is_object() && !value.is_empty() => {
                add_members(portion, &path, value, scope)?;
            }
            (Anchor::None, [each])
                if shape::is_container_list(key)
                    && ["*", "?*"].contains(&each.get("(name)").text()) =>
            {
                let mut each = each.clone();
                each.remove("(name)");
                add_members(portion, &path, &each, scope)?;
            }
            (Anchor::None, _) => {
                return refuse(format!("it may overwrite {field}, which has no +() anchor"));
            }
            _ => return refuse(format!("it has a condition on {field}")),
        }
    }
    Ok(())
}

/// A value without its anchors, and with its variables as computed parts.
fn computed(value: &Json, scope: &Scope) -> Converted<Json> {
    match value {
        Json::String(text) if text.contains("{{") => Ok(object! {COMPUTED => scope.text(text)?}),
        Json::String(text) if text.contains("$(") => refuse("a value has a $() reference"),
        Json::Array(items) => items.iter().map(|item| computed(item, scope)).collect(),
        Json::Object(members) => {
            let mut result = object! {};
            for (key, member) in members.iter() {
                let (anchor, key) = split_anchor(key);
                demand(
                    matches!(anchor, Anchor::None | Anchor::Addition)
                        && !key.contains("{{")
                        && !key.starts_with('$'),
                    format!("the key {key} is no plain one"),
                )?;
                result.set(key, computed(member, scope)?);
            }
            Ok(result)
        }
        scalar => Ok(scalar.clone()),
    }
}
