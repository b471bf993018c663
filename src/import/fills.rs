//! Mutations that set a field only where it is absent, as defaults.

use super::fields::Operand;
use super::formula::Formula;
use super::literal::{self, COMPUTED};
use super::portion::Portion;
use super::reason::{Converted, demand, refuse};
use crate::json::Json;
use crate::k8s::{shape, workload_defaults};
use crate::object;

/// Fills the field at `path` of the foreign rule's object. In the path, the name of a list of containers stands for
/// each of its containers. The value may have computed parts.
pub fn add(portion: &mut Portion, path: &[&str], value: &Json) -> Converted<()> {
    let field = path.join(".");
    let listed = &portion.coverage.listed;
    let template = listed[0].template_keys();
    let is_shared = listed.iter().all(|kind| kind.template_keys() == template);
    let Some(path) = path.strip_prefix(template).filter(|_| is_shared) else {
        return refuse(format!("{field} is outside the pod template"));
    };
    let (root, mut keys, holder, below) = match path {
        ["spec", list @ ("containers" | "initContainers"), below @ ..] if !below.is_empty() => {
            let list = format!("pod.spec.?{list}.orValue([])");
            let is_same = Formula::compare("other.name", "==", "container.name");
            let is_target = Formula::for_some(&list, "other", is_same);
            ("container", vec!["fill"], is_target, below)
        }
        _ => ("pod", vec!["defaults", "template"], Formula::TRUE, path),
    };
    let Some((last, parents)) = below.split_last() else {
        return refuse(format!("{field} is always there"));
    };
    let is_in_whole = |key: &&str| shape::is_whole(key) || shape::List::of(key).is_some();
    demand(
        !parents.iter().any(is_in_whole),
        format!("it fills a part of {field}, which fitout fills only as a whole"),
    )?;
    demand(
        !is_always_set(root, below),
        format!("the API server sets {field} before any webhook, so the mutation never acts"),
    )?;
    // fitout merges a list or a map into the author's, where the other engine stood back.
    let mut is_wanted = holder;
    if (value.is_array() || value.is_object() && value.get(COMPUTED).is_null())
        && !shape::is_whole(last)
    {
        let (mut is_present, mut at) = (Formula::TRUE, Operand::object(root));
        for key in below {
            let (has, member) = at.member(key);
            (is_present, at) = (is_present & has, member);
        }
        is_wanted = is_wanted & !is_present;
    }
    let value = match is_wanted {
        Formula::Constant(true) => value.clone(),
        _ => {
            let value = literal::with_computed(value);
            object! {COMPUTED => format!("{}\n? optional.of({value})\n: optional.none()", is_wanted.laid_out())}
        }
    };
    keys.extend(below);
    if root == "container" {
        let mut entry = Json::Null;
        *entry.entry_at(&keys) = value;
        let entries = portion.setting(&["defaults", "containers"]);
        entries.items_mut().push(entry);
    } else {
        *portion.setting(&keys) = value;
    }
    Ok(())
}

fn is_always_set(root: &str, path: &[&str]) -> bool {
    let container = object! {"name" => "app", "image" => "app:1"};
    let mut pod = object! {"spec" => object! {"containers" => vec![container]}};
    workload_defaults::complete_template(&mut pod);
    let holder = match root {
        "container" => pod.at(&["spec", "containers"]).named("app"),
        _ => &pod,
    };
    holder.at(path).is_set()
}
