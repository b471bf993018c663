//! Refuses defaults that clash with themselves, and so could never go into a valid pod.

use super::spec::Defaults;
use crate::builders::sidecars::Injected;
use crate::builders::template;
use crate::engine::clash::{self, Clash, Subject};
use crate::json::{Json, NULL, Text};
use crate::k8s::Invalid;
use crate::k8s::shape::List;
use crate::model::{Kind, Workload, path};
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
    first_fault(&template, true, |pod, place| {
        format!("template.spec{}", indexed(pod, place))
    })?;
    for (index, entry) in defaults.containers.iter().enumerate() {
        let mut container = entry.prepare()?;
        container.set("name", "app");
        first_fault(
            &with(object! {"containers" => array![container]}),
            true,
            |pod, place| {
                indexed(pod, place).replacen(
                    ".containers[0]",
                    &format!("containers[{index}].fill"),
                    1,
                )
            },
        )?;
    }

    let pod = object! {
        "containers" => &injected.sidecars,
        "initContainers" => &injected.init_containers,
        "volumes" => &injected.volumes,
    };
    first_fault(&with(pod), false, |pod, place| {
        indexed(pod, place).replacen(".containers[", "sidecars[", 1)
    })
}

fn first_fault(
    template: &Json,
    needs_two: bool,
    name: impl Fn(&Json, &[Text]) -> String,
) -> Result<(), Invalid> {
    let workload = Workload::manifest(
        Kind::Job,
        &object! {"spec" => object! {"template" => template}},
    );
    let subject = Subject {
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
        places.retain(|place| path::find(&editable, place).is_set());
        let in_container = |place: &&path::Path| crate::engine::record::is_in_container(place);
        let place = places
            .iter()
            .rfind(|place| !has_containers || in_container(place));
        if let Some(place) = place.filter(|_| places.len() > usize::from(needs_two)) {
            return Err(Invalid::new(
                name(template.get("spec"), &place[2..]).trim_start_matches('.'),
                reason,
            ));
        }
    }
    Ok(())
}

/// A path below `node` with list items by index, as a policy's author counts them.
fn indexed(mut node: &Json, steps: &[Text]) -> String {
    let (mut text, mut field) = (String::new(), "");
    for step in steps {
        match List::of(field).and_then(|list| list.position(node.items(), step, 0)) {
            Some(index) => (text, node) = (format!("{text}[{index}]"), &node.items()[index]),
            None => (text, node) = (format!("{text}.{step}"), node.get(step)),
        }
        field = step;
    }
    text
}
