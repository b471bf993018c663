//! Gatekeeper's mutations that only fill: AssignMetadata, and Assign under a `MustNotExist` test.

use super::{exempt_namespaces, matched};
use crate::import::portion::Portion;
use crate::import::reason::{Converted, demand, list, only_known, refuse, texts};
use crate::import::{Sources, fills, literal};
use crate::json::Json;
use crate::model::Kind;

pub fn convert(mutation: &Json, sources: &Sources) -> Converted<Vec<Portion>> {
    let spec = mutation.get("spec");
    let (location, parameters) = (spec.get("location").text(), spec.get("parameters"));
    only_known(spec, "spec", "applyTo match location parameters")?;
    let path = parse_location(location)?;
    let (mut kinds, mut others) = (Vec::new(), Vec::new());
    match mutation.get("kind").text() {
        "AssignMetadata" => kinds.extend(Kind::BUILT_IN),
        "Assign" => {
            let is_guarded = match list(parameters, "pathTests")? {
                [test] => {
                    test.get("condition").text() == "MustNotExist"
                        && parse_location(test.get("subPath").text())? == path
                }
                _ => false,
            };
            demand(
                is_guarded,
                "it may overwrite: its one path test must be MustNotExist on its location",
            )?;
            for entry in list(spec, "applyTo")? {
                let groups = texts(entry, "groups")?;
                for name in texts(entry, "kinds")? {
                    match groups.iter().find_map(|group| Kind::find(group, name)) {
                        Some(kind) => kinds.push(kind),
                        None => others.push(name),
                    }
                }
            }
        }
        _ => return refuse("it changes what an author wrote, and fitout only fills"),
    }
    only_known(parameters, "parameters", "assign pathTests")?;
    only_known(parameters.get("assign"), "assign", "value")?;
    let value = parameters.at(&["assign", "value"]);
    demand(
        value.is_set() && !value.to_string().contains(literal::COMPUTED),
        "assign.value must be a plain value",
    )?;
    let mut portion = matched(spec.get("match"), &kinds, spec)?;
    portion.leave_out_resources(&others);
    exempt_namespaces(&mut portion, "mutation-webhook", sources)?;
    fills::add(&mut portion, &path, value)?;
    Ok(vec![portion])
}

/// Reads `spec.containers[name: *].securityContext` or `metadata.labels."example.com/team"`.
fn parse_location(location: &str) -> Converted<Vec<&str>> {
    let (mut path, mut rest) = (Vec::new(), location.trim());
    while !rest.is_empty() {
        let (key, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or(("", "")),
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        rest = after;
        if let Some((item, after)) = rest.strip_prefix('[').and_then(|r| r.split_once(']')) {
            let is_every = item.replace(' ', "") == "name:*";
            demand(
                is_every && matches!(key, "containers" | "initContainers"),
                format!("its location picks items of {key}"),
            )?;
            rest = after;
        }
        demand(
            !key.is_empty()
                && !key.contains(['\\', '\''])
                && (rest.is_empty() || rest.starts_with('.')),
            format!("the location {location:?} cannot be read"),
        )?;
        path.push(key);
        rest = rest.strip_prefix('.').unwrap_or(rest);
    }
    Ok(path)
}
