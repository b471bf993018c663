//! Container names that authors may not use.

use std::collections::HashSet;

use super::{Rule, check_each};
use crate::array;
use crate::json::Json;
use crate::k8s::pod::Container;
use crate::k8s::{Invalid, names};

/// Whose a container with a reserved name is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    /// No policy adds one of this name.
    Author,
    Policy,
    /// A policy adds one of this name, and this is another.
    LookAlike,
}

pub(super) fn compile(reserved: &[String]) -> Result<Vec<Rule>, Invalid> {
    check_each("", reserved, names::require_dns_label)?;
    let reserved = reserved.to_vec();
    Ok(vec![Rule::new(
        "reservedContainerNames",
        !reserved.is_empty(),
        move |inspection, report| {
            inspection.pod.for_listed_containers(|place, container| {
                let name = container.name();
                if !reserved.iter().any(|reserved| reserved == name) {
                    return;
                }
                let problem = format_args!("{name:?} is reserved");
                match (inspection.provenance)(container) {
                    Provenance::Policy => {}
                    Provenance::Author => {
                        report.add(&place.child("name"), problem, "rename the container");
                    }
                    Provenance::LookAlike => report.add(
                        &place
                            .child("name")
                            .standing_for(&all_of(container, inspection.pod.json())),
                        problem,
                        "rename the container, or leave it exactly as the policy adds it",
                    ),
                }
            });
        },
    )])
}

/// A look-alike's offending value: its list, itself and the volumes that it mounts. So one that is tolerated
/// shelters no other (promise 9).
fn all_of(container: Container, pod: &Json) -> Json {
    let mounts = container.json.get("volumeMounts").items().iter();
    let mounted: HashSet<_> = mounts.map(Json::name).collect();
    let volumes = pod.get("volumes").items().iter();
    let volumes: Json = volumes
        .filter(|volume| mounted.contains(volume.name()))
        .collect();
    array![container.list.field(), container.json, volumes]
}
