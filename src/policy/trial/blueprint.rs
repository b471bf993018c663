//! Finds the setting behind a place in a blueprint's pod template.
//!
//! A blueprint passes Kubernetes fragments on under their own names, so the setting is the one that holds the same
//! value at the end of the most similar path.

use crate::json::{FieldPath, Json, Segment};
use crate::k8s::Invalid;

pub fn fault(document: &Json, template: &Json, place: &FieldPath, message: String) -> Invalid {
    let (all, segments) = (all_settings(document), place.segments());
    // What is missing has no value to go by, but the object that lacks it has.
    for length in (1..=segments.len()).rev() {
        let [above, below] = [&segments[..length], &segments[length..]]
            .map(|part| FieldPath::from_iter(part.iter().cloned()));
        if let Some(setting) = behind(&all, template, &above).into_iter().next() {
            return Invalid::new(setting.join(below), message);
        }
    }
    let blueprint = all.get(1).map(|(path, _)| path.clone());
    let message = format!("gives an invalid pod: spec.template.{place}: {message}");
    Invalid::new(blueprint.unwrap_or_default(), message)
}

pub fn settings(document: &Json, template: &Json, places: &[FieldPath]) -> Vec<FieldPath> {
    if places.is_empty() {
        return Vec::new();
    }
    let all = all_settings(document);
    let found = places.iter().map(|place| behind(&all, template, place));
    found.flatten().collect()
}

/// Every node at or below `spec.blueprint`, parents first.
fn all_settings(document: &Json) -> Vec<(FieldPath, &Json)> {
    let mut all = vec![(
        FieldPath::from("spec.blueprint"),
        document.at(&["spec", "blueprint"]),
    )];
    let mut next = 0;
    while let Some((path, node)) = all.get(next).cloned() {
        let members = node.members().iter();
        all.extend(members.map(|(key, member)| (path.clone().join(key), member)));
        let items = node.items().iter().enumerate();
        all.extend(items.map(|(index, item)| (path.clone().join(index), item)));
        next += 1;
    }
    all
}

fn behind(all: &[(FieldPath, &Json)], template: &Json, place: &FieldPath) -> Vec<FieldPath> {
    let value = place.find(template);
    let likeness = |setting: &FieldPath| {
        let pairs = std::iter::zip(
            setting.segments().iter().rev().filter_map(Segment::name),
            place.segments().iter().rev().filter_map(Segment::name),
        );
        pairs.take_while(|(one, other)| one == other).count()
    };
    let found: Vec<_> = all
        .iter()
        .map(|(path, written)| (likeness(path), path, written))
        .filter(|(alike, _, written)| *alike > 0 && is_written_form(written, value))
        .collect();
    let best = found.iter().map(|(alike, ..)| *alike).max();
    let found = found.iter().filter(|(alike, ..)| Some(*alike) == best);
    found.map(|(_, path, _)| (*path).clone()).collect()
}

/// Storing adds defaults to objects, and drops their zeros.
fn is_written_form(written: &Json, stored: &Json) -> bool {
    match written {
        Json::Object(members) => {
            let mut given = members.iter().filter(|(_, member)| !member.is_zero());
            stored.is_object()
                && given.all(|(key, member)| is_written_form(member, stored.get(key)))
        }
        Json::Array(items) => {
            stored.is_array()
                && items.len() == stored.items().len()
                && std::iter::zip(items.iter(), stored.items())
                    .all(|(item, other)| is_written_form(item, other))
        }
        _ => written == stored,
    }
}
