//! What an author would supply around a policy's fragments, so that only the policy's own values can be wrong.

use std::collections::BTreeSet;

use crate::json::{Json, Text};
use crate::k8s::pod::{self, APPARMOR_ANNOTATION};
use crate::object;

const IMAGE: &str = "example.com/stand-in:1";

/// Stand-ins go last in each list, so the policy's items keep their indexes.
pub fn complete(template: &mut Json) {
    let annotations = template.at(&["metadata", "annotations"]).clone();
    let pod = template.entry("spec");
    let annotated = annotations.members().iter();
    for name in annotated.filter_map(|(key, _)| key.strip_prefix(APPARMOR_ANNOTATION)) {
        if pod::container(pod, name).is_none() {
            let containers = pod.entry("containers").items_mut();
            containers.push(object! {"name" => name});
        }
    }
    let containers = pod.entry("containers").items_mut();
    if containers.is_empty() {
        containers.push(object! {});
    }
    for (index, container) in containers.iter_mut().enumerate() {
        if container.get("name").is_null() {
            container.set("name", format!("fitout-stand-in-{index}"));
        }
        if container.get("image").is_null() {
            container.set("image", IMAGE);
        }
    }

    let claim = object! {"persistentVolumeClaim" => object! {"claimName" => "stand-in"}};
    supply(pod, "volumes", &["volumeDevices"], &claim);
    supply(pod, "volumes", &["volumeMounts"], &claim);
    let claim = object! {"resourceClaimName" => "stand-in"};
    supply(pod, "resourceClaims", &["resources", "claims"], &claim);
    if pod.get("terminationGracePeriodSeconds").is_null() {
        // An author may allow for any hook.
        pod.set("terminationGracePeriodSeconds", i32::MAX);
    }
}

/// Adds an item to the pod's `list` for each name that containers use in `uses` and that the list lacks.
fn supply(pod: &mut Json, list: &str, uses: &[&str], item: &Json) {
    let used = pod::containers(pod).flat_map(|container| container.json.at(uses).items());
    let mut lacking: BTreeSet<Text> = used.map(|item| item.name().into()).collect();
    for present in pod.get(list).items() {
        lacking.remove(present.name());
    }
    for name in lacking {
        let mut item = item.clone();
        item.set("name", name);
        pod.entry(list).items_mut().push(item);
    }
}
