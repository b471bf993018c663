//! Refuses defaults that clash with themselves, and so could never go into a valid pod.

use super::spec::Defaults;
use crate::builders::sidecars::Injected;
use crate::builders::template;
use crate::engine::clash::{self, Clash, MergedPod};
use crate::json::{FieldPath, Json, NULL, Text};
use crate::k8s::Invalid;
use crate::k8s::shape::List;
use crate::model::{KeyPath, Kind, Workload};
use crate::{array, object};

pub(super) fn check(defaults: &Defaults, injected: &Injected) -> Result<(), Invalid> {
    let mut template = defaults
        .template
        .as_ref()
        .map(template::prepare)
        .transpose()?
        .unwrap_or_default();
    // An author may allow for any hook.
    template
        .entry("spec")
        .set("terminationGracePeriodSeconds", i32::MAX);
    let with = |fields: Json| {
        let mut template = template.clone();
        template
            .entry("spec")
            .members_mut()
            .extend_from_slice(fields.members());
        template
    };

    // An author can supply what these lack, so only two of the policy's own values make a clash.
    first_fault(&template, true, |field| {
        FieldPath::from("template.spec").join(field)
    })?;
    for (index, entry) in defaults.containers.iter().enumerate() {
        let mut container = entry.prepare()?;
        container.set("name", "app");
        first_fault(
            &with(object! {"containers" => array![container]}),
            true,
            |field| {
                FieldPath::from("containers")
                    .join(index)
                    .join("fill")
                    .join(field.below("containers[0]").unwrap_or(field))
            },
        )?;
    }

    let pod = object! {
        "containers" => &injected.sidecars,
        "initContainers" => &injected.init_containers,
        "volumes" => &injected.volumes,
    };
    first_fault(&with(pod), false, |field| match field.below("containers") {
        Some(below) => FieldPath::from("sidecars").join(below),
        None => field,
    })
}

/// `setting` gives the setting behind a field of the pod spec.
fn first_fault(
    template: &Json,
    needs_two: bool,
    setting: impl Fn(FieldPath) -> FieldPath,
) -> Result<(), Invalid> {
    let workload = Workload::manifest(
        Kind::JOB,
        &object! {"spec" => object! {"template" => template}},
    );
    let subject = MergedPod {
        workload: &workload,
        template,
        author: &NULL,
        filled: None,
        added: &[],
    };
    let (editable, has_containers) = (
        workload.editable(),
        template.at(&["spec", "containers"]).is_set(),
    );
    for Clash { mut places, reason } in clash::find(&subject) {
        places.retain(|place| place.find(&editable).is_set());
        let in_container = |place: &KeyPath| place.container_field().is_some();
        let place = places
            .iter()
            .rfind(|place| !has_containers || in_container(place));
        if let Some(place) = place.filter(|_| places.len() > usize::from(needs_two)) {
            return Err(Invalid::new(
                setting(indexed(
                    template.get("spec"),
                    place.below_pod().unwrap_or_default(),
                )),
                reason,
            ));
        }
    }
    Ok(())
}

/// A path below `node` with list items by index, as a policy's author counts them.
fn indexed(mut node: &Json, steps: &[Text]) -> FieldPath {
    let (mut path, mut field) = (FieldPath::default(), "");
    for step in steps {
        match List::of(field).and_then(|list| list.position(node.items(), step, 0)) {
            Some(index) => (path, node) = (path.join(index), &node.items()[index]),
            None => (path, node) = (path.join(step), node.get(step)),
        }
        field = step;
    }
    path
}
