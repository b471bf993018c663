//! Refuses defaults that clash with themselves, and so could never go into a valid pod.

use super::spec::Defaults;
use crate::builders::sidecars::Injected;
use crate::builders::template;
use crate::engine::clash::{self, Clash, MergedPod};
use crate::json::{FieldPath, Json, Text};
use crate::k8s::shape::List;
use crate::k8s::{Invalid, require};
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
    first_fault(&with(pod), false, injected_setting)?;
    check_pod_admission(template.get("spec")).map_err(|fault| fault.under("template.spec"))?;
    check_host_processes(defaults, template.get("spec"))
}

/// The setting behind a field of a pod spec that holds only injected containers and volumes.
pub(super) fn injected_setting(field: FieldPath) -> FieldPath {
    match field.below("containers") {
        Some(below) => FieldPath::from("sidecars").join(below),
        None => field,
    }
}

/// A workload may have these values, but Kubernetes then refuses each of its Pods. No dry run of a template tells.
fn check_pod_admission(pod: &Json) -> Result<(), Invalid> {
    let from_class = "Kubernetes takes it from the pod's class, and refuses a Pod that differs";
    require(
        pod.get("priority").is_zero(),
        "priority",
        format!("{from_class}; set priorityClassName instead"),
    )?;
    require(
        pod.get("preemptionPolicy").text() != "Never" || pod.get("priorityClassName").is_set(),
        "preemptionPolicy",
        format!("{from_class}; set priorityClassName instead"),
    )?;
    require(
        pod.get("overhead").is_empty(),
        "overhead",
        format!("{from_class}; set runtimeClassName instead"),
    )
}

fn check_host_processes(defaults: &Defaults, pod: &Json) -> Result<(), Invalid> {
    const FIELD: [&str; 3] = ["securityContext", "windowsOptions", "hostProcess"];
    let fills = defaults.containers.iter().enumerate();
    let fills = fills.map(|(index, entry)| (format!("containers[{index}].fill"), &entry.fill));
    for (setting, holder) in fills.chain([("template.spec".into(), pod)]) {
        require(
            !holder.at(&FIELD).is_true() || pod.get("hostNetwork").is_true(),
            FieldPath::from(setting).join(FieldPath::of_members(&FIELD)),
            "needs template.spec.hostNetwork",
        )?;
    }
    Ok(())
}

/// The template without the values that need something of an author's, and would stand back without it.
pub(super) fn without_clashes(template: &Json) -> Json {
    /// Taking a value out can bring another clash to light, but seldom does.
    const ROUNDS: usize = 3;
    let mut template = template.clone();
    for _ in 0..ROUNDS {
        let last_places = clashes(&template).into_iter().filter_map(|clash| {
            let mut places = clash.places.into_iter();
            places.rfind(|place| place.is_in_template() && !place.is_whole_container())
        });
        let mut fields: Vec<_> = last_places
            .map(|place| indexed(&template, &place[1..]))
            .collect();
        if fields.is_empty() {
            break;
        }
        fields.sort();
        fields.dedup();
        for field in fields.iter().rev() {
            field.remove_from(&mut template);
        }
    }
    template
}

/// Each with only those of its places that are set.
fn clashes(template: &Json) -> Vec<Clash> {
    let workload = Workload::manifest(
        Kind::JOB,
        &object! {"spec" => object! {"template" => template}},
    );
    let editable = workload.editable();
    let mut found = clash::find(&MergedPod::all_ours(&workload));
    for clash in &mut found {
        clash.places.retain(|place| place.find(&editable).is_set());
    }
    found
}

/// `setting` gives the setting behind a field of the pod spec.
fn first_fault(
    template: &Json,
    needs_two: bool,
    setting: impl Fn(FieldPath) -> FieldPath,
) -> Result<(), Invalid> {
    let has_containers = template.at(&["spec", "containers"]).is_set();
    for Clash { places, reason } in clashes(template) {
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
